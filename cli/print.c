/* graft print: a model as text. */
#include "cli/cli.h"
#include "tools/common/handles.h"
#include "tools/common/text.h"

static gboolean full;

static const GOptionEntry flags[] = {
    {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Show every tensor whole, so that the text can be read back", NULL},
    {0},
};

static void run(struct setup *setup, graft_error **error)
{
    if (!setup_host(setup, error))
        return;
    g_autoptr(graft_model) model = graft_model_load(setup->host, setup->operands[0], NULL, error);
    if (model)
        print_model(stdout, model, full, error);
}

const struct command command_print = {
    .name = "print",
    .brief = "Show a model as text",
    .operands = "MODEL",
    .summary = "Shows a model in ONNX's text syntax, without the contents of large tensors.",
    .examples = "  graft print model.onnx | less\n"
                "  graft print --full small.onnx > small.onnxtxt\n",
    .least = 1,
    .most = 1,
    .flags = flags,
    .run = run,
};
