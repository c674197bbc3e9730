/* graft new: starts a plugin. */
#include "tools/new/new.h"
#include "cli/cli.h"

static gboolean rules, python, op, pack;

static const GOptionEntry flags[] = {
    {"rules", 0, 0, G_OPTION_ARG_NONE, &rules, "Start a file of rules in YAML, which needs no compiler", NULL},
    {"python", 0, 0, G_OPTION_ARG_NONE, &python, "Start a pass in Python", NULL},
    {"op", 0, 0, G_OPTION_ARG_NONE, &op, "Start an op in C, with a pass that emits it", NULL},
    {"pack", 0, 0, G_OPTION_ARG_NONE, &pack, "Start several passes in C, with a pipeline", NULL},
    {0},
};

static enum project_kind chosen_kind(void)
{
    if (rules)
        return PROJECT_RULES;
    if (python)
        return PROJECT_PYTHON;
    if (op)
        return PROJECT_OP;
    return pack ? PROJECT_PACK : PROJECT_PASS;
}

static void run(struct setup *setup, graft_error **error)
{
    if (rules + python + op + pack > 1)
        graft_error_set(error, GRAFT_BAD_USAGE, "give at most one of --rules, --python, --op and --pack");
    else if (setup_host(setup, error))
        start_project(setup->host, chosen_kind(), setup->operands[0], error);
}

const struct command command_new = {
    .name = "new",
    .brief = "Start a plugin of your own",
    .operands = "NAME",
    .summary = "Makes the folder NAME, with a working plugin, its test cases and a Makefile.\n"
               "Without an option, the plugin is one pass in C.",
    .examples = "  graft new my-pass && make -C my-pass check\n"
                "  graft new --rules my-rules\n"
                "  graft new --python my-pass\n",
    .least = 1,
    .most = 1,
    .flags = flags,
    .run = run,
};
