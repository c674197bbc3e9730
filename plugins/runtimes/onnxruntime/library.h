/* ONNX Runtime's library, and tensors on their way into and out of it. */
#ifndef GRAFT_ONNXRUNTIME_LIBRARY_H
#define GRAFT_ONNXRUNTIME_LIBRARY_H

#include "api.h"
#include "plugins/runtimes/common/engine.h"

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtApi OrtApi;
typedef struct OrtEnv OrtEnv;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtValue OrtValue;
typedef unsigned GraphOptimizationLevel, ONNXTensorElementDataType, ONNXType, OrtLoggingLevel;

#define ORT_CONSTANT(name, number) name = (number),
enum { ORT_CONSTANTS(ORT_CONSTANT) };

/* All is set once library_start has succeeded. */
#define ORT_FIELD(place, result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
extern struct ort {
    ORT_BASE_FUNCTIONS(ORT_FIELD)
    ORT_FUNCTIONS(ORT_FIELD)
    OrtEnv *environment;
    OrtAllocator *allocator;
} ort;

/* The runtime's `start`. */
const char *library_start(graft_error **error);
/* Whether a call succeeded. It frees the status. */
bool library_check(OrtStatus *status, graft_error **error);

/* Calls a function of `ort`, and gives whether it succeeded. A failure sets the variable `error`. */
#define ORT(function, ...) library_check(ort.function(__VA_ARGS__), error)
#define ORT_AUTOPTR(kind) G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ort##kind, ort.Release##kind)
ORT_AUTOPTR(Value)
ORT_AUTOPTR(SessionOptions)
ORT_AUTOPTR(TensorTypeAndShapeInfo)

/* A list that releases its OrtValues. */
GPtrArray *value_list_new(void);
/* A copy of the tensor, which the caller releases. NULL with an error. */
OrtValue *value_from_tensor(const graft_tensor *tensor, graft_error **error);
/* The value as a tensor, which the caller releases. It may take the value over, and then leaves NULL in its place. A
 * map becomes the sequence of its keys and its values, and NULL an empty optional. NULL with an error. */
graft_tensor *tensor_from_value(OrtValue **owner, graft_error **error);

#endif
