/* graft print: a model as text. */
#include "cli/cli.h"

static const struct usage usage = {
    .operands = "MODEL",
    .summary = "Shows a model in ONNX's text syntax, without the contents of large tensors.",
    .examples = "  graft print model.onnx | less\n"
                "  graft print --full small.onnx > small.onnxtxt\n",
    .least = 1,
    .most = 1,
};

int command_print(char **arguments)
{
    gboolean full = false;
    const GOptionEntry flags[] = {
        {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Show every tensor whole, so that the text can be read back", NULL},
        {0},
    };
    struct setup setup = {0};
    graft_error *error = NULL;
    if (setup_parse(&setup, &usage, flags, arguments, &error) && setup_host(&setup, &error)) {
        g_autoptr(graft_model) model = graft_model_load(setup.host, setup.operands[0], NULL, &error);
        if (model)
            print_model(stdout, model, full, &error);
    }
    setup_clear(&setup);
    return finish_with(error);
}
