/* The costs of a model, or of some of its nodes, as JSON and as text. */
#ifndef GRAFT_TOOLS_COMMON_COSTS_H
#define GRAFT_TOOLS_COMMON_COSTS_H

#include <graft/graph.h>
#include <jansson.h>

/* A new object from graft_costs_json. */
json_t *find_costs(const graft_model *model, const graft_node *const *const *parts);

enum cost { COST_WEIGHTS, COST_MULTIPLY_ADDS, COST_ACTIVATIONS, COSTS };

/* What people call it. */
const char *cost_name(enum cost cost);
/* The rounded figure in an object with the keys of find_costs, or NULL if it has none. The caller frees the text. */
char *cost_text(const json_t *costs, enum cost cost);

#endif
