/* What LayerNormalization and RMSNormalization have in common, when they are spelled out. */
#ifndef PASSES_NORMALIZATION_H
#define PASSES_NORMALIZATION_H

#include <graft/kit/pass.h>

/* A pattern for d / sqrt(mean(d^2) + epsilon). `d` is a pattern that binds the name d. */
#define MEAN_SQUARE "Add(squares=ReduceMean(Pow(d, 2) | Mul(d, d)), epsilon:const)"
#define NORMALIZED(d)                                                                                                  \
    "Div(" d ", Sqrt(" MEAN_SQUARE ")) | Mul(" d ", Reciprocal(Sqrt(" MEAN_SQUARE ")) | Div(1, Sqrt(" MEAN_SQUARE      \
    ")) | Pow(" MEAN_SQUARE ", -0.5))"

/* How many axes the node reduces, if they are the last ones and it keeps them; otherwise 0. */
int trailing_axes(const graft_node *reduce);

/* Replaces a match of NORMALIZED with `op` of `x`. That takes in the Mul that follows, the Add too if `has_bias`, and
 * Casts from float16 to float and back. */
graft_outcome replace_by_normalization(graft_match *match, graft_patch *patch, const char *op, const graft_value *x,
                                       bool has_bias);

#endif
