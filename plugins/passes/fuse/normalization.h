/* What LayerNormalization and RMSNormalization have in common, when they are spelled out. */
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

/* Declines with the reason why the moments were not those of a normalization. */
graft_outcome decline_moments(graft_match *match, const struct moments *moments);

/* Replaces a match with `op` of the moments' x. `bias` is one that the match includes, or NULL. That takes in the Mul
 * that follows, the Add too for LayerNormalization, and Casts from float16 to float and back. Declines if anything else
 * reads the nodes that the moments have noted. */
graft_outcome replace_by_normalization(graft_match *match, graft_patch *patch, const char *op, struct moments *moments,
                                       const graft_value *bias);

#endif
