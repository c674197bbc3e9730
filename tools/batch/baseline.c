/* The model that `graft run --compare` compares its result with. That is the input, unless the run has cut, renamed or
 * retyped its inputs and outputs: then those edits, and no other pass, are applied to it first. */
#include "tools/batch/private.h"
#include "tools/common/plans.h"

/* A comparison converts between floats. */
static bool ports_pair_up(const graft_value *a, const graft_value *b)
{
    graft_dtype first = graft_value_dtype(a), second = graft_value_dtype(b);
    bool are_floats = graft_dtype_is_float(first) && graft_dtype_is_float(second);
    return g_str_equal(graft_value_name(a), graft_value_name(b)) && (first == second || are_floats);
}

static bool interfaces_pair_up(const graft_graph *a, const graft_graph *b)
{
    for (int i = 0; i < MAX(graft_graph_input_count(a), graft_graph_input_count(b)); i++)
        if (!ports_pair_up(graft_graph_input(a, i), graft_graph_input(b, i)))
            return false;
    for (int i = 0; i < MAX(graft_graph_output_count(a), graft_graph_output_count(b)); i++)
        if (!ports_pair_up(graft_graph_output(a, i), graft_graph_output(b, i)))
            return false;
    return true;
}

/* A pipeline's stage with just this step of a plan. */
static json_t *stage_of(const json_t *step)
{
    json_t *given = json_object(), *options = json_object_get(step, "options");
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at))
        if (!json_is_null(json_object_iter_value(at)))
            json_object_set(given, json_object_iter_key(at), json_object_iter_value(at));
    return json_pack("{s[{ss so}]}", "passes", "pass", text_at(step, "pass"), "options", given);
}

static json_t *stages_of_edits(const graft_host *host, const graft_plan *plan, graft_model *model, const char *until)
{
    json_auto_t *steps = plan_enabled_steps(plan, model);
    json_t *stages = json_array();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (g_strcmp0(text_at(step, "pass"), until) == 0)
            break;
        const graft_pass *pass = graft_host_pass(host, text_at(step, "pass"), NULL);
        if (pass && (pass->flags & GRAFT_PASS_EDITS_INTERFACE))
            json_array_append_new(stages, stage_of(step));
    }
    return stages;
}

/* Spares most plans the description that stages_of_edits reads, which takes longer than loading a small model. */
static bool has_edits(const graft_plan *plan)
{
    for (int i = 0; graft_plan_pass(plan, i); i++)
        if (graft_plan_pass(plan, i)->flags & GRAFT_PASS_EDITS_INTERFACE)
            return true;
    return false;
}

bool repeat_edits(const struct batch_settings *settings, graft_model *model, const char *until, graft_error **error)
{
    if (!has_edits(settings->plan))
        return true;
    json_auto_t *edits = json_pack("{so}", "stages", stages_of_edits(settings->host, settings->plan, model, until));
    if (!json_array_size(json_object_get(edits, "stages")))
        return true;
    g_autofree char *text = json_line(edits);
    g_autoptr(graft_pipeline) pipeline = graft_pipeline_parse(text, "--compare", error);
    g_autoptr(graft_plan) plan = pipeline ? graft_plan_new(settings->host, pipeline, error) : NULL;
    g_autoptr(graft_run) run = plan ? graft_run_new(plan, model) : NULL;
    return run && graft_run_apply(run, error);
}

graft_model *load_baseline(const struct batch_settings *settings, const char *path, const graft_model *result,
                           graft_error **error)
{
    g_autoptr(graft_model) model = graft_model_load(settings->host, path, NULL, error);
    if (!model || interfaces_pair_up(graft_model_graph(model), graft_model_graph(result)))
        return g_steal_pointer(&model);
    g_autoptr(graft_error) cause = NULL;
    if (repeat_edits(settings, model, NULL, &cause))
        return g_steal_pointer(&model);
    graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot be given the result's inputs and outputs, to compare: %s",
                    path, graft_error_message(cause));
    return NULL;
}
