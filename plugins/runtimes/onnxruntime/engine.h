/* ONNX Runtime's library, and tensors on their way into and out of it. */
#ifndef GRAFT_ONNXRUNTIME_ENGINE_H
#define GRAFT_ONNXRUNTIME_ENGINE_H

#include <glib.h>
#include <graft/plugin.h>
#include <onnxruntime_c_api.h>

/* Set once engine_start has succeeded. */
extern const OrtApi *ort;
extern OrtEnv *ort_environment;
extern OrtAllocator *ort_allocator;

/* The runtime's `start`: opens the library, once, and returns its version. NULL with an error. */
const char *engine_start(graft_error **error);
/* Whether a call succeeded. It frees the status. */
bool engine_check(OrtStatus *status, graft_error **error);

/* Calls a function of `ort`, and gives whether it succeeded. A failure sets the variable `error`. */
#define ORT(function, ...) engine_check(ort->function(__VA_ARGS__), error)
#define ORT_AUTOPTR(kind) G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ort##kind, ort->Release##kind)
ORT_AUTOPTR(Value)
ORT_AUTOPTR(Session)
ORT_AUTOPTR(SessionOptions)
ORT_AUTOPTR(TensorTypeAndShapeInfo)

/* A list that releases its OrtValues. */
GPtrArray *value_list_new(void);
/* A copy of the tensor, which the caller releases. NULL with an error. */
OrtValue *value_from_tensor(const graft_tensor *tensor, graft_error **error);
/* A copy of the value, which the caller releases. A map becomes the sequence of its keys and its values, and NULL an
 * empty optional. NULL with an error. */
graft_tensor *tensor_from_value(OrtValue *value, graft_error **error);

#endif
