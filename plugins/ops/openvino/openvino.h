/* The ops of OpenVINO that ONNX lacks, one table for each family. Attributes have the names that IR gives them. */
#ifndef GRAFT_OPS_OPENVINO_H
#define GRAFT_OPS_OPENVINO_H

#include "plugins/ops/common/op.h"

#define OPENVINO_TABLE(name, ...) OP_TABLE(name, "org.openvinotoolkit", 1, __VA_ARGS__)
#define FLOATS "float|float16|bfloat16|double"
#define INTEGERS "int8|int16|int32|int64|uint8|uint16|uint32|uint64"

extern const graft_opset quantize_ops, normalize_ops, convolution_ops, math_ops, control_ops;

#endif
