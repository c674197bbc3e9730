/* Transpose(Transpose(x; p); q) = Transpose(x; p[q]), or x where that is the identity. p and q are the
 * permutations, and p[q] takes the items of p in the order of q. */
#include "rearrange.h"

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    kit_permutation first, second;
    if (!kit_read_permutation(graft_match_node(match, "first"), &first) ||
        !kit_read_permutation(graft_match_root(match), &second) || first.rank != second.rank)
        return graft_decline(match, "the order of axes is not known");
    kit_permutation both = composed(&first, &second);
    return graft_patch_replace_root(patch, kit_transpose(patch, graft_match_value(match, "x"), &both));
}

GRAFT_PASS_PLUGIN("transpose-chains", .summary = "Merges consecutive Transposes", .promise = GRAFT_PROMISE_EXACT,
                  .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Transpose(first=Transpose(x):shared)", merge)))
