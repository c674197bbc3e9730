/* graft diff: how two models differ in structure. */
#include "tools/diff/diff.h"
#include "cli/cli.h"
#include "tools/common/json.h"

static gboolean all, json, exit_code;

static const GOptionEntry flags[] = {
    {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every difference, not the first few of each kind", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print every difference as JSON", NULL},
    {"exit-code", 0, 0, G_OPTION_ARG_NONE, &exit_code, "Exit 3 if the models differ", NULL},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    if (!setup_host(setup, error))
        return;
    json_auto_t *report = diff_files(setup->host, setup->operands[0], setup->operands[1], error);
    if (!report)
        return;
    if (json)
        print_json(report);
    else
        print_differences(report, all);
    if (exit_code && !is_true_at(report, "same"))
        setup->status = GRAFT_RESULTS_DIFFER;
}

const struct command command_diff = {
    .name = "diff",
    .brief = "Show how two models differ in nodes and weights",
    .operands = "A B",
    .summary =
        "Shows how model B differs from model A: header, inputs and outputs, nodes and weights. It runs neither.",
    .examples = "  graft diff model.onnx small.onnx\n"
                "  graft diff model.onnx small.onnx --all | less\n"
                "  graft diff old.onnx new.onnx --json --exit-code\n",
    .least = 2,
    .most = 2,
    .flags = flags,
    .run = run,
};
