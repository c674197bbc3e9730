/* graft test: runs files of text cases. */
#include "cli/cli.h"
#include "tools/cases/cases.h"
#include "tools/common/json.h"

#include <inttypes.h>

static struct suite_settings settings;
static gboolean json;

static const GOptionEntry flags[] = {
    {"update", 0, 0, G_OPTION_ARG_NONE, &settings.update, "Replace each wrong expected graph with the result", NULL},
    {"save", 0, 0, G_OPTION_ARG_FILENAME, &settings.save_folder, "Write each case's model, before and after", "DIR"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with an entry for each case", NULL},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    if (!setup_host(setup, error))
        return;
    settings.prints_failures = !json;
    json_auto_t *report = run_case_files(setup->host, setup->operands, &settings, error);
    if (!report)
        return;
    if (json)
        print_json(report);
    else
        printf("%" PRId64 " passed, %" PRId64 " failed\n", number_at(report, "passed"), number_at(report, "failed"));
    if (number_at(report, "failed"))
        setup->status = GRAFT_MODEL_FAILED;
}

const struct command command_test = {
    .name = "test",
    .brief = "Check passes against files of text cases",
    .operands = "CASE...",
    .summary = "Runs files of text cases: each gives a graph, and what the passes must make of it.",
    .examples = "  graft test --plugin-path . my-pass.case\n"
                "  graft test --update tests/passes/lrn-bias.case\n",
    .least = 1,
    .most = -1,
    .flags = flags,
    .run = run,
};
