/* graft eval: runs a model on the reference kernels. */
#include "tools/eval/eval.h"
#include "cli/cli.h"

static struct eval_settings settings;

static const GOptionEntry flags[] = {
    {"input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.inputs,
     "An input's .npy, .npz or .pb file; an .npz needs no NAME", "NAME=FILE"},
    {"data", 0, 0, G_OPTION_ARG_FILENAME, &settings.data,
     "Sample inputs: an .npz file, or a folder with one for each sample", "PATH"},
    {"out-dir", 0, 0, G_OPTION_ARG_FILENAME, &settings.folder, "The folder for the results", "DIR"},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &settings.format, "npy, npz or pb; by default the first input's", "FORMAT"},
    {0},
};

static const char *default_format(void)
{
    const char *first = settings.inputs ? settings.inputs[0] : "";
    if (graft_has_suffix(first, ".pb"))
        return "pb";
    return settings.data || graft_has_suffix(first, ".npz") ? "npz" : "npy";
}

static bool check_flags(graft_error **error)
{
    if (!g_strv_contains(GRAFT_NAMES("npy", "npz", "pb"), settings.format))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--format %s: expected npy, npz or pb", settings.format);
    return settings.folder || graft_error_set(error, GRAFT_BAD_USAGE, "name a folder for the results with --out-dir");
}

static void run(struct setup *setup, graft_error **error)
{
    if (!settings.format)
        settings.format = default_format();
    if (check_flags(error) && setup_host(setup, error))
        eval_file(setup->host, setup->operands[0], &settings, error);
}

const struct command command_eval = {
    .name = "eval",
    .brief = "Run a model on the reference kernels",
    .operands = "MODEL",
    .summary = "Runs a model on graft's reference kernels, and writes output_0, output_1, ... to a folder.",
    .examples = "  graft eval model.onnx --input image=cat.npy --out-dir results\n"
                "  graft eval model.onnx --input feed.npz --out-dir results\n",
    .least = 1,
    .most = 1,
    .flags = flags,
    .run = run,
};
