/* The short forms of the passes `extract` and `input-shapes`. */
#include "cli/cli.h"

static bool prepend(const struct setup *setup, const char *pass, const json_t *options, const char *label,
                    graft_error **error)
{
    g_autofree char *text = json_line(options);
    return graft_pipeline_prepend(setup->pipeline, pass, text, label, error);
}

static json_t *list_of(char **texts)
{
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, json_text(*texts));
    return list;
}

static bool prepend_cuts(const struct setup *setup, graft_error **error)
{
    json_auto_t *options = json_pack("{so so}", "inputs", list_of(setup->inputs), "outputs", list_of(setup->outputs));
    const char *label = !setup->outputs ? "--inputs" : !setup->inputs ? "--outputs" : "--inputs and --outputs";
    return prepend(setup, "extract", options, label, error);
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
    json_object_set_new(shapes, name, list_of(dims));
    return true;
}

static bool prepend_shapes(const struct setup *setup, graft_error **error)
{
    json_auto_t *options = json_pack("{s{}}", "shapes");
    for (char **flag = setup->input_shapes; *flag; flag++)
        if (!add_shape(json_object_get(options, "shapes"), *flag, error))
            return false;
    return prepend(setup, "input-shapes", options, "--input-shape", error);
}

/* The cut comes first, so that its inputs can be given shapes. */
bool prepend_edits(const struct setup *setup, graft_error **error)
{
    return (!(setup->inputs || setup->outputs) || prepend_cuts(setup, error)) &&
           (!setup->input_shapes || prepend_shapes(setup, error));
}
