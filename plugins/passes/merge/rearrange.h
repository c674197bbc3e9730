/* What the passes that merge Transposes and Reshapes add to graft/kit/layout.h. */
#ifndef PASSES_MERGE_REARRANGE_H
#define PASSES_MERGE_REARRANGE_H

#include <graft/kit/pass.h>

/* Stages `x` in the shape of `like`, as kit_reshape_as does. NULL if no constant says that shape, and for NULL. */
const graft_value *reshape_like(graft_patch *patch, const graft_value *x, const graft_value *like);

/* The order that undoes this one. */
kit_permutation inverse_of(const kit_permutation *order);
/* The one order that does `first` and then `second`. Both have one rank. */
kit_permutation composed(const kit_permutation *first, const kit_permutation *second);

#endif
