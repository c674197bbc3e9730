/* The flags that `graft compare` and `graft run --compare` share. */
#include "cli/cli.h"

#include <math.h>

void compare_flags_add(GOptionContext *context, struct compare_flags *flags)
{
    struct sample_settings *samples = &flags->settings.samples;
    const GOptionArg text = G_OPTION_ARG_FILENAME, list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        {"data", 0, 0, text, &samples->data, "Sample inputs: an .npz file, or a folder with one for each sample",
         "PATH"},
        {"input", 0, 0, list, &samples->files, "Compare on this .npy, .npz or .pb file; an .npz needs no NAME",
         "NAME=FILE"},
        {"shape", 0, 0, list, &samples->shapes, "The shape of a random input", "NAME=1,3,224,224"},
        {"dim", 0, 0, list, &samples->dims, "The size of a named axis in random inputs", "NAME=SIZE"},
        {"trust-dim-names", 0, 0, G_OPTION_ARG_NONE, &flags->settings.trusts_dim_names,
         "Take input axes of one name to have one size", NULL},
        {"range", 0, 0, list, &samples->ranges, "The values of a random input", "NAME=LOW,HIGH"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &samples->seed, "Draw other random inputs (default: 0)", "N"},
        {"atol", 0, 0, text, &flags->atol, "Absolute tolerance (default: 1e-4 of a result's mean size)", "X"},
        {"rtol", 0, 0, text, &flags->rtol, "Relative tolerance (default: 1e-3)", "X"},
        {"inner", 0, 0, G_OPTION_ARG_NONE, &flags->settings.inner, "Compare all tensors that both models name", NULL},
        {"runtime", 0, 0, text, &flags->settings.runtime_name,
         "Run models on onnxruntime, openvino, reference, or a plugin's own", "NAME"},
        {"time", 0, 0, G_OPTION_ARG_NONE, &flags->settings.measures_time, "Also time the inference of both models",
         NULL},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

const char *compare_flags_first_given(const struct compare_flags *flags)
{
    const struct sample_settings *samples = &flags->settings.samples;
    const struct {
        const char *name;
        bool is_given;
    } all[] = {
        {"input", samples->files},
        {"shape", samples->shapes},
        {"dim", samples->dims},
        {"range", samples->ranges},
        {"runtime", flags->settings.runtime_name && !samples->data},
        {"atol", flags->atol},
        {"rtol", flags->rtol},
        {"seed", samples->seed},
        {"inner", flags->settings.inner},
        {"time", flags->settings.measures_time},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].is_given)
            return all[i].name;
    return NULL;
}

static bool parse_tolerance(const char *flag, const char *text, double *tolerance, graft_error **error)
{
    *tolerance = NAN;
    if (!text)
        return true;
    char *end;
    *tolerance = g_ascii_strtod(text, &end);
    if (!*text || *end || *tolerance < 0 || !isfinite(*tolerance))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s takes a number from 0 up, such as 1e-4, not '%s'", flag,
                               text);
    return true;
}

bool compare_flags_finish(struct compare_flags *flags, const graft_host *host, graft_error **error)
{
    struct compare_settings *settings = &flags->settings;
    if (!parse_tolerance("--atol", flags->atol, &settings->tolerance.atol, error) ||
        !parse_tolerance("--rtol", flags->rtol, &settings->tolerance.rtol, error))
        return false;
    return !settings->runtime_name || graft_host_runtime(host, settings->runtime_name, NULL, error);
}
