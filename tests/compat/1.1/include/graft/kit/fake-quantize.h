/* Changing the limits of `fq`, a FakeQuantize(x, input low, input high, output low, output high). */
#ifndef GRAFT_KIT_FAKE_QUANTIZE_H
#define GRAFT_KIT_FAKE_QUANTIZE_H

#include <graft/kit/refusal.h>
#include <graft/patch.h>

/* Where the low limit of a pair stands among the node's inputs. The high one follows it. */
typedef enum kit_limit_side { KIT_INPUT_LIMITS = 1, KIT_OUTPUT_LIMITS = 3 } kit_limit_side;

/* A pair of limits, as constants in double. */
typedef struct kit_limits {
    const graft_value *low, *high;
} kit_limits;

/* Stages a pair of the node's limits. Refuses limits that are not finite constants, and a node that would not broadcast
 * limits of another shape. */
KIT_API kit_refusal kit_read_limits(graft_patch *patch, const graft_node *fq, kit_limit_side side, kit_limits *pair);
/* Rounds the pair to the type of the node's data, and puts it into `copy`, a draft of the node. */
KIT_API void kit_set_limits(graft_patch *patch, graft_draft *copy, const graft_node *fq, kit_limit_side side,
                            kit_limits pair);

/* Refuses data whose arithmetic is too coarse for a quantizer to take on more work: all but float and double. */
KIT_API kit_refusal kit_check_precise(const graft_value *data);
/* Refuses `c`, a constant that is applied to `x`, unless it may go into the limits of a FakeQuantize that replaces
 * `root`. It must not enlarge x, and runtimes want limits that are uniform or vary along axis 0 or 1. */
KIT_API kit_refusal kit_check_absorbable(const graft_node *root, const graft_value *c, const graft_value *x);
/* Refuses new input limits unless, once rounded, they are finite, ordered, and as good as the old ones at telling
 * levels apart. It stages constants that nothing uses. */
KIT_API kit_refusal kit_check_moved_limits(graft_patch *patch, const graft_node *fq, kit_limits old, kit_limits moved);

#endif
