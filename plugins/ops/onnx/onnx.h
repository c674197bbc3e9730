/* ONNX's operators, one family a file. A family ends with its table, and has a line in families.inc:
 *
 *   FAMILY(matrix,
 *          OP(MatMul, 0, infer_matmul, compute_matmul),
 *          OP(Det, 0, infer_det));
 */
#ifndef GRAFT_OPS_ONNX_H
#define GRAFT_OPS_ONNX_H

#include "plugins/ops/common/op.h"
#include "plugins/ops/onnx/axes.h"
#include "plugins/ops/onnx/signatures.inc"

/* OP(Type, flags, infer[, compute[, data]]) */
#define OP(type, flags, ...) KIT_OP(#type, SIGNATURE_##type, flags, __VA_ARGS__)
/* Defines the operator set of a file, in the default domain. */
#define FAMILY(name, ...) KIT_OPSET(name##_family, "", NEWEST_ONNX_OPSET, __VA_ARGS__)
/* For another domain, whose rows are KIT_OP("Type", "signature", flags, infer, ...). */
#define DOMAIN_FAMILY(name, domain, newest, ...) KIT_OPSET(name##_family, domain, newest, __VA_ARGS__)

#endif
