/* The options `block-ops` and `block-nodes` of the passes that change precision. */
#ifndef PASSES_COMMON_BLOCK_LIST_H
#define PASSES_COMMON_BLOCK_LIST_H

#include "names.h"

/* Whether an option names the node or its op. */
bool is_blocked(graft_match *match, const graft_node *node);
/* Fails the model, and returns false, if an entry of `block-nodes` stands for no node. */
bool validate_block_list(graft_match *match);

#endif
