#include "core/host/host.h"
#include "core/base/nearest.h"
#include "core/host/io/input-set.h"
#include "core/host/pipeline/pipeline.h"
#include "core/host/yaml.h"

#include <graft/output.h>
#include <string.h>

graft_host *graft_host_new(const char *const *folders, const graft_pipeline *pipeline, graft_error **error)
{
    return graft_host_new_with(NULL, NULL, folders, pipeline, error);
}

graft_host *graft_host_new_with(const graft_plugin *own, const char *path, const char *const *folders,
                                const graft_pipeline *pipeline, graft_error **error)
{
    graft_host *host = g_new(graft_host, 1);
    *host = (graft_host){.loader = loader_new(host, config_read), .inputs = input_set_new()};
    struct arena arena = {0};
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (; folders && *folders; folders++)
        g_ptr_array_add(all, (void *)config_literal(&arena, "--plugin-path", *folders));
    if (pipeline)
        g_ptr_array_extend(all, pipeline->folders, NULL, NULL);
    for (guint i = 0; pipeline && i < pipeline->files->len; i++)
        graft_host_add_input(host, pipeline->files->pdata[i], NULL);
    if (pipeline && pipeline->target)
        graft_host_add_input(host, pipeline_path_beside(&arena, pipeline->target, pipeline->target->text), NULL);
    bool has_own = !own || loader_add(host->loader, own, path, error);
    /* Any pass may be a lowering. */
    if (!has_own || !loader_load(host->loader, all, !pipeline || pipeline->target, error))
        g_clear_pointer(&host, graft_host_free);
    arena_clear(&arena);
    return host;
}

void graft_host_free(graft_host *host)
{
    if (!host)
        return;
    input_set_free(host->inputs);
    loader_free(host->loader);
    g_free(host);
}

void graft_host_add_input(graft_host *host, const char *path, const char *model)
{
    input_set_add(host->inputs, path, model);
}

const char *graft_host_warning(const graft_host *host, int index)
{
    return loader_warning(host->loader, index);
}

const graft_plugin *graft_host_plugin(const graft_host *host, int index, const char **path)
{
    return loader_plugin(host->loader, index, path);
}

const graft_pass *graft_host_pass(const graft_host *host, const char *name, graft_error **error)
{
    const struct registration *registration = loader_find_pass(host->loader, name);
    if (!registration)
        registration = loader_find_lowering(host->loader, name);
    if (!registration)
        loader_fail_unknown_pass(host->loader, &(struct nearest){.typed = name}, NULL, error);
    return registration ? registration->descriptor : NULL;
}

const graft_format *host_find_format(const graft_host *host, const char *name, const char *path, graft_error **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    g_autofree char *stem = g_strdup(path ? path : "");
    if (graft_has_suffix(stem, GRAFT_REJECTED_SUFFIX))
        stem[strlen(stem) - strlen(GRAFT_REJECTED_SUFFIX)] = '\0';
    const graft_plugin *plugin;
    for (int i = 0; (plugin = loader_eager_plugin(host->loader, i)); i++) {
        for (const graft_format *const *format = plugin->formats; *format; format++) {
            if (name && g_str_equal(name, (*format)->name))
                return *format;
            if (name)
                g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*format)->name);
            for (const char *const *suffix = (*format)->suffixes; !name && *suffix; suffix++) {
                if (graft_has_suffix(stem, *suffix))
                    return *format;
                g_string_append_printf(known, "%s%s", known->len ? ", " : "", *suffix);
            }
        }
    }
    const char *choices = known->len ? known->str : "none";
    if (name)
        graft_error_set(error, GRAFT_BAD_USAGE, "unknown format '%s'; the plugins define %s", name, choices);
    else
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: unknown file suffix; the plugins know %s",
                        path ? path : "the model", choices);
    return NULL;
}
