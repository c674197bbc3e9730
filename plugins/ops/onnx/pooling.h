/* Whole `infer` callbacks that quantized pools share with ONNX's own. Channels are on axis 1. */
#ifndef GRAFT_OPS_ONNX_POOLING_H
#define GRAFT_OPS_ONNX_POOLING_H

#include <graft/op.h>

/* For a pool over a sliding window. */
void infer_pool(graft_call *call);
/* For a pool over the whole image. */
void infer_global_pool(graft_call *call);

#endif
