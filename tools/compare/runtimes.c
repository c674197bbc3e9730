#include "tools/compare/runtimes.h"

#include <glib.h>
#include <graft/eval.h>

static const char *start_reference(graft_error **error)
{
    (void)error;
    return graft_version();
}

const graft_runtime reference_runtime = {.name = "reference", .start = start_reference, .evaluate = graft_evaluate};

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

const graft_runtime *find_runtime(const graft_host *host, const char *name, graft_error **error)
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
