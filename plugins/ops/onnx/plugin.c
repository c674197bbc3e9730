#include <graft/plugin.h>

#define LIST(name) extern const graft_opset name##_family;
#include "plugins/ops/onnx/families.inc"
#undef LIST

static const graft_opset *const families[] = {
#define LIST(name) &name##_family,
#include "plugins/ops/onnx/families.inc" // NOLINT(readability-duplicate-include)
    NULL,
};

GRAFT_PLUGIN(.name = "onnx-ops", .opsets = families)
