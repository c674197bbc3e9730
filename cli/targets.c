/* graft targets: the targets that --target knows by name. */
#include "cli/cli.h"
#include "tools/info/info.h"

static gboolean json;

static const GOptionEntry flags[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with the path of each file", NULL},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    if (setup_host(setup, error))
        print_targets(setup->host, json, error);
}

const struct command command_targets = {
    .name = "targets",
    .brief = "List the runtimes and devices that --target knows",
    .operands = "",
    .summary = "Lists the targets on the plugin path, and checks their files.",
    .examples = "  graft targets\n"
                "  graft targets --plugin-path ./vendor --json\n",
    .flags = flags,
    .run = run,
};
