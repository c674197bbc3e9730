/* layer(x; W, b) * s + t = layer(x; W * s, b * s + t), for Conv, ConvTranspose, Gemm and MatMul.
 * W is the layer's weights and b its bias.
 *
 * s and t come from any run of BatchNormalization, Mul, Div, Add and Sub whose constants vary only along the channels,
 * and whose results nothing else reads. The weights must be constant floats, so quantized ones stay as they are. Only
 * layers that the same steps follow may share them, as in a siamese network. MatMul has no bias, and keeps one Add. */
#include "layer.h"

GRAFT_PASS_PLUGIN("conv-scale-fuse",
                  .summary = "Moves BatchNormalization, Mul and Add into the Conv, Gemm or MatMul before them",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Conv|ConvTranspose|Gemm|MatMul(_, _, _?)", absorb_following_steps)))
