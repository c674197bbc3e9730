#include "core/loader/loader.h"
#include "core/base/config.h"
#include "core/base/nearest.h"
#include "core/ir/op/table.h"
#include "core/loader/descriptor.h"
#include "core/loader/library.h"
#include "core/loader/provided.h"
#include "core/loader/search.h"

#include <string.h>

/* A name, and the file that holds it. The registration is empty until that file is loaded. */
struct entry {
    struct plugin_file *file;
    struct registration registration;
};

struct loader {
    const graft_host *host;
    config_reader *read_config;
    struct arena arena;
    struct search search;
    GHashTable *passes, *formats, *providers; /* of struct entry, by name, name and key */
    struct op_table *ops;
    GArray *provided;
    GPtrArray *eager; /* the files that were loaded at once */

    GMutex lock;               /* for all that changes after loader_load: what follows, `passes` and the arena */
    GPtrArray *lazy;           /* the entries of the passes in the listed passes/ that are not hidden */
    bool lists_all;            /* the installed passes/ too */
    GPtrArray *lazy_loaded;    /* the files of those that could be loaded, once all have been tried; else NULL */
    GPtrArray *lowering_files; /* those in lowerings/ that could be loaded, once all have been tried; else NULL */
    GHashTable *lowerings;     /* of struct entry, by name */
};

struct loader *loader_new(const graft_host *host, config_reader *read_config)
{
    struct loader *loader = g_new(struct loader, 1);
    *loader = (struct loader){
        .host = host,
        .read_config = read_config,
        .passes = g_hash_table_new(g_str_hash, g_str_equal),
        .formats = g_hash_table_new(g_str_hash, g_str_equal),
        .providers = g_hash_table_new(g_str_hash, g_str_equal),
        .lowerings = g_hash_table_new(g_str_hash, g_str_equal),
        .ops = op_table_new(),
        .provided = provided_new(),
        .eager = g_ptr_array_new(),
        .lazy = g_ptr_array_new(),
    };
    search_init(&loader->search, &loader->arena);
    g_mutex_init(&loader->lock);
    return loader;
}

void loader_free(struct loader *loader)
{
    g_clear_pointer(&loader->lazy_loaded, g_ptr_array_unref);
    g_clear_pointer(&loader->lowering_files, g_ptr_array_unref);
    g_hash_table_unref(loader->lowerings);
    g_mutex_clear(&loader->lock);
    g_ptr_array_unref(loader->lazy);
    g_ptr_array_unref(loader->eager);
    g_array_unref(loader->provided);
    op_table_free(loader->ops);
    g_hash_table_unref(loader->providers);
    g_hash_table_unref(loader->formats);
    g_hash_table_unref(loader->passes);
    search_clear(&loader->search);
    arena_clear(&loader->arena);
    g_free(loader);
}

/* Loading files */

static bool defines_only(const graft_plugin *plugin, const char *pass)
{
    return plugin->passes[0] && g_str_equal(plugin->passes[0]->name, pass) && !plugin->passes[1] &&
           !plugin->opsets[0] && !plugin->formats[0] && !plugin->providers[0] && !plugin->runtimes[0];
}

static graft_plugin *open_library(struct loader *loader, const struct plugin_file *file, graft_error **error)
{
    const graft_plugin *given = library_open(file->path, error);
    return given ? copy_plugin(&loader->arena, given, error) : NULL;
}

static graft_plugin *read_provided(struct loader *loader, const graft_provider *provider,
                                   const struct plugin_file *file, graft_error **error)
{
    g_autofree char *name = g_strndup(file->name, strlen(file->name) - strlen(provider->suffix));
    const graft_config *config = provider->claims ? config_literal(&loader->arena, file->path, file->path)
                                                  : loader->read_config(&loader->arena, file->path, error);
    return config ? provided_add(loader->host, loader->provided, &loader->arena, provider, config, name, error) : NULL;
}

/* Sets the file's plugin or its failure. */
static void load_file(struct loader *loader, struct plugin_file *file)
{
    graft_error *error = NULL;
    graft_plugin *plugin =
        file->provider ? read_provided(loader, file->provider, file, &error) : open_library(loader, file, &error);
    if (plugin && file->pass && !defines_only(plugin, file->pass))
        graft_error_set(&error, GRAFT_BAD_USAGE, "in this folder it must define the pass '%s' and nothing else",
                        file->pass);
    if (error)
        file->failure = arena_printf(&loader->arena, "%s: not loaded: %s", file->path, graft_error_message(error));
    else
        file->plugin = plugin;
    graft_error_free(error);
}

/* Whether the entry has its registration, which this loads if it must. Hold the lock. */
static bool load_entry(struct loader *loader, struct entry *entry)
{
    struct plugin_file *file = entry->file;
    if (file->plugin || file->failure)
        return !file->failure;
    load_file(loader, file);
    if (file->plugin)
        entry->registration = (struct registration){file->plugin->passes[0], file->plugin, file->path};
    return !file->failure;
}

static void load_provided(struct loader *loader, const graft_provider *provider, struct plugin_file *file)
{
    if (file->plugin || file->provider || !graft_has_suffix(file->name, provider->suffix))
        return;
    if (provider->claims && !provider->claims(file->path))
        return;
    file->provider = provider;
    if (file->pass || !search_take(&loader->search, file))
        return;
    graft_error *error = NULL;
    file->plugin = read_provided(loader, provider, file, &error);
    if (!file->plugin)
        search_warn(&loader->search, "%s (the file is not loaded)", graft_error_message(error));
    graft_error_free(error);
}

static void load_files_of_providers(struct loader *loader, const graft_plugin *plugin, const GPtrArray *files)
{
    for (const graft_provider *const *provider = plugin->providers; *provider; provider++)
        for (guint i = 0; (*provider)->suffix && i < files->len; i++)
            load_provided(loader, *provider, files->pdata[i]);
}

/* Giving out names */

/* The first file to claim a name holds it. A later one gets a warning, and NULL. */
static struct entry *claim(struct loader *loader, GHashTable *table, const char *noun, const char *name,
                           struct plugin_file *file, const void *descriptor)
{
    const struct entry *holder = g_hash_table_lookup(table, name);
    if (holder) {
        search_warn(&loader->search, "%s: its %s '%s' is hidden by the one in %s", file->path, noun, name,
                    holder->file->path);
        return NULL;
    }
    struct entry *entry = ARENA_NEW(&loader->arena, struct entry, 1);
    *entry = (struct entry){file, {descriptor, file->plugin, file->path}};
    g_hash_table_insert(table, (char *)name, entry);
    return entry;
}

/* A second copy of an operator set would hide hundreds, so only the first is named. */
static void register_ops(struct loader *loader, const struct plugin_file *file)
{
    bool warned = false;
    for (const graft_opset *const *opset = file->plugin->opsets; *opset; opset++) {
        for (const graft_op *const *op = (*opset)->ops; *op; op++) {
            const char *holder = op_table_add(loader->ops, file->plugin->name, (*opset)->domain, (*opset)->newest, *op);
            if (holder && !warned)
                search_warn(&loader->search, "%s: its op '%s' is hidden by the one in the plugin '%s'", file->path,
                            (*op)->type, holder);
            warned |= holder != NULL;
        }
    }
}

/* Leaves in the plugin's list only what is not hidden. Any other pass hides one in lowerings/. */
static void register_passes(struct loader *loader, GHashTable *table, struct plugin_file *file)
{
    const graft_pass **shown = (const graft_pass **)file->plugin->passes;
    for (const graft_pass *const *pass = file->plugin->passes; *pass; pass++) {
        GHashTable *holders = g_hash_table_contains(loader->passes, (*pass)->name) ? loader->passes : table;
        if (claim(loader, holders, "pass", (*pass)->name, file, *pass))
            *shown++ = *pass;
    }
    *shown = NULL;
}

/* Likewise for all that it defines. */
static void register_plugin(struct loader *loader, struct plugin_file *file)
{
    const graft_plugin *plugin = file->plugin;
    register_passes(loader, loader->passes, file);

    const graft_format **shown_format = (const graft_format **)plugin->formats;
    for (const graft_format *const *format = plugin->formats; *format; format++)
        if (claim(loader, loader->formats, "format", (*format)->name, file, *format))
            *shown_format++ = *format;
    *shown_format = NULL;

    for (const graft_provider *const *provider = plugin->providers; *provider; provider++)
        if ((*provider)->key)
            claim(loader, loader->providers, "key", (*provider)->key, file, *provider);
    g_ptr_array_add(loader->eager, file);
}

/* NULL if the file holds no pass, or a hidden one. */
static struct entry *claim_lazy_pass(struct loader *loader, struct plugin_file *file)
{
    if (!file->provider && !g_str_has_suffix(file->name, ".so"))
        return NULL;
    struct entry *found = g_hash_table_lookup(loader->passes, file->pass);
    if (found && g_str_equal(found->file->path, file->path))
        return found;
    return claim(loader, loader->passes, "pass", file->pass, file, NULL);
}

static void register_lazy_pass(struct loader *loader, struct plugin_file *file, bool loads_now)
{
    struct entry *entry = claim_lazy_pass(loader, file);
    if (!entry)
        return;
    g_ptr_array_add(loader->lazy, entry);
    if (loads_now && !load_entry(loader, entry))
        search_warn(&loader->search, "%s", file->failure);
}

static void offer_to_providers(struct loader *loader, const GPtrArray *files)
{
    for (guint i = 0; i < loader->eager->len; i++)
        load_files_of_providers(loader, ((struct plugin_file *)loader->eager->pdata[i])->plugin, files);
}

/* Hold the lock. */
static void list_installed_passes(struct loader *loader, bool loads_now)
{
    if (loader->lists_all)
        return;
    loader->lists_all = true;
    g_autoptr(GPtrArray) files = search_unlisted(&loader->search);
    offer_to_providers(loader, files);
    for (guint i = 0; i < files->len; i++)
        register_lazy_pass(loader, files->pdata[i], loads_now);
}

/* Looks for the files that would hold this pass, in place of listing them all. Hold the lock. */
static void seek_installed_pass(struct loader *loader, const char *name)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < loader->eager->len; i++) {
        const graft_plugin *plugin = ((struct plugin_file *)loader->eager->pdata[i])->plugin;
        for (const graft_provider *const *provider = plugin->providers; *provider; provider++)
            if ((*provider)->suffix)
                search_unlisted_pass(&loader->search, name, (*provider)->suffix, files);
    }
    search_unlisted_pass(&loader->search, name, ".so", files);
    offer_to_providers(loader, files);
    for (guint i = 0; i < files->len; i++)
        claim_lazy_pass(loader, files->pdata[i]);
}

/* Warns of the installed passes that the others hide. */
static void seek_hidden_passes(struct loader *loader)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(loader->passes), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next)
        seek_installed_pass(loader, name->data);
}

/* Hold the lock. */
static void load_lowerings(struct loader *loader)
{
    if (loader->lowering_files)
        return;
    loader->lowering_files = g_ptr_array_new();
    g_autoptr(GPtrArray) files = search_subfolders(&loader->search, "lowerings");
    offer_to_providers(loader, files);
    list_installed_passes(loader, false);
    for (guint i = 0; i < files->len; i++) {
        struct plugin_file *file = files->pdata[i];
        if (!file->plugin)
            continue;
        register_passes(loader, loader->lowerings, file);
        g_ptr_array_add(loader->lowering_files, file);
    }
}

bool loader_add(struct loader *loader, const graft_plugin *plugin, const char *path, graft_error **error)
{
    struct plugin_file *file = ARENA_NEW(&loader->arena, struct plugin_file, 1);
    *file = (struct plugin_file){
        .path = arena_text(&loader->arena, path), .name = "", .plugin = copy_plugin(&loader->arena, plugin, error)};
    if (!file->plugin)
        return false;
    register_ops(loader, file);
    g_ptr_array_add(loader->search.files, file);
    return true;
}

/* A provider may lie later on the path than the files that it reads, so names are given out only once all is loaded. */
bool loader_load(struct loader *loader, const GPtrArray *folders, bool loads_all, graft_error **error)
{
    if (!search_run(&loader->search, folders, error))
        return false;
    struct plugin_file **files = (struct plugin_file **)loader->search.files->pdata;
    guint count = loader->search.files->len;
    for (guint i = 0; i < count; i++) {
        if (files[i]->pass || files[i]->is_runtime)
            continue;
        if (!g_str_has_suffix(files[i]->name, ".so") || !search_take(&loader->search, files[i]))
            continue;
        load_file(loader, files[i]);
        if (files[i]->plugin)
            register_ops(loader, files[i]);
        else
            search_warn(&loader->search, "%s", files[i]->failure);
    }
    for (guint i = 0; i < count; i++)
        if (files[i]->plugin)
            load_files_of_providers(loader, files[i]->plugin, loader->search.files);
    for (guint i = 0; i < count; i++) {
        if (files[i]->pass)
            register_lazy_pass(loader, files[i], loads_all);
        else if (files[i]->plugin)
            register_plugin(loader, files[i]);
    }
    if (loads_all) {
        list_installed_passes(loader, true);
        load_lowerings(loader);
    } else {
        seek_hidden_passes(loader);
    }
    return true;
}

/* Looking up */

const char *loader_warning(const struct loader *loader, int index)
{
    const GPtrArray *warnings = loader->search.warnings;
    return (guint)index < warnings->len ? warnings->pdata[index] : NULL;
}

static const graft_plugin *plugin_at(const GPtrArray *files, guint index, const char **path)
{
    if (index >= files->len)
        return NULL;
    const struct plugin_file *file = files->pdata[index];
    if (path)
        *path = file->path;
    return file->plugin;
}

const graft_plugin *loader_eager_plugin(const struct loader *loader, int index)
{
    return plugin_at(loader->eager, (guint)index, NULL);
}

/* Hold the lock. */
static void load_runtimes(struct loader *loader)
{
    for (guint i = 0; i < loader->search.files->len; i++) {
        struct plugin_file *file = loader->search.files->pdata[i];
        if (!file->is_runtime || !g_str_has_suffix(file->name, ".so"))
            continue;
        load_file(loader, file);
        if (file->plugin)
            g_ptr_array_add(loader->lazy_loaded, file);
    }
}

const graft_plugin *loader_plugin(struct loader *loader, int index, const char **path)
{
    if (index < (int)loader->eager->len)
        return plugin_at(loader->eager, (guint)index, path);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&loader->lock);
    if (!loader->lazy_loaded) {
        loader->lazy_loaded = g_ptr_array_new();
        load_runtimes(loader);
        list_installed_passes(loader, false);
        for (guint i = 0; i < loader->lazy->len; i++) {
            struct entry *entry = loader->lazy->pdata[i];
            if (load_entry(loader, entry))
                g_ptr_array_add(loader->lazy_loaded, entry->file);
        }
        load_lowerings(loader);
        g_ptr_array_extend(loader->lazy_loaded, loader->lowering_files, NULL, NULL);
    }
    return plugin_at(loader->lazy_loaded, (guint)index - loader->eager->len, path);
}

const char *loader_file(const struct loader *loader, int index)
{
    const GPtrArray *files = loader->search.files;
    return (guint)index < files->len ? ((struct plugin_file *)files->pdata[index])->path : NULL;
}

struct op_table *loader_ops(const struct loader *loader)
{
    return loader->ops;
}

const struct registration *loader_find_pass(struct loader *loader, const char *name)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&loader->lock);
    if (!g_hash_table_contains(loader->passes, name))
        seek_installed_pass(loader, name);
    if (!g_hash_table_contains(loader->passes, name))
        list_installed_passes(loader, false);
    struct entry *entry = g_hash_table_lookup(loader->passes, name);
    return entry && load_entry(loader, entry) ? &entry->registration : NULL;
}

const struct registration *loader_find_lowering(struct loader *loader, const char *name)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&loader->lock);
    load_lowerings(loader);
    const struct entry *entry = g_hash_table_lookup(loader->lowerings, name);
    return entry ? &entry->registration : NULL;
}

bool loader_fail_unknown_pass(struct loader *loader, struct nearest *nearest, const graft_config *place,
                              graft_error **error)
{
    const struct entry *broken = g_hash_table_lookup(loader->passes, nearest->typed);
    if (broken)
        return graft_config_fail(place, 0, error, "%s", broken->file->failure);
    const graft_plugin *plugin;
    for (int i = 0; (plugin = loader_plugin(loader, i, NULL)); i++)
        for (const graft_pass *const *pass = plugin->passes; *pass; pass++)
            nearest_offer(nearest, (*pass)->name);
    if (nearest->best)
        return graft_config_fail(place, 0, error, "unknown pass '%s'%s", nearest->typed, nearest_hint(nearest));
    g_autofree char *folders = g_strjoinv(", ", (char **)loader->search.folders->pdata);
    return graft_config_fail(place, 0, error, "unknown pass '%s': no plugin in %s defines it", nearest->typed, folders);
}

const struct registration *loader_find_provider(const struct loader *loader, const char *key)
{
    const struct entry *entry = g_hash_table_lookup(loader->providers, key);
    return entry ? &entry->registration : NULL;
}
