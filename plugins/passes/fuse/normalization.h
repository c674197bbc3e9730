/* What layer, instance and RMS normalizations have in common, when they are spelled out. */
#ifndef PASSES_NORMALIZATION_H
#define PASSES_NORMALIZATION_H

#include "moments.h"

/* Patterns. `spread` is the variance or the mean square, and the part of a scale that comes early is `scale`. */
#define PADDED "padded=Add(spread, epsilon:const)"
#define INVERSE "Reciprocal(Sqrt(" PADDED ")) | Div(1, Sqrt(" PADDED ")) | Pow(" PADDED ", -0.5)"
/* scale / sqrt(spread + epsilon) */
#define FACTOR INVERSE " | Mul(" INVERSE ", scale) | Div(scale, Sqrt(" PADDED "))"
/* The pattern `d` times that. */
#define NORMALIZED(d) "Div(" d ", Sqrt(" PADDED ") | Pow(" PADDED ", 0.5)) | Mul(" d ", " FACTOR ")"
#define SCALED_FIRST(d) "Div(Mul(" d ", scale), Sqrt(" PADDED ")) | Mul(Mul(" d ", scale), " INVERSE ")"
/* Of `x`, with its `mean`. TensorFlow and Keras multiply it out: x * k + (bias - mean * k). */
#define CENTERED "Sub(x, mean):shared"
#define STANDARDIZED NORMALIZED(CENTERED) " | " SCALED_FIRST(CENTERED)
#define MINUS_SHIFT "Mul(Neg(mean), k) | Neg(Mul(mean, k))"
#define MULTIPLIED_OUT                                                                                                 \
    "Add(Mul(x, k=" FACTOR "), Sub(bias, Mul(mean, k)) | Add(" MINUS_SHIFT ", bias) | " MINUS_SHIFT ")"

/* Reads the `mean` and the `spread` of a match as the mean and the variance of the moments' x. */
bool read_mean_and_variance(graft_match *match, struct moments *moments);

/* Declines with the reason why the moments were not those of a normalization. */
graft_outcome decline_moments(graft_match *match, const struct moments *moments);

/* Whether a scale or a bias of this shape may be written out, without much enlarging the file. */
bool is_small_operand(graft_match *match, graft_ints shape);

/* Sets `epsilon`. Refuses doubles, and moments of which anything else reads a step. */
kit_refusal check_normalization(graft_match *match, struct moments *moments, double *epsilon);

/* Replaces a match with `op` of the moments' x. `bias` is one that the match includes, or NULL. That takes in the Mul
 * that follows, the Add too for LayerNormalization, and Casts from float16 to float and back. Declines if anything else
 * reads the nodes that the moments have noted. Before opset 17, a LayerNormalization that takes more nodes than its
 * definition is written as that. */
graft_outcome replace_by_normalization(graft_match *match, graft_patch *patch, const char *op, struct moments *moments,
                                       const graft_value *bias);

#endif
