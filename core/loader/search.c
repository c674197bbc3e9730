#include "core/loader/search.h"
#include "core/base/config.h"
#include "core/loader/library.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

void search_init(struct search *search, struct arena *arena)
{
    *search = (struct search){.arena = arena,
                              .warnings = g_ptr_array_new(),
                              .folders = g_ptr_array_new(),
                              .files = g_ptr_array_new(),
                              .seen = g_hash_table_new(g_str_hash, g_str_equal)};
}

void search_clear(struct search *search)
{
    g_hash_table_unref(search->seen);
    g_ptr_array_unref(search->files);
    g_ptr_array_unref(search->folders);
    g_ptr_array_unref(search->warnings);
}

void search_warn(struct search *search, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(search->warnings, arena_vprintf(search->arena, format, arguments));
    va_end(arguments);
}

static char *key_of(struct search *search, const struct stat *status)
{
    return arena_printf(search->arena, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static bool mark_seen(struct search *search, const struct stat *status)
{
    return g_hash_table_add(search->seen, key_of(search, status));
}

bool search_take(struct search *search, const struct plugin_file *file)
{
    struct stat status;
    if (stat(file->path, &status) == 0)
        return S_ISREG(status.st_mode) && mark_seen(search, &status);
    search_warn(search, "%s: not loaded: %s", file->path, g_strerror(errno));
    return false;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void add_file(struct search *search, GPtrArray *files, const char *folder, const char *name, bool is_pass)
{
    bool is_library = g_str_has_suffix(name, ".so");
    if (name[0] == '.')
        return;
    struct plugin_file *file = ARENA_NEW(search->arena, struct plugin_file, 1);
    g_autofree char *path = g_strconcat(folder, g_str_has_suffix(folder, "/") ? "" : "/", name, NULL);
    file->path = arena_text(search->arena, path);
    file->name = strrchr(file->path, '/') + 1;
    if (is_pass)
        file->pass = arena_copy(search->arena, name, is_library ? strlen(name) - strlen(".so") : strcspn(name, "."));
    g_ptr_array_add(files, file);
}

/* Adds the files of a folder that has not been listed before, sorted by name. Sets errno when it fails. */
static bool list_folder(struct search *search, const char *folder, bool holds_passes, GPtrArray *files, bool *is_new)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return false;
    *is_new = !S_ISDIR(status.st_mode) || mark_seen(search, &status);
    if (!*is_new)
        return true;
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        add_file(search, files, folder, entries[i]->d_name, holds_passes);
        free(entries[i]);
    }
    free(entries);
    return true;
}

/* Adds a list of the folder's files to `listings`, unless it was seen before. Sets errno when it fails. */
static bool add_folder(struct search *search, const char *folder, GPtrArray *listings)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    bool is_new;
    if (!list_folder(search, folder, false, files, &is_new))
        return false;
    if (is_new) {
        g_ptr_array_add(search->folders, arena_text(search->arena, folder));
        g_ptr_array_add(listings, g_steal_pointer(&files));
    }
    return true;
}

static void list_subfolder(struct search *search, const char *folder, const char *name, bool holds_passes,
                           GPtrArray *files)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    bool is_new;
    if (!list_folder(search, path, holds_passes, files, &is_new) && errno != ENOENT && errno != ENOTDIR)
        search_warn(search, "cannot search '%s': %s", path, g_strerror(errno));
}

GPtrArray *search_subfolders(struct search *search, const char *name)
{
    GPtrArray *files = g_ptr_array_new();
    for (char **folder = (char **)search->folders->pdata; *folder; folder++)
        list_subfolder(search, *folder, name, false, files);
    return files;
}

GPtrArray *search_unlisted(struct search *search)
{
    GPtrArray *files = g_ptr_array_new();
    if (search->unlisted)
        list_subfolder(search, search->unlisted, NULL, true, files);
    return files;
}

void search_unlisted_pass(struct search *search, const char *pass, const char *suffix, GPtrArray *files)
{
    if (!search->unlisted || strpbrk(pass, "/."))
        return;
    g_autofree char *path = g_strconcat(search->unlisted, "/", pass, suffix, NULL);
    if (access(path, F_OK) == 0)
        add_file(search, files, search->unlisted, strrchr(path, '/') + 1, true);
}

static bool was_seen(struct search *search, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && g_hash_table_contains(search->seen, key_of(search, &status));
}

static void add_runtimes(struct search *search, const char *installed)
{
    guint first = search->files->len;
    list_subfolder(search, installed, "runtimes", true, search->files);
    for (guint i = first; i < search->files->len; i++) {
        struct plugin_file *file = search->files->pdata[i];
        file->pass = NULL;
        file->is_runtime = true;
    }
}

bool search_run(struct search *search, const GPtrArray *folders, graft_error **error)
{
    g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < folders->len; i++) {
        const graft_config *folder = folders->pdata[i];
        if (!add_folder(search, folder->text, listings))
            return graft_config_fail(folder, 0, error, "cannot search '%s': %s", folder->text, g_strerror(errno));
    }
    const char *variable = g_getenv("GRAFT_PLUGIN_PATH");
    g_auto(GStrv) listed = g_strsplit(variable ? variable : "", G_SEARCHPATH_SEPARATOR_S, -1);
    for (char **folder = listed; *folder; folder++)
        if (**folder && !add_folder(search, *folder, listings))
            search_warn(search, "GRAFT_PLUGIN_PATH: cannot search '%s': %s", *folder, g_strerror(errno));
    g_autofree char *installed = library_installed_folder();
    guint installed_index = listings->len;
    if (!add_folder(search, installed, listings))
        search_warn(search, "cannot search the installed plugins in '%s': %s", installed, g_strerror(errno));

    /* Only now, since a passes/ that is on the path itself counts as any other folder there. */
    char *passes = arena_printf(search->arena, "%s/passes", installed);
    for (guint i = 0; i < listings->len; i++) {
        g_ptr_array_extend(search->files, listings->pdata[i], NULL, NULL);
        if (i != installed_index)
            list_subfolder(search, search->folders->pdata[i], "passes", true, search->files);
        else if (!was_seen(search, passes))
            search->unlisted = passes;
    }
    add_runtimes(search, installed);
    g_ptr_array_add(search->folders, NULL);
    return true;
}
