/* The flags of a comparison, and the runtime that they choose. */
#include "tools/compare/compare.h"

#include <graft/eval.h>
#include <math.h>

static const char *start_reference(graft_error **error)
{
    (void)error;
    return graft_version();
}

const graft_runtime reference_runtime = {.name = "reference", .start = start_reference, .evaluate = graft_evaluate};

GOptionEntry *compare_flags(const GOptionEntry *own, struct compare_settings *s)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME, list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry shared[] = {
        {"input", 0, 0, list, &s->inputs, "Compare on this .npy, .npz or .pb file; an .npz needs no NAME", "NAME=FILE"},
        {"shape", 0, 0, list, &s->shapes, "The shape of a random input", "NAME=1,3,224,224"},
        {"dim", 0, 0, list, &s->dims, "The size of a named axis in random inputs", "NAME=SIZE"},
        {"trust-dim-names", 0, 0, G_OPTION_ARG_NONE, &s->trusts_dim_names,
         "Take input axes of one name to have one size", NULL},
        {"range", 0, 0, list, &s->ranges, "The values of a random input", "NAME=LOW,HIGH"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &s->seed, "Draw other random inputs (default: 0)", "N"},
        {"atol", 0, 0, text, &s->atol_text, "Absolute tolerance (default: 1e-4 of a result's mean size)", "X"},
        {"rtol", 0, 0, text, &s->rtol_text, "Relative tolerance (default: 1e-3)", "X"},
        {"inner", 0, 0, G_OPTION_ARG_NONE, &s->inner, "Compare all tensors that both models name", NULL},
        {"runtime", 0, 0, text, &s->runtime_name, "Compare on onnxruntime, reference, or a plugin's own", "NAME"},
        {0},
    };
    GArray *flags = g_array_new(false, false, sizeof *own);
    for (; own->long_name; own++)
        g_array_append_vals(flags, own, 1);
    return (GOptionEntry *)g_array_free(g_array_append_vals(flags, shared, G_N_ELEMENTS(shared)), false);
}

json_t *compare_settings_json(const struct compare_settings *s)
{
    json_t *given = json_object();
    const char *keys[] = {"input", "shape", "dim", "range", "runtime", "atol", "rtol"};
    char **lists[] = {s->inputs, s->shapes, s->dims, s->ranges};
    const char *texts[] = {s->runtime_name, s->atol_text, s->rtol_text};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autofree char *joined = lists[i] ? g_strjoinv("\n", lists[i]) : NULL;
        if (joined)
            json_object_set_new(given, keys[i], json_text(joined));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i])
            json_object_set_new(given, keys[G_N_ELEMENTS(lists) + i], json_text(texts[i]));
    if (s->seed)
        json_object_set_new(given, "seed", json_integer(s->seed));
    if (s->inner)
        json_object_set_new(given, "inner", json_true());
    return given;
}

void compare_settings_clear(struct compare_settings *s)
{
    g_strfreev(s->inputs);
    g_strfreev(s->shapes);
    g_strfreev(s->dims);
    g_strfreev(s->ranges);
    g_free(s->runtime_name);
    g_free(s->atol_text);
    g_free(s->rtol_text);
}

/* In the order of preference. */
static GPtrArray *list_runtimes(const graft_host *host)
{
    GPtrArray *runtimes = g_ptr_array_new();
    const graft_plugin *plugin;
    for (int i = 0; (plugin = graft_host_plugin(host, i, NULL)); i++)
        for (const graft_runtime *const *runtime = plugin->runtimes; runtime && *runtime; runtime++)
            g_ptr_array_add(runtimes, (void *)*runtime);
    g_ptr_array_add(runtimes, (void *)&reference_runtime);
    return runtimes;
}

static const graft_runtime *find_runtime(const graft_host *host, const char *name, graft_error **error)
{
    g_autoptr(GPtrArray) runtimes = list_runtimes(host);
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < runtimes->len; i++) {
        const graft_runtime *runtime = runtimes->pdata[i];
        if (g_str_equal(runtime->name, name))
            return runtime;
        g_string_append_printf(known, "%s%s", i ? ", " : "", runtime->name);
    }
    graft_error_set(error, GRAFT_BAD_USAGE, "--runtime %s: this graft has only %s", name, known->str);
    return NULL;
}

static bool accepts(const graft_runtime *runtime, const graft_model *a, const graft_model *b)
{
    return !runtime->accepts || (runtime->accepts(a) && runtime->accepts(b));
}

const graft_runtime *choose_runtime(const graft_host *host, const char *name, const graft_model *a,
                                    const graft_model *b, graft_error **error)
{
    if (name) {
        const graft_runtime *runtime = find_runtime(host, name, error);
        if (!runtime || accepts(runtime, a, b))
            return runtime;
        graft_error_set(error, GRAFT_BAD_USAGE, "--runtime %s does not run this kind of model", name);
        return NULL;
    }
    g_autoptr(GPtrArray) runtimes = list_runtimes(host);
    guint first = 0;
    while (!accepts(runtimes->pdata[first], a, b))
        first++;
    return runtimes->pdata[first];
}

static bool parse_tolerance(const char *flag, const char *text, double *tolerance, graft_error **error)
{
    char *end;
    *tolerance = text ? g_ascii_strtod(text, &end) : NAN;
    return !text || (*text && !*end && *tolerance >= 0 && isfinite(*tolerance)) ||
           graft_error_set(error, GRAFT_BAD_USAGE, "%s takes a number from 0 up, such as 1e-4, not '%s'", flag, text);
}

bool compare_settings_finish(struct compare_settings *s, const graft_host *host, graft_error **error)
{
    return parse_tolerance("--atol", s->atol_text, &s->atol, error) &&
           parse_tolerance("--rtol", s->rtol_text, &s->rtol, error) &&
           (!s->runtime_name || find_runtime(host, s->runtime_name, error));
}
