/* graft pipelines: the pipelines that -p knows by name. */
#include "cli/cli.h"
#include "tools/info/info.h"

static void run(struct setup *setup, graft_error **error)
{
    (void)setup;
    print_pipelines(error);
}

const struct command command_pipelines = {
    .name = "pipelines",
    .brief = "List the shipped pipelines",
    .operands = "",
    .summary = "Lists the shipped pipelines. `graft plan -p NAME` shows the passes of one.",
    .examples = "  graft pipelines\n",
    .run = run,
};
