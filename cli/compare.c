/* graft compare: whether two models give the same results. */
#include "cli/cli.h"
#include "tools/common/json.h"

static gboolean json;

static const GOptionEntry flags[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the report as JSON", NULL},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    if (!setup_host(setup, error) || !compare_flags_finish(&setup->compare_flags, setup->host, error))
        return;
    json_auto_t *report =
        compare_files(setup->host, &setup->compare_flags.settings, setup->operands[0], setup->operands[1], error);
    if (report && json)
        print_json(report);
    else if (report)
        print_comparison(report);
}

const struct command command_compare = {
    .name = "compare",
    .brief = "Run two models and compare their results",
    .operands = "A B",
    .summary = "Runs two models on the same inputs, random unless given, and reports the error of each output.\n"
               "An element is off when |a - b| > atol + rtol * |a|. The exit status is 3 if any is.",
    .examples = "  graft compare model.onnx small.onnx\n"
                "  graft compare bert.onnx small.onnx --dim batch=1 --dim sequence=128 --range input_ids=0,30000\n"
                "  graft compare model.onnx small.onnx --input feed.npz --atol 1e-5 --rtol 0 --inner\n"
                "  graft compare model.onnx small.xml --runtime openvino --data samples/ --time\n",
    .least = 2,
    .most = 2,
    .flags = flags,
    .has_comparison = true,
    .run = run,
};
