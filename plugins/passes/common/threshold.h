/* The threshold of a binarizer: a FakeQuantize of floats whose input limits are equal. */
#ifndef PASSES_THRESHOLD_H
#define PASSES_THRESHOLD_H

#include <graft/patch.h>

/* The threshold for x that parts the floats just as `threshold` does for the result of `mul`, which is x * c or x / c.
 * An input on a threshold is no rare case, so it is found to the last bit. All three constants are in double. */
const graft_value *exact_threshold(graft_match *match, graft_patch *patch, const graft_value *threshold,
                                   const graft_node *mul, const graft_value *c);

#endif
