#include "core/host/pipeline/nested.h"
#include "core/host/pipeline/convert.h"
#include "core/ir/graph/model.h"

static graft_run *nested_run(const graft_run *run, const graft_plan *plan, graft_model *model)
{
    graft_run *nested = graft_run_new(plan, model);
    nested->format = run->format;
    nested->is_portable = run->is_portable;
    return nested;
}

bool run_apply_rest(void *data, graft_model *other, graft_error **error)
{
    const graft_run *run = data;
    graft_run *nested = nested_run(run, run->plan, other);
    bool fine = true;
    for (guint i = (guint)run->current->index + 1; fine && i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (step->stage == run->current->stage && !step->disabled_by)
            fine = run_step(nested, step, 1, error);
    }
    rewriting_finish(other, nested->warnings);
    graft_run_free(nested);
    return fine;
}

const graft_model *run_load_model(void *data, const char *path, graft_error **error)
{
    const graft_run *run = data;
    graft_model *other = graft_model_load(run->plan->host, path, NULL, error);
    if (!other)
        return NULL;
    g_ptr_array_add(run->model->loaded, other);
    for (int i = 0; graft_model_path_read(other, i); i++)
        g_ptr_array_add(run->model->paths_read, g_strdup(graft_model_path_read(other, i)));
    graft_run *nested = nested_run(run, run->plan, other);
    nested->is_portable = true;
    bool fine = run_export(nested, error);
    graft_run_free(nested);
    return fine ? other : NULL;
}

bool run_apply_pipeline(void *data, graft_model *model, const char *text, graft_error **error)
{
    const graft_run *run = data;
    graft_pipeline *pipeline = graft_pipeline_parse(text, run->current->pass->name, error);
    graft_plan *plan = pipeline ? graft_plan_new(run->plan->host, pipeline, error) : NULL;
    graft_run *nested = plan ? nested_run(run, plan, model) : NULL;
    if (nested && run->verifies)
        graft_run_verify(nested);
    bool fine = nested && run_stages(nested, error);
    for (guint i = 0; fine && i < plan->steps->len; i++)
        if (nested->statistics[i].advice)
            g_ptr_array_add(run->warnings, g_steal_pointer(&nested->statistics[i].advice));
    graft_run_free(nested);
    graft_plan_free(plan);
    graft_pipeline_free(pipeline);
    return fine;
}
