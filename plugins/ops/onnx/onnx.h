/* ONNX's operators, one family a file. A family ends with its table, and has a line in families.inc:
 *
 *   FAMILY(matrix,
 *          OP(MatMul, 0, infer_matmul, compute_matmul),
 *          OP(Det, 0, infer_det));
 */
#ifndef GRAFT_OPS_ONNX_H
#define GRAFT_OPS_ONNX_H

#include "plugins/ops/common/op.h"
#include "plugins/ops/common/walk.h"
#include "plugins/ops/onnx/signatures.inc"

/* OP(Type, flags, infer[, compute[, data]]) */
#define OP(type, flags, ...) OP_ROW(#type, SIGNATURE_##type, flags, __VA_ARGS__)
#define FAMILY(name, ...) OP_TABLE(name##_family, "", NEWEST_ONNX_OPSET, __VA_ARGS__)
/* For another domain, whose rows are OP_ROW("Type", "signature", flags, infer, ...). */
#define DOMAIN_FAMILY(name, domain, newest, ...) OP_TABLE(name##_family, domain, newest, __VA_ARGS__)

#endif
