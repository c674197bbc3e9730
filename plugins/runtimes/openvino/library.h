/* OpenVINO's library, and tensors on their way into and out of it. */
#ifndef GRAFT_OPENVINO_LIBRARY_H
#define GRAFT_OPENVINO_LIBRARY_H

#include "api.h"
#include "plugins/runtimes/common/engine.h"

typedef struct ov_compiled_model ov_compiled_model_t;
typedef struct ov_core ov_core_t;
typedef struct ov_infer_request ov_infer_request_t;
typedef struct ov_model ov_model_t;
typedef struct ov_output_const_port ov_output_const_port_t;
typedef struct ov_tensor ov_tensor_t;
typedef int ov_status_e; /* 0 for success */
typedef unsigned ov_element_type_e;

#define OV_CONSTANT(name, number) name = (number),
enum { OV_CONSTANTS(OV_CONSTANT) };

#define OV_FIELD(type, name) type name;
typedef struct {
    OV_SHAPE_FIELDS(OV_FIELD)
} ov_shape_t;
typedef struct {
    OV_VERSION_FIELDS(OV_FIELD)
} ov_version_t;

/* All is set once library_start has succeeded. */
#define OV_FUNCTION(result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
extern struct ov {
    OV_FUNCTIONS(OV_FUNCTION)
    ov_core_t *core;
} ov;

/* The runtime's `start`. */
const char *library_start(graft_error **error);
/* Whether a call succeeded. */
bool library_check(ov_status_e status, graft_error **error);

/* Calls a function of `ov`, and gives whether it succeeded. A failure sets the variable `error`. */
#define OV(function, ...) library_check(ov.function(__VA_ARGS__), error)
#define OV_AUTOPTR(kind) G_DEFINE_AUTOPTR_CLEANUP_FUNC(ov_##kind##_t, ov.kind##_free)
OV_AUTOPTR(infer_request)
OV_AUTOPTR(model)
OV_AUTOPTR(tensor)

/* Copies, which the caller frees. NULL with an error. */
ov_tensor_t *value_from_tensor(const graft_tensor *tensor, graft_error **error);
graft_tensor *tensor_from_value(const ov_tensor_t *value, graft_error **error);

#endif
