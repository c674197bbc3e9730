#include "tools/check/case-text.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

#include <math.h>

enum { MOST_SHOWN = 48 };

static json_t *describe_tensor(const graft_value *value, const graft_tensor *tensor)
{
    g_autoptr(GString) text = g_string_new(NULL);
    graft_dtype dtype = graft_tensor_dtype(tensor);
    graft_ints shape = graft_tensor_shape(tensor);
    bool is_plain = graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR && dtype != GRAFT_STRING;
    g_string_printf(text, "%s = %s", graft_value_name(value), is_plain ? graft_dtype_name(dtype) : "");
    for (int axis = 0; axis < shape.count; axis++)
        g_string_append_printf(text, "%c%" G_GINT64_FORMAT "%s", axis ? ',' : '[', shape.items[axis],
                               axis + 1 < shape.count ? "" : "]");
    g_string_append(text, " {");
    int64_t shown = is_plain ? MIN(graft_tensor_count(tensor), MOST_SHOWN) : 0;
    for (int64_t i = 0; i < shown; i++) {
        double number = graft_tensor_float(tensor, i);
        g_string_append(text, i ? ", " : "");
        if (graft_dtype_is_float(dtype))
            g_string_append_printf(text, "%.*g", dtype == GRAFT_FLOAT64 ? 17 : 9, isnan(number) ? NAN : number);
        else
            g_string_append_printf(text, dtype == GRAFT_UINT64 ? "%" G_GUINT64_FORMAT : "%" G_GINT64_FORMAT,
                                   graft_tensor_int(tensor, i));
    }
    g_string_append(text, shown < graft_tensor_count(tensor) ? " ...}" : "}");
    return json_text(text->str);
}

static json_t *describe_tensors(const struct trial *trial, const graft_value *(*value)(const graft_graph *, int),
                                const graft_tensor *(*tensor)(const graft_finding *, int))
{
    json_t *lines = json_array();
    for (int i = 0; trial->finding && tensor(trial->finding, i); i++)
        json_array_append_new(lines,
                              describe_tensor(value(graft_model_graph(trial->before), i), tensor(trial->finding, i)));
    return lines;
}

json_t *describe_values(const struct trial *trial)
{
    return json_pack("{so so so}", "inputs", describe_tensors(trial, graft_graph_input, graft_finding_input), "before",
                     describe_tensors(trial, graft_graph_output, graft_finding_before), "after",
                     describe_tensors(trial, graft_graph_output, graft_finding_after));
}

/* A line break in a name or a message would end the line early. */
static void append_line(GString *text, const char *start, const char *rest)
{
    g_autofree char *escaped = escape_text(rest);
    g_string_append_printf(text, "%s%s\n", start, escaped);
}

static void append_lines(GString *text, const char *start, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        append_line(text, start, json_string_value(json_array_get(lines, i)));
}

char *case_text(const struct candidate *candidate, const struct instance *instance, const char *title,
                const json_t *selection, const json_t *comments)
{
    GString *text = g_string_new(NULL);
    append_line(text, "=== ", title);
    append_lines(text, "# ", comments);
    append_lines(text, "", selection);
    for (char **set = g_array_index(candidate->variants, struct variant, instance->variant).sets; *set; set++)
        append_line(text, "set: ", *set);
    g_string_append(text, instance->trusts_dim_names ? "" : "trust-dim-names: false\n");
    g_autoptr(graft_model) model = instance_model(candidate->host, instance, AS_DECLARED);
    g_autofree char *graph = model ? model_text(model, NULL) : NULL;
    g_string_append_printf(text, "%s--- unchanged\n", graph ? graph : "# The text syntax cannot say this graph.\n");
    return g_string_free(text, false);
}
