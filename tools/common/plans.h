/* Questions about a plan, answered from its JSON. */
#ifndef GRAFT_TOOLS_COMMON_PLANS_H
#define GRAFT_TOOLS_COMMON_PLANS_H

#include <graft/pipeline.h>
#include <jansson.h>

/* What graft_plan_json gives, as a new object. With a model, which may be NULL, each stage says if it is skipped. */
json_t *describe_plan(const graft_plan *plan, graft_model *model);
/* A new array of the enabled passes of all stages, in order, each as graft_plan_json describes it. With a model, which
 * may be NULL, it lacks those of the stages that are skipped. */
json_t *plan_enabled_steps(const graft_plan *plan, graft_model *model);
/* Whether the plan has this pass, and it is enabled. */
bool plan_runs(const graft_plan *plan, const char *pass);

#endif
