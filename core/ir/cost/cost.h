/* What a run of a model costs, as docs/costs.md defines it. Each count is one walk. */
#ifndef GRAFT_CORE_COST_H
#define GRAFT_CORE_COST_H

#include "core/base/shape/amount.h"
#include "core/ir/graph/graph.h"

/* symbols.c: infers the model, and gives a basis in the names of its inputs' axes. The caller frees it. */
struct basis *basis_of_model(graft_model *model);

/* multiply-adds.c */

/* Adds those of one run of the node, with its bodies or its function. */
void add_multiply_adds(struct basis *basis, struct amount *sum, const graft_node *node);
/* How often a run of the node runs this body of it. */
graft_dim body_runs(const graft_node *node, const graft_graph *body);

/* memory.c */

/* The bytes of all that the model stores or spells as a constant. */
int64_t model_weight_bytes(const graft_model *model);
/* The bytes of those that these nodes read, in their bodies and functions too. The list ends with NULL. */
int64_t nodes_weight_bytes(const graft_node *const *nodes);
/* Raises `peak` to the bytes of the activations that are needed at once. */
void find_peak_memory(struct basis *basis, struct maximum *peak, const graft_model *model);

#endif
