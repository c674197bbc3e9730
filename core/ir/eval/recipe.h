/* A recipe is a tensor that is an op over other tensors, computed when it is read. */
#ifndef GRAFT_CORE_RECIPE_H
#define GRAFT_CORE_RECIPE_H

#include "core/ir/graph/graph.h"

/* Whether an inferred instance has one large result that cannot fail to be computed later. */
bool recipe_suits(const graft_node *instance);
/* NULL, with a message that the caller frees, if the kernel refuses. */
graft_tensor *recipe_new(const graft_node *instance, char **failure);
/* The op and the inputs of a tensor that recipe_new made, or NULL. */
const graft_node *recipe_instance(const graft_tensor *tensor);

/* Holds, for a short while, the results of ops that cannot be computed range by range. */
struct recipe_cache *recipe_cache_new(void);
void recipe_cache_free(struct recipe_cache *cache);
/* Between these two, this thread reads with a cache of its own, as each must that shares a tensor with others. */
struct recipe_cache *recipe_cache_enter(void);
void recipe_cache_leave(struct recipe_cache *cache);
/* The whole result of a large op that streams, without a copy of its operands in the kernel's type. NULL for any other
 * op, or if it fails. */
graft_tensor *compute_in_blocks(graft_node *instance);

#endif
