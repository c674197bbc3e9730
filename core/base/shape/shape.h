/* A model's interned dims and types, as the rest of the runtime sees them. */
#ifndef GRAFT_CORE_SHAPE_H
#define GRAFT_CORE_SHAPE_H

#include <graft/type.h>

struct shapes *shapes_new(void);
void shapes_free(struct shapes *shapes);

/* New symbols, equal to no other. `depth` is the nesting of the graph in which one stands for a single size. */
graft_dim dim_new_input(const graft_model *model, const char *label);
graft_dim dim_new_derived(const graft_model *model, int depth);

/* The greatest depth among the dim's symbols; 0 if it has none. */
int dim_depth(graft_dim dim);
/* Of two dims known to be equal, prefer the cheaper: 0 for a number, then polynomials of input symbols by size, then
 * those with quotients, minima and the like, then those with derived symbols, and INT_MAX for unknown. */
int dim_cost(graft_dim dim);
/* By cost, then by the older derived symbols: when two nodes merge, their readers come to agree on one symbol. */
bool dim_is_preferred(graft_dim a, graft_dim b);

#endif
