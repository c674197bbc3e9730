#include "core/host/pipeline/convert.h"
#include "core/ir/graph/model.h"
#include "core/ir/infer/infer.h"
#include "core/loader/library.h"
#include "core/rewrite/rewrite.h"

/* A format that is never read, such as a drawing, takes any node. */
static bool changes_format(const graft_run *run)
{
    bool differs = run->format != run->model->format || run->is_portable;
    return run->model->format && run->format && differs && run->format->read;
}

void run_decide_portability(graft_run *run)
{
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        run->is_portable |= (step->pass->flags & GRAFT_PASS_NEEDS_PORTABLE_OPS) && !step->disabled_by &&
                            !run->stages[step->stage].is_skipped;
    }
}

const graft_format *format_for_passes(graft_run *run)
{
    if (!run->is_portable || run->is_conversion || !run->format || !run->format->import_pipeline)
        return run->format;
    run->lenient = *run->format;
    run->lenient.flags &= ~(uint32_t)GRAFT_FORMAT_SEPARATE_BIAS;
    run->lenient.veto_node = NULL;
    run->lenient.veto_constant = NULL;
    return &run->lenient;
}

bool needs_conversion(const graft_run *run, const graft_node *node)
{
    if (!changes_format(run))
        return false;
    const graft_format *source = run->model->format;
    if (source->is_portable && !source->is_portable(node))
        return true;
    return run->format->veto_node && run->format->veto_node(node);
}

static bool any_needs_conversion(const graft_run *run)
{
    model_infer(run->model);
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(run->model, graph));)
        FOR_EACH_NODE(node, graph)
            if (needs_conversion(run, node))
                return true;
    return false;
}

static bool apply_plan(graft_run *run, const graft_plan *plan, graft_error **error)
{
    graft_run *conversion = graft_run_new(plan, run->model);
    conversion->format = run->format;
    conversion->is_conversion = true;
    conversion->is_portable = run->is_portable;
    bool fine = run_stages(conversion, error);
    run->conversion_rewrites += conversion->rewrites;
    if (fine)
        rewriting_finish(run->model, run->warnings);
    graft_run_free(conversion);
    return fine;
}

static bool apply_file(graft_run *run, const char *file, graft_error **error)
{
    if (!file || !any_needs_conversion(run))
        return true;
    g_autofree char *installed = library_installed_folder();
    g_autofree char *shipped = g_build_filename(installed, "pipelines", NULL);
    g_autofree char *path = g_canonicalize_filename(file, shipped);
    graft_pipeline *pipeline = graft_pipeline_load(path, error);
    graft_plan *plan = pipeline ? graft_plan_new(run->plan->host, pipeline, error) : NULL;
    bool fine = plan && apply_plan(run, plan, error);
    graft_plan_free(plan);
    graft_pipeline_free(pipeline);
    return fine;
}

bool run_export(graft_run *run, graft_error **error)
{
    return !changes_format(run) || apply_file(run, run->model->format->export_pipeline, error);
}

bool run_convert(graft_run *run, graft_error **error)
{
    return !changes_format(run) || (run_export(run, error) && apply_file(run, run->format->import_pipeline, error));
}
