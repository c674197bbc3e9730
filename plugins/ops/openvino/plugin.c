#include "openvino.h"

#include <graft/plugin.h>

GRAFT_PLUGIN(.name = "openvino-ops",
             .opsets = (const graft_opset *const[]){&quantize_ops, &normalize_ops, &convolution_ops, &math_ops,
                                                    &recurrent_ops, &control_ops, NULL})
