/* A model's interned dims and types, as the rest of the runtime sees them. */
#ifndef GRAFT_CORE_SHAPE_H
#define GRAFT_CORE_SHAPE_H

#include <graft/type.h>

/* The table in which they are interned. Each lasts until it is freed. */
struct shapes *shapes_new(void);
void shapes_free(struct shapes *shapes);

/* As the public functions with `graft_` in front, which take the table from a model. */
graft_dim dim_named(struct shapes *shapes, const char *name);
const graft_type *type_tensor(struct shapes *shapes, graft_dtype dtype, int rank, const graft_dim *dims);
const graft_type *type_container(struct shapes *shapes, graft_kind kind, graft_dtype key, const graft_type *element);
const graft_type *type_with_parts(struct shapes *shapes, graft_kind kind, const graft_type *element,
                                  const graft_type *const *parts, int count);
const graft_type *type_either(struct shapes *shapes, const graft_type *a, const graft_type *b);

/* New symbols, equal to no other. `depth` is the nesting of the graph in which one stands for a single size. */
graft_dim dim_new_input(struct shapes *shapes, const char *label);
graft_dim dim_new_derived(struct shapes *shapes, int depth);

/* The dim with what `replace` gives in place of each symbol. A broadcast becomes the maximum, which it is unless an
 * extent is 0. */
graft_dim dim_substitute(graft_dim dim, graft_dim (*replace)(graft_dim symbol, const void *data), const void *data);

/* The greatest depth among the dim's symbols; 0 if it has none. */
int dim_depth(graft_dim dim);
/* Of two dims known to be equal, prefer the cheaper: 0 for a number, then polynomials of input symbols by size, then
 * those with quotients, minima and the like, then those with derived symbols, and INT_MAX for unknown. */
int dim_cost(graft_dim dim);
/* By cost, then by the older derived symbols: when two nodes merge, their readers come to agree on one symbol. */
bool dim_is_preferred(graft_dim a, graft_dim b);

#endif
