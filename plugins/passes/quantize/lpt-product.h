/* Moving scales past a root that is linear in each of its first two inputs: f(s1 * a, s2 * b) = s1 * s2 * f(a, b). */
#ifndef PASSES_QUANTIZE_LPT_PRODUCT_H
#define PASSES_QUANTIZE_LPT_PRODUCT_H

#include "lpt.h"

/* Stages the chains of both inputs. One that is not dequantized codes gets an empty chain with a scale of 1: sums keep
 * their scale, since a row of products would else grow until it overflows. Refuses if that leaves no activation's
 * codes, or no scale. */
kit_refusal lpt_read_factors(graft_match *match, graft_patch *patch, kit_dequantization factors[2]);
/* Replaces the root by one on the unscaled factors, times `scale`. A third input is a bias, and is divided by
 * `bias_scale`, which is `scale` in the shape that suits it. */
graft_outcome lpt_replace_product(graft_match *match, graft_patch *patch, const kit_dequantization factors[2],
                                  const graft_value *scale, const graft_value *bias_scale);
/* If the root reads bare codes and no target is named, says that the common runtimes lose by that. The pass sees the
 * layers that it has rewritten again, so its last turn has the advice. */
void lpt_advise_of_speed(graft_match *match);

#endif
