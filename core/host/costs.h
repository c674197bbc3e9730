/* What a model costs, as JSON. */
#ifndef GRAFT_CORE_COSTS_H
#define GRAFT_CORE_COSTS_H

#include <graft/graph.h>
#include <jansson.h>

/* A new object, as graft_costs_json gives it. */
json_t *describe_costs(const graft_model *model, const graft_node *const *const *parts);

#endif
