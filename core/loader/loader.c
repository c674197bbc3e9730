/* Searching the plugin path, and looking up what the plugins offer. */
#include "core/loader/loader.h"
#include "core/base/config.h"
#include "core/base/nearest.h"
#include "core/host/io/input-set.h"
#include "core/ir/op/table.h"
#include "core/loader/descriptor.h"
#include "core/loader/library.h"
#include "core/loader/provided.h"
#include "core/loader/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <graft/output.h>
#include <sys/stat.h>

struct graft_host {
    struct arena arena;
    GPtrArray *folders;
    GPtrArray *files;   /* of struct file, in search order */
    GPtrArray *plugins; /* the files that loaded */
    GPtrArray *warnings;
    GHashTable *seen;                         /* files and folders, by device and inode */
    GHashTable *passes, *formats, *providers; /* of struct offer, by name, name and key */
    GArray *provided;
    struct shelf *shelf;
    struct op_table *ops;
    struct input_set *inputs;
};

struct file {
    const char *path;
    const char *name;
    graft_plugin *plugin;
};

static void warn(graft_host *host, const char *format, ...) GRAFT_PRINTF(2, 3);
static void warn(graft_host *host, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(host->warnings, arena_vprintf(&host->arena, format, arguments));
    va_end(arguments);
}

static bool is_new(graft_host *host, const struct stat *status)
{
    return g_hash_table_add(
        host->seen, arena_printf(&host->arena, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino));
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* On failure errno has the reason. */
static bool list_folder(graft_host *host, const char *folder)
{
    struct stat status;
    struct dirent **entries;
    if (stat(folder, &status) != 0)
        return false;
    if (S_ISDIR(status.st_mode) && !is_new(host, &status))
        return true;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        return false;
    g_ptr_array_add(host->folders, arena_text(&host->arena, folder));
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.') {
            struct file *file = ARENA_NEW(&host->arena, struct file, 1);
            const char *slash = g_str_has_suffix(folder, "/") ? "" : "/";
            file->path = arena_printf(&host->arena, "%s%s%s", folder, slash, entries[i]->d_name);
            file->name = strrchr(file->path, '/') + 1;
            g_ptr_array_add(host->files, file);
        }
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool list_folders(graft_host *host, const GPtrArray *folders, graft_error **error)
{
    for (guint i = 0; i < folders->len; i++) {
        const graft_config *folder = folders->pdata[i];
        if (!list_folder(host, folder->text))
            return graft_config_fail(folder, 0, error, "cannot search '%s': %s", folder->text, g_strerror(errno));
    }
    const char *variable = g_getenv("GRAFT_PLUGIN_PATH");
    g_auto(GStrv) listed = g_strsplit(variable ? variable : "", G_SEARCHPATH_SEPARATOR_S, -1);
    for (char **folder = listed; *folder; folder++)
        if (**folder && !list_folder(host, *folder))
            warn(host, "GRAFT_PLUGIN_PATH: cannot search '%s': %s", *folder, g_strerror(errno));
    g_autofree char *installed = library_installed_folder();
    if (!list_folder(host, installed))
        warn(host, "cannot search the installed plugins in '%s': %s", installed, g_strerror(errno));
    return true;
}

static bool is_worth_loading(graft_host *host, const struct file *file)
{
    struct stat status;
    if (stat(file->path, &status) == 0)
        return S_ISREG(status.st_mode) && is_new(host, &status);
    warn(host, "%s: not loaded: %s", file->path, g_strerror(errno));
    return false;
}

static void load_library(graft_host *host, struct file *file)
{
    if (!g_str_has_suffix(file->name, ".so") || !is_worth_loading(host, file))
        return;
    graft_error *error = NULL;
    const graft_plugin *given = library_open(file->path, &error);
    file->plugin = given ? copy_plugin(&host->arena, given, &error) : NULL;
    if (!file->plugin)
        warn(host, "%s: not loaded: %s", file->path, graft_error_message(error));
    graft_error_free(error);
}

static void load_provided(graft_host *host, const graft_provider *provider, struct file *file)
{
    if (file->plugin || !graft_has_suffix(file->name, provider->suffix) || !is_worth_loading(host, file))
        return;
    graft_error *error = NULL;
    g_autofree char *name = g_strndup(file->name, strlen(file->name) - strlen(provider->suffix));
    const graft_config *config = config_read(&host->arena, file->path, &error);
    file->plugin = config ? provided_add(host, host->provided, &host->arena, provider, config, name, &error) : NULL;
    if (!file->plugin)
        warn(host, "%s (the file is not loaded)", graft_error_message(error));
    graft_error_free(error);
}

static void load_files_of_providers(graft_host *host, const graft_plugin *plugin)
{
    for (const graft_provider *const *provider = plugin->providers; *provider; provider++)
        for (guint i = 0; (*provider)->suffix && i < host->files->len; i++)
            load_provided(host, *provider, host->files->pdata[i]);
}

static bool claim(graft_host *host, GHashTable *table, const char *noun, const char *name, struct offer offer)
{
    const struct offer *holder = g_hash_table_lookup(table, name);
    if (holder)
        warn(host, "%s: its %s '%s' is hidden by the one in %s", offer.path, noun, name, holder->path);
    else
        g_hash_table_insert(table, (char *)name, arena_copy(&host->arena, &offer, sizeof offer));
    return !holder;
}

/* A second copy of an operator set would hide hundreds, so only the first is named. */
static void register_ops(graft_host *host, const struct file *file)
{
    bool warned = false;
    for (const graft_opset *const *opset = file->plugin->opsets; *opset; opset++) {
        for (const graft_op *const *op = (*opset)->ops; *op; op++) {
            const char *holder = op_table_add(host->ops, file->plugin->name, (*opset)->domain, (*opset)->newest, *op);
            if (holder && !warned)
                warn(host, "%s: its op '%s' is hidden by the one in the plugin '%s'", file->path, (*op)->type, holder);
            warned |= holder != NULL;
        }
    }
}

static void register_plugin(graft_host *host, const struct file *file)
{
    const graft_plugin *plugin = file->plugin;
    const graft_pass **shown_pass = (const graft_pass **)plugin->passes;
    for (const graft_pass *const *pass = plugin->passes; *pass; pass++)
        if (claim(host, host->passes, "pass", (*pass)->name, (struct offer){*pass, plugin, file->path}))
            *shown_pass++ = *pass;
    *shown_pass = NULL;

    const graft_format **shown_format = (const graft_format **)plugin->formats;
    for (const graft_format *const *format = plugin->formats; *format; format++)
        if (claim(host, host->formats, "format", (*format)->name, (struct offer){*format, plugin, file->path}))
            *shown_format++ = *format;
    *shown_format = NULL;

    for (const graft_provider *const *provider = plugin->providers; *provider; provider++)
        if ((*provider)->key)
            claim(host, host->providers, "key", (*provider)->key, (struct offer){*provider, plugin, file->path});
}

/* A provider may lie later on the path than the files that it reads, so names are given out only once all is loaded. */
static void load_files(graft_host *host)
{
    struct file **files = (struct file **)host->files->pdata;
    for (guint i = 0; i < host->files->len; i++) {
        load_library(host, files[i]);
        if (files[i]->plugin)
            register_ops(host, files[i]);
    }
    for (guint i = 0; i < host->files->len; i++)
        if (files[i]->plugin)
            load_files_of_providers(host, files[i]->plugin);
    for (guint i = 0; i < host->files->len; i++) {
        if (files[i]->plugin) {
            register_plugin(host, files[i]);
            g_ptr_array_add(host->plugins, files[i]);
            graft_host_add_input(host, files[i]->path, NULL);
        }
    }
}

static void open_shelf(graft_host *host, bool load_all)
{
    g_autofree char *installed = library_installed_folder();
    g_autofree char *folder = g_build_filename(installed, "passes", NULL);
    struct stat status;
    host->shelf = shelf_new(stat(folder, &status) == 0 && is_new(host, &status) ? folder : NULL);
    struct shelved *item;
    for (int i = 0; (item = shelf_item(host->shelf, i)); i++) {
        const struct offer *holder = g_hash_table_lookup(host->passes, item->name);
        if (holder)
            warn(host, "%s: its pass '%s' is hidden by the one in %s", item->offer.path, item->name, holder->path);
        else if (load_all && !shelf_load(host->shelf, item))
            warn(host, "%s", item->failure);
    }
}

graft_host *host_new(const GPtrArray *folders, bool load_all, graft_error **error)
{
    graft_host *host = g_new(graft_host, 1);
    *host = (graft_host){
        .folders = g_ptr_array_new(),
        .files = g_ptr_array_new(),
        .plugins = g_ptr_array_new(),
        .warnings = g_ptr_array_new(),
        .seen = g_hash_table_new(g_str_hash, g_str_equal),
        .passes = g_hash_table_new(g_str_hash, g_str_equal),
        .formats = g_hash_table_new(g_str_hash, g_str_equal),
        .providers = g_hash_table_new(g_str_hash, g_str_equal),
        .provided = provided_new(),
        .ops = op_table_new(),
        .inputs = input_set_new(),
    };
    if (!list_folders(host, folders, error)) {
        graft_host_free(host);
        return NULL;
    }
    g_ptr_array_add(host->folders, NULL);
    load_files(host);
    open_shelf(host, load_all);
    return host;
}

void graft_host_free(graft_host *host)
{
    if (!host)
        return;
    g_clear_pointer(&host->shelf, shelf_free);
    op_table_free(host->ops);
    input_set_free(host->inputs);
    g_array_unref(host->provided);
    g_hash_table_unref(host->providers);
    g_hash_table_unref(host->formats);
    g_hash_table_unref(host->passes);
    g_hash_table_unref(host->seen);
    g_ptr_array_unref(host->warnings);
    g_ptr_array_unref(host->plugins);
    g_ptr_array_unref(host->files);
    g_ptr_array_unref(host->folders);
    arena_clear(&host->arena);
    g_free(host);
}

void graft_host_add_input(graft_host *host, const char *path, const char *model)
{
    input_set_add(host->inputs, path, model);
}

const struct input_set *host_inputs(const graft_host *host)
{
    return host->inputs;
}

const char *graft_host_warning(const graft_host *host, int index)
{
    return (guint)index < host->warnings->len ? host->warnings->pdata[index] : NULL;
}

const graft_plugin *host_searched_plugin(const graft_host *host, int index)
{
    return (guint)index < host->plugins->len ? ((const struct file *)host->plugins->pdata[index])->plugin : NULL;
}

const graft_plugin *graft_host_plugin(const graft_host *host, int index, const char **path)
{
    const char *ignored;
    path = path ? path : &ignored;
    if ((guint)index < host->plugins->len) {
        *path = ((const struct file *)host->plugins->pdata[index])->path;
        return host_searched_plugin(host, index);
    }
    struct shelved *item;
    for (int i = 0, at = (int)host->plugins->len; (item = shelf_item(host->shelf, i)); i++) {
        if (!g_hash_table_contains(host->passes, item->name) && shelf_load(host->shelf, item) && at++ == index) {
            *path = item->offer.path;
            return item->offer.plugin;
        }
    }
    return NULL;
}

struct op_table *host_ops(const graft_host *host)
{
    return host->ops;
}

const struct offer *host_find_pass(const graft_host *host, const char *name)
{
    const struct offer *offer = g_hash_table_lookup(host->passes, name);
    return offer ? offer : shelf_load(host->shelf, shelf_find(host->shelf, name));
}

const struct offer *host_find_provider(const graft_host *host, const char *key)
{
    return g_hash_table_lookup(host->providers, key);
}

bool host_fail_unknown_pass(const graft_host *host, struct nearest *nearest, const graft_config *place,
                            graft_error **error)
{
    const struct shelved *broken = shelf_find(host->shelf, nearest->typed);
    if (broken)
        return graft_config_fail(place, 0, error, "%s", broken->failure);
    const graft_plugin *plugin;
    for (int i = 0; (plugin = graft_host_plugin(host, i, NULL)); i++)
        for (const graft_pass *const *pass = plugin->passes; *pass; pass++)
            nearest_offer(nearest, (*pass)->name);
    if (nearest->best)
        return graft_config_fail(place, 0, error, "unknown pass '%s'%s", nearest->typed, nearest_hint(nearest));
    g_autofree char *folders = g_strjoinv(", ", (char **)host->folders->pdata);
    return graft_config_fail(place, 0, error, "unknown pass '%s': no plugin in %s defines it", nearest->typed, folders);
}

const graft_pass *graft_host_pass(const graft_host *host, const char *name, graft_error **error)
{
    const struct offer *offer = host_find_pass(host, name);
    if (!offer)
        host_fail_unknown_pass(host, &(struct nearest){.typed = name}, NULL, error);
    return offer ? offer->descriptor : NULL;
}

const graft_format *host_find_format(const graft_host *host, const char *name, const char *path, graft_error **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    g_autofree char *stem = g_strdup(path ? path : "");
    if (graft_has_suffix(stem, GRAFT_REJECTED_SUFFIX))
        stem[strlen(stem) - strlen(GRAFT_REJECTED_SUFFIX)] = '\0';
    const graft_plugin *plugin;
    for (int i = 0; (plugin = host_searched_plugin(host, i)); i++) {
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
