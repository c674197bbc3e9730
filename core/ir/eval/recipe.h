/* A recipe is a tensor that is an op over other tensors, computed when it is read. */
#ifndef GRAFT_CORE_RECIPE_H
#define GRAFT_CORE_RECIPE_H

#include "core/ir/graph/graph.h"

/* Whether an inferred instance has one large result that cannot fail to be computed later. */
bool recipe_suits(const graft_node *instance);
/* NULL, with a message that the caller frees, if the kernel refuses. */
graft_tensor *recipe_new(const graft_node *instance, char **failure);
/* Whether recipe_new made it. */
bool tensor_is_recipe(const graft_tensor *tensor);
/* Streams the tensor once: whether it has an element that is not finite, though all that it is made from are. */
bool recipe_overflows(const graft_tensor *tensor);
/* True also for a tensor that holds no floats. */
bool tensor_is_finite(const graft_tensor *tensor);

/* Holds, for a short while, the results of ops that cannot be computed range by range. */
struct recipe_cache *recipe_cache_new(void);
void recipe_cache_free(struct recipe_cache *cache);

#endif
