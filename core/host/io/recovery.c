#include "core/host/io/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A line of the log is one of these, a file's identity, a slash and its escaped name. A file that anyone has changed or
 * replaced since no longer matches its line, and so is never removed. */
enum role { MAIN = '=', ADDED = '+', RETIRED = '-' };

char *backup_path(const char *work_folder, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_build_filename(work_folder, WORK_OLD, name, NULL);
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

/* Network file systems lack the flag. */
bool rename_to_free_name(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    return errno == EINVAL && rename(from, to) == 0;
}

/* The line for the file that is now at `place`, and is or will be at `path`. */
static char *log_line(enum role role, const char *place, const char *path)
{
    struct stat file = {0};
    lstat(place, &file);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *escaped = g_strescape(name, NULL);
    return g_strdup_printf("%c %ju %jd %jd.%09ld/%s", role, (uintmax_t)file.st_ino, (intmax_t)file.st_size,
                           (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec, escaped);
}

static void append_line(GString *log, enum role role, const char *place, const char *path)
{
    g_autofree char *line = log_line(role, place, path);
    g_string_append_printf(log, "%s\n", line);
}

bool write_log(const struct transaction *transaction)
{
    if (transaction->files->len == 1 && transaction->retired->len == 0)
        return true;
    g_autoptr(GString) log = g_string_new(NULL);
    for (guint i = 0; i < transaction->files->len; i++) {
        const struct new_file *file = transaction->files->pdata[i];
        append_line(log, i == 0 ? MAIN : ADDED, file->staged, file->path);
    }
    for (guint i = 0; i < transaction->retired->len; i++)
        append_line(log, RETIRED, transaction->retired->pdata[i], transaction->retired->pdata[i]);
    errno = ENOSPC; /* which a short write means */
    return pwrite(transaction->lock, log->str, log->len, 0) == (ssize_t)log->len;
}

bool clear_log(const struct transaction *transaction)
{
    return ftruncate(transaction->lock, 0) == 0;
}

static char **read_log(const struct transaction *transaction)
{
    struct stat status = {0};
    fstat(transaction->lock, &status);
    g_autofree char *text = g_malloc0((size_t)status.st_size + 1);
    return g_strsplit(pread(transaction->lock, text, (size_t)status.st_size, 0) > 0 ? text : "", "\n", -1);
}

/* The path of the file that a line stands for, if it has that role and still is that file; else NULL. */
static char *logged_file(const char *folder, const char *line, enum role role)
{
    const char *slash = strchr(line, '/');
    g_autofree char *name = slash ? g_strcompress(slash + 1) : NULL;
    if (!name || strchr(name, '/'))
        return NULL;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *present = log_line(role, path, path);
    return g_str_equal(line, present) ? g_steal_pointer(&path) : NULL;
}

static void remove_logged(const char *folder, char *const *log, enum role role)
{
    for (; *log; log++) {
        g_autofree char *path = logged_file(folder, *log, role);
        if (path)
            unlink(path);
    }
}

/* The main file returns last, and none returns if another file has taken its place. Sets errno when it fails. */
static bool restore(const struct transaction *transaction, const char *folder, const char *old_folder)
{
    g_autofree char *main_name = g_path_get_basename(transaction->path);
    g_autofree char *main_backup = backup_path(transaction->work_folder, transaction->path);
    bool has_main = exists(main_backup);
    g_autoptr(GDir) listing = g_dir_open(old_folder, 0, NULL);
    if (!listing)
        return false;
    if (has_main && exists(transaction->path)) {
        errno = EEXIST;
        return false;
    }
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *backup = g_build_filename(old_folder, name, NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_str_equal(name, main_name) && !rename_to_free_name(backup, path))
            return false;
    }
    return !has_main || rename_to_free_name(main_backup, transaction->path);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *place)
{
    if (place->level > 0 && !(place->level == 1 && g_str_equal(path + place->base, WORK_LOCK)))
        remove(path);
    return 0;
}

bool recover(const struct transaction *transaction, graft_error **error)
{
    g_autofree char *folder = g_path_get_dirname(transaction->path);
    g_autofree char *staged = g_build_filename(transaction->work_folder, WORK_NEW, NULL);
    g_autofree char *old_folder = g_build_filename(transaction->work_folder, WORK_OLD, NULL);
    g_auto(GStrv) log = read_log(transaction);
    g_autofree char *committed = *log ? logged_file(folder, *log, MAIN) : NULL;
    struct stat old;
    if (exists(staged)) {
        remove_logged(folder, log, ADDED);
        if (lstat(old_folder, &old) == 0 && S_ISDIR(old.st_mode) && !restore(transaction, folder, old_folder))
            return graft_error_set(error, GRAFT_MODEL_FAILED,
                                   "%s: an unfinished write has left the earlier files in %s, and they cannot be put "
                                   "back: %s; move or delete them",
                                   transaction->path, old_folder, g_strerror(errno));
    } else if (committed) {
        remove_logged(folder, log, RETIRED);
    }
    if (*log && !clear_log(transaction))
        return transaction_fail(transaction, transaction->work_folder, g_strerror(errno), error);
    nftw(transaction->work_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return true;
}
