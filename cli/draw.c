/* graft draw: a picture of a model, or of how it differs from another. */
#include "tools/draw/draw.h"
#include "cli/cli.h"

static struct draw_settings settings = {.radius = 2};

static const GOptionEntry flags[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &settings.output, "Write the drawing here", "FILE"},
    {"overview", 0, 0, G_OPTION_ARG_NONE, &settings.overview, "Fit one screen: show blocks, or kinds of change", NULL},
    {"full", 0, 0, G_OPTION_ARG_NONE, &settings.full, "Show each node, even of a large model", NULL},
    {"against", 0, 0, G_OPTION_ARG_FILENAME, &settings.against, "Colour what differs from this earlier model", "MODEL"},
    {"around", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.around, "Show only what is near this node or value",
     "NAME"},
    {"changes", 0, 0, G_OPTION_ARG_NONE, &settings.changes, "Show only what is near a change", NULL},
    {"radius", 0, 0, G_OPTION_ARG_INT, &settings.radius, "How many arrows away is near (default: 2)", "N"},
    {0},
};

static bool check_flags(graft_error **error)
{
    if (settings.changes && !settings.against)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--changes goes with --against");
    if (settings.overview && (settings.full || settings.around))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--overview does not go with --%s",
                               settings.full ? "full" : "around");
    if (settings.radius < 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--radius takes a number from 0 up");
    return check_drawing_path(settings.output, error);
}

static void run(struct setup *setup, graft_error **error)
{
    if (check_flags(error) && setup_host(setup, error))
        draw_file(setup->host, setup->operands[0], &settings, error);
}

const struct command command_draw = {
    .name = "draw",
    .brief = "Draw a model, or its changes, for Graphviz",
    .operands = "MODEL",
    .summary = "Draws a model: as DOT on stdout or in a .dot file, or through Graphviz as .svg, .png or .pdf.\n"
               "In those three a large model is drawn as an overview.",
    .examples = "  graft draw model.onnx -o model.svg\n"
                "  graft draw model.onnx --overview -o blocks.png\n"
                "  graft draw model.onnx --around /layer1/Conv --radius 3 -o part.svg\n"
                "  graft draw small.onnx --against model.onnx --changes -o changes.svg\n",
    .least = 1,
    .most = 1,
    .flags = flags,
    .run = run,
};
