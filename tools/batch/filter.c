/* Which files a batch takes for models, and which it leaves out. */
#include "tools/batch/private.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

enum { START_BYTES = 1 << 16 };

static const graft_format *format_that_reads(const graft_host *host, const char *name)
{
    const graft_plugin *plugin;
    for (int i = 0; (plugin = graft_host_plugin(host, i, NULL)); i++)
        for (const graft_format *const *format = plugin->formats; *format; format++)
            for (const char *const *suffix = (*format)->suffixes; (*format)->read && *suffix; suffix++)
                if (graft_has_suffix(name, *suffix))
                    return *format;
    return NULL;
}

bool is_model_name(const graft_host *host, const char *name)
{
    return !graft_has_suffix(name, REPRODUCER_SUFFIX) && format_that_reads(host, name);
}

/* A file that cannot be read gets its job, which says why. */
bool is_other_kind(const graft_host *host, const char *path)
{
    const graft_format *format = format_that_reads(host, path);
    if (!format || !format->is_other_kind || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    g_autofree char *start = g_malloc0(START_BYTES + 1);
    ssize_t size = read(file, start, START_BYTES);
    close(file);
    return size > 0 && format->is_other_kind(path, (graft_string){start, (size_t)size});
}

/* Without empty names, "." and a slash at the end, so that two spellings match. The caller frees it. */
static char *tidy_path(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    GString *tidy = g_string_new(NULL);
    for (char **name = names; *name; name++)
        if (**name && !g_str_equal(*name, "."))
            g_string_append_printf(tidy, "%s%s", tidy->len || *path == '/' ? "/" : "", *name);
    return g_string_free(tidy, false);
}

static bool matches_end(const char *glob, const char *path)
{
    int flags = strstr(glob, "**") ? 0 : FNM_PATHNAME;
    for (const char *at = path; *at; at++)
        if ((at == path || at[-1] == '/') && fnmatch(glob, at, flags) == 0)
            return true;
    return false;
}

bool is_excluded(char *const *globs, const char *path, bool is_folder)
{
    g_autofree char *tidy = globs ? tidy_path(path) : NULL;
    for (; globs && *globs; globs++) {
        if (g_str_has_suffix(*globs, "/") && !is_folder)
            continue;
        g_autofree char *glob = tidy_path(*globs);
        g_autofree char *absolute = g_path_is_absolute(glob) ? g_canonicalize_filename(path, NULL) : NULL;
        if (matches_end(glob, absolute ? absolute : tidy))
            return true;
    }
    return false;
}

bool is_excluded_with_folders(char *const *globs, const char *path)
{
    for (const char *slash = strchr(path, '/'); globs && slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *folder = g_strndup(path, (size_t)(slash - path) + 1);
        if (is_excluded(globs, folder, true))
            return true;
    }
    return is_excluded(globs, path, false);
}
