/* The options `block-ops` and `block-nodes` of the passes that change precision. */
#ifndef PASSES_COMMON_BLOCK_LIST_H
#define PASSES_COMMON_BLOCK_LIST_H

#include "names.h"

typedef struct block_list block_list;

/* Reads the options. In the main graph it fails the model, and returns NULL, if an entry of `block-nodes` stands for no
 * node. */
block_list *block_list_new(graft_match *match);
void block_list_free(block_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(block_list, block_list_free)

/* Whether an option names the node or its op. */
bool is_blocked(const block_list *list, const graft_node *node);

#endif
