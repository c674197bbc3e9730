#include "tools/common/plans.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

#include <string.h>

json_t *describe_plan(const graft_plan *plan, graft_model *model)
{
    json_t *description = json_loads(graft_plan_json(plan), 0, NULL);
    if (!model)
        return description;
    g_autoptr(graft_run) run = graft_run_new(plan, model);
    json_auto_t *report = json_loads(graft_run_report(run), 0, NULL);
    const json_t *stages = json_object_get(description, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++)
        json_object_update(json_array_get(stages, i), json_array_get(json_object_get(report, "stages"), i));
    return description;
}

json_t *plan_enabled_steps(const graft_plan *plan, graft_model *model)
{
    json_auto_t *description = describe_plan(plan, model);
    const json_t *stages = json_object_get(description, "stages");
    json_t *enabled = json_array();
    for (size_t i = 0; i < json_array_size(stages); i++) {
        if (model && is_true_at(json_array_get(stages, i), "skipped"))
            continue;
        const json_t *steps = json_object_get(json_array_get(stages, i), "passes");
        for (size_t k = 0; k < json_array_size(steps); k++)
            if (is_true_at(json_array_get(steps, k), "enabled"))
                json_array_append(enabled, json_array_get(steps, k));
    }
    return enabled;
}

bool plan_runs(const graft_plan *plan, const char *pass)
{
    json_auto_t *steps = plan_enabled_steps(plan, NULL);
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (strcmp(text_at(json_array_get(steps, i), "pass"), pass) == 0)
            return true;
    return false;
}
