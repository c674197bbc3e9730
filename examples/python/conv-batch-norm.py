"""Fuses a BatchNormalization into the Conv before it. For each output channel,
factor = gamma / sqrt(variance + epsilon),  weights' = weights * factor,  bias' = (bias - mean) * factor + beta."""

import numpy as np
from graft import Decline, Rewriter, Value, rule


@rule("BatchNormalization<epsilon=e, momentum=_>(conv=Conv<...>(x, w:const, b:const?), bn...:const)")
def conv_batch_norm(op: Rewriter, conv: Value, x: Value, w: Value, b: Value | None, e: float, bn: list[Value]) -> Value:
    if w.dtype not in (np.float32, np.float64):
        raise Decline("scaled weights could leave the range of so narrow a type")
    if w.use_count > 1:
        raise Decline("the weights are shared, and would be stored twice")
    gamma, beta, mean, variance = (np.asarray(each, np.float64) for each in bn)
    with np.errstate(all="ignore"):
        factor = gamma / np.sqrt(variance + e)
        bias = ((0 if b is None else b.array) - mean) * factor + beta
    if not np.isfinite(bias).all():
        raise Decline("a coefficient is not finite")
    # Arithmetic on a Value is lazy, so the weights are scaled only as they are written.
    scaled = op.Cast(w, to=np.float64) * factor.reshape([-1] + [1] * (w.rank - 1))
    return op.copy(conv, x, op.Cast(scaled, to=w.dtype), bias)
