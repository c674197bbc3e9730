/* graft passes: what the plugins offer. */
#include "cli/cli.h"
#include "tools/info/info.h"

static gboolean json;

static const GOptionEntry flags[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    if (setup_host(setup, error))
        print_passes(setup->host, setup->operands[0], json, error);
}

const struct command command_passes = {
    .name = "passes",
    .brief = "List the passes, or describe one",
    .operands = "[NAME]",
    .summary = "Lists the passes that the plugins define, or describes one with its options.",
    .examples = "  graft passes\n"
                "  graft passes softmax-temperature\n"
                "  graft passes --plugin-path ./plugins --json\n",
    .most = 1,
    .flags = flags,
    .run = run,
};
