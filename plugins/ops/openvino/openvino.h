/* The ops of OpenVINO that ONNX lacks, one table for each family. Attributes have the names that IR gives them. */
#ifndef GRAFT_OPS_OPENVINO_H
#define GRAFT_OPS_OPENVINO_H

#include "plugins/ops/common/op.h"

/* Defines the operator set of a file. */
#define OPENVINO_TABLE(name, ...) KIT_OPSET(name, "org.openvinotoolkit", 1, __VA_ARGS__)
/* Sets of types for signatures. */
#define FLOATS "float|float16|bfloat16|double"
#define INTEGERS "int8|int16|int32|int64|uint8|uint16|uint32|uint64"

/* The operator sets, one for each file. */
extern const graft_opset quantize_ops, normalize_ops, convolution_ops, math_ops, recurrent_ops, control_ops;

#endif
