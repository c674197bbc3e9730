/* The flags that choose and adjust a pipeline. --inputs, --outputs and --input-shape are short forms of two passes. */
#include "cli/cli.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

static const char default_pipeline[] = "simplify";

void pipeline_flags_add(GOptionContext *context, struct pipeline_flags *flags)
{
    const GOptionEntry entries[] = {
        {"pipeline", 'p', 0, G_OPTION_ARG_FILENAME, &flags->name,
         "A shipped pipeline or a YAML file (default: simplify)", "NAME|FILE"},
        {"target", 0, 0, G_OPTION_ARG_FILENAME, &flags->target, "Fit the model to a runtime or a device", "NAME|FILE"},
        {"passes", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->passes, "Run just these passes", "A,B"},
        {"enable", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->enabled, "Add a pass to the pipeline", "PASS"},
        {"disable", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->disabled, "Leave a pass out", "PASS"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->assignments, "Set an option of a pass", "PASS.OPTION=VALUE"},
        {"param", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->parameters, "Set a parameter of the pipeline",
         "NAME=VALUE"},
        {"exact", 0, 0, G_OPTION_ARG_NONE, &flags->exact, "Leave out every pass that may change rounding", NULL},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->keep, "Never fold, fuse or remove this node or value",
         "NAME"},
        {"input-shape", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->input_shapes,
         "Give an input these sizes or axis names", "NAME:1,3,224,224"},
        {"inputs", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->inputs, "Cut the model so that it starts at this tensor",
         "NAME"},
        {"outputs", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->outputs, "Cut the model so that it ends at this tensor",
         "NAME"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

static bool prepend(graft_pipeline *pipeline, const char *pass, const json_t *options, const char *label,
                    graft_error **error)
{
    g_autofree char *text = json_line(options);
    return graft_pipeline_prepend(pipeline, pass, text, label, error);
}

static bool prepend_cuts(graft_pipeline *pipeline, const struct pipeline_flags *flags, graft_error **error)
{
    if (!flags->inputs && !flags->outputs)
        return true;
    json_auto_t *options = json_pack("{so so}", "inputs", json_texts((const char *const *)flags->inputs), "outputs",
                                     json_texts((const char *const *)flags->outputs));
    const char *label = flags->inputs ? "--inputs" : "--outputs";
    if (flags->inputs && flags->outputs)
        label = "--inputs and --outputs";
    return prepend(pipeline, "extract", options, label, error);
}

/* A tensor's name may hold colons, so the last one ends it. */
static bool add_shape(json_t *shapes, const char *flag, graft_error **error)
{
    const char *colon = strrchr(flag, ':');
    if (!colon || colon == flag)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--input-shape %s: write it as NAME:1,3,224,224", flag);
    g_autofree char *name = g_utf8_make_valid(flag, colon - flag);
    if (json_object_get(shapes, name))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--input-shape %s: '%s' has a shape already", flag, name);
    g_auto(GStrv) dims = g_strsplit(colon + 1, ",", -1);
    for (char **dim = dims; *dim; dim++)
        g_strstrip(*dim);
    json_object_set_new(shapes, name, json_texts((const char *const *)dims));
    return true;
}

static bool prepend_shapes(graft_pipeline *pipeline, const struct pipeline_flags *flags, graft_error **error)
{
    if (!flags->input_shapes)
        return true;
    json_auto_t *options = json_pack("{s{} sb}", "shapes", "skip-missing", flags->is_for_batch);
    for (char **flag = flags->input_shapes; *flag; flag++)
        if (!add_shape(json_object_get(options, "shapes"), *flag, error))
            return false;
    return prepend(pipeline, "input-shapes", options, "--input-shape", error);
}

/* A flag that names passes may be repeated, or take several with commas between them. */
static char **split_names(char **flags)
{
    g_autofree char *joined = flags ? g_strjoinv(",", flags) : g_strdup("");
    char **names = g_strsplit(joined, ",", -1);
    for (char **name = names; *name; name++)
        g_strstrip(*name);
    return names;
}

static void adjust(graft_pipeline *pipeline, const struct pipeline_flags *flags)
{
    g_auto(GStrv) enabled = split_names(flags->enabled);
    g_auto(GStrv) disabled = split_names(flags->disabled);
    for (char **name = enabled; *name; name++)
        graft_pipeline_enable(pipeline, *name, true);
    for (char **name = disabled; *name; name++)
        graft_pipeline_enable(pipeline, *name, false);
    for (char **assignment = flags->assignments; assignment && *assignment; assignment++)
        graft_pipeline_set(pipeline, *assignment);
    for (char **assignment = flags->parameters; assignment && *assignment; assignment++)
        graft_pipeline_parameter(pipeline, *assignment);
    if (flags->target)
        graft_pipeline_target(pipeline, flags->target);
    if (flags->exact)
        graft_pipeline_exact(pipeline);
    for (char **name = flags->keep; name && *name; name++)
        graft_pipeline_keep(pipeline, *name);
}

graft_pipeline *pipeline_flags_load(const struct pipeline_flags *flags, graft_error **error)
{
    if (flags->passes && flags->name) {
        graft_error_set(error, GRAFT_BAD_USAGE,
                        "-p and --passes each choose all that runs; to add to a pipeline, use --enable");
        return NULL;
    }
    const char *name = flags->name ? flags->name : default_pipeline;
    g_auto(GStrv) passes = split_names(flags->passes);
    g_autoptr(graft_pipeline) pipeline =
        flags->passes ? graft_pipeline_of_passes((const char *const *)passes) : graft_pipeline_load(name, error);
    if (!pipeline)
        return NULL;
    adjust(pipeline, flags);
    /* The cut comes first, so that its inputs can be given shapes. */
    if (!prepend_cuts(pipeline, flags, error) || !prepend_shapes(pipeline, flags, error))
        return NULL;
    return g_steal_pointer(&pipeline);
}
