/* graft info: a model's header, costs, inputs, outputs and ops. */
#include "tools/info/info.h"
#include "cli/cli.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

static gboolean json, values;
static char *target;

static const GOptionEntry flags[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, one line for each model", NULL},
    {"values", 0, 0, G_OPTION_ARG_NONE, &values, "Show the inferred type of each value", NULL},
    {"target", 0, 0, G_OPTION_ARG_FILENAME, &target, "Show what does not fit a runtime or a device", "NAME|FILE"},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    setup->pipeline_flags = (struct pipeline_flags){.name = "none", .target = target};
    if (!(target ? setup_plan(setup, error) : setup_host(setup, error)))
        return;
    for (char **path = setup->operands; *path; path++) {
        g_autoptr(graft_model) model = graft_model_load(setup->host, *path, NULL, error);
        if (!model)
            return;
        json_auto_t *info = describe_model(setup->host, model, *path, values);
        if (target)
            json_object_set_new(info, "target", describe_fit(setup->plan, model));
        if (json)
            print_json(info);
        else
            print_model_description(info);
    }
}

const struct command command_info = {
    .name = "info",
    .brief = "Show a model's header, costs, inputs, outputs and ops",
    .operands = "MODEL...",
    .summary = "Shows a model's header, inputs and outputs, its weights, multiply-adds and peak activation memory,\n"
               "and counts its ops, in bodies and functions too.",
    .examples = "  graft info model.onnx --values\n"
                "  graft info model.onnx --target openvino\n"
                "  graft info model.onnx --json | jq .ops\n",
    .least = 1,
    .most = -1,
    .flags = flags,
    .run = run,
};
