/* Replacing a spelled-out function of `x` with the op that has its name. */
#ifndef PASSES_ACTIVATION_H
#define PASSES_ACTIVATION_H

#include <graft/patch.h>

/* Replaces the root with the draft's output, if the match's `x` is a float of at most 32 bits. These ops have their
 * numbers in single precision, and runtimes seldom have them for doubles. */
graft_outcome replace_by_activation(graft_match *match, graft_patch *patch, graft_draft *draft);

/* The number in a constant of one element that adds no axis to `x`; NaN for any other. */
double plain_number(const graft_value *constant, const graft_value *x);

#endif
