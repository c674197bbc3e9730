/* Callbacks for rules whose root gives back the value that the pattern calls x. */
#ifndef GRAFT_CLEAN_FORWARD_H
#define GRAFT_CLEAN_FORWARD_H

#include <graft/kit/pass.h>

/* Replaces the root by x. */
static inline graft_outcome forward(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace_root(patch, graft_match_value(match, "x"));
}

/* The same, if the root is proven to keep the shape of x. */
static inline graft_outcome if_same_shape(graft_match *match, graft_patch *patch)
{
    if (!kit_same_shape(graft_match_value(match, "x"), graft_node_output(graft_match_root(match), 0)))
        return graft_decline(match, "it may change the shape");
    return forward(match, patch);
}

#endif
