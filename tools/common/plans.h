/* Questions about a plan, answered from its JSON. */
#ifndef GRAFT_TOOLS_COMMON_PLANS_H
#define GRAFT_TOOLS_COMMON_PLANS_H

#include <graft/pipeline.h>
#include <jansson.h>

/* A new array of the enabled passes of all stages, in order, each as graft_plan_json describes it. */
json_t *plan_enabled_steps(const graft_plan *plan);
/* Whether the plan has this pass, and it is enabled. */
bool plan_runs(const graft_plan *plan, const char *pass);

#endif
