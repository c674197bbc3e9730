/* graft plan: the order of a pipeline's passes, and why. */
#include "cli/cli.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/common/plans.h"
#include "tools/info/info.h"

static gboolean json;

static const GOptionEntry flags[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with each pass's options and plugin", NULL},
    {0},
};

/* A run that stops before its first pass still refuses what depends on the model, as the order of its stages does. */
static void check_start(const graft_plan *plan, graft_model *model, const char *path, graft_error **error)
{
    g_autoptr(graft_run) start = graft_run_new(plan, model);
    graft_run_stop_after(start, 0);
    g_autoptr(graft_error) fault = NULL;
    if (!graft_run_apply(start, &fault))
        graft_error_set(error, graft_error_status(fault), "%s: %s", path, graft_error_message(fault));
}

static void run(struct setup *setup, graft_error **error)
{
    if (!setup_plan(setup, error))
        return;
    const char *path = setup->operands[0];
    g_autoptr(graft_model) model = path ? graft_model_load(setup->host, path, NULL, error) : NULL;
    if (path && !model)
        return;
    json_auto_t *plan = describe_plan(setup->plan, model);
    if (json)
        print_json(plan);
    else
        print_plan(plan);
    if (model)
        check_start(setup->plan, model, path, error);
}

const struct command command_plan = {
    .name = "plan",
    .brief = "Show the order of a pipeline's passes, and why",
    .operands = "[MODEL]",
    .summary = "Shows the passes that `graft run` would run with the same flags: one a line, in order, each with its\n"
               "stage and the reasons for its place. With a model, it says which stages would be skipped, and why.",
    .examples = "  graft plan\n"
                "  graft plan -p pipeline.yaml --disable lrn-bias\n"
                "  graft plan model.onnx -p pipeline.yaml --param slope=0.25\n"
                "  graft plan --plugin-path . --enable my-pass --json\n",
    .most = 1,
    .has_pipeline = true,
    .flags = flags,
    .run = run,
};
