#include "core/host/io/transaction.h"
#include "core/host/io/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_RETRY_MICROSECONDS = 2000 };

/* The name follows from the main file's, so that all who write it meet there. */
static char *work_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    return g_strdup_printf("%s/.graft-%.16s", folder, hash);
}

static void free_file(void *data)
{
    struct new_file *file = data;
    if (file->descriptor >= 0)
        close(file->descriptor);
    g_free(file->staged);
    g_free(file->path);
    g_free(file);
}

void transaction_init(struct transaction *transaction, const char *path)
{
    *transaction = (struct transaction){.path = g_strdup(path),
                                        .work_folder = work_folder_of(path),
                                        .files = g_ptr_array_new_with_free_func(free_file),
                                        .retired = g_ptr_array_new_with_free_func(g_free),
                                        .lock = -1};
}

bool transaction_fail(const struct transaction *transaction, const char *file, const char *cause, graft_error **error)
{
    if (g_str_equal(file, transaction->path))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot write: %s", file, cause);
    return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot write %s: %s", transaction->path, file, cause);
}

static bool fail_with_errno(const struct transaction *transaction, const char *file, graft_error **error)
{
    return transaction_fail(transaction, file, errno == ENOENT ? "its folder does not exist" : g_strerror(errno),
                            error);
}

/* The lock */

/* Whatever the umask, its owner must be able to use it. Sets errno when it fails. */
static bool make_private_folder(const char *path)
{
    struct stat status;
    if (mkdir(path, S_IRWXU) != 0)
        return false;
    if (stat(path, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, status.st_mode | S_IRWXU);
    return true;
}

/* In a folder such as /tmp, another user could put a link or a log of their own in its place. */
static bool is_safe_to_use(const char *work_folder)
{
    g_autofree char *parent = g_path_get_dirname(work_folder);
    struct stat own, above;
    if (lstat(work_folder, &own) != 0 || stat(parent, &above) != 0)
        return false;
    errno = S_ISDIR(own.st_mode) ? EACCES : ENOTDIR;
    return S_ISDIR(own.st_mode) && (own.st_uid == geteuid() || !(above.st_mode & S_ISVTX));
}

enum attempt { LOCKED, BUSY, FAILED };

/* A holder removes the folder as it leaves, which may happen between any two of these steps. */
static enum attempt try_lock(struct transaction *transaction, graft_error **error)
{
    bool is_new = make_private_folder(transaction->work_folder);
    if (!is_new && errno != EEXIST) {
        fail_with_errno(transaction, transaction->path, error);
        return FAILED;
    }
    g_autofree char *path = g_build_filename(transaction->work_folder, WORK_LOCK, NULL);
    int lock = -1;
    if (is_new || is_safe_to_use(transaction->work_folder))
        lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0 && errno == ENOENT)
        return BUSY;
    if (lock < 0) {
        const char *others = "another user's run is at work there, or was killed; that user's next run clears it away";
        transaction_fail(transaction, transaction->work_folder, errno == EACCES ? others : g_strerror(errno), error);
        return FAILED;
    }
    /* Some cluster file systems have no locks. */
    bool is_taken = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat held, named;
    if (is_taken || fstat(lock, &held) != 0 || stat(path, &named) != 0 || held.st_ino != named.st_ino) {
        close(lock);
        return BUSY;
    }
    transaction->lock = lock;
    return LOCKED;
}

/* What cannot be recovered stays, for the user or the next holder. */
static bool unlock(struct transaction *transaction, graft_error **error)
{
    bool recovered = recover(transaction, error);
    if (recovered) {
        g_autofree char *path = g_build_filename(transaction->work_folder, WORK_LOCK, NULL);
        unlink(path);
    }
    flock(transaction->lock, LOCK_UN); /* a forked process may share the descriptor */
    close(transaction->lock);
    transaction->lock = -1;
    rmdir(transaction->work_folder);
    return recovered;
}

/* It polls, since the signals are held. */
static bool wait_for_lock(struct transaction *transaction, graft_error **error)
{
    signals_hold(&transaction->signals);
    while (transaction->lock < 0) {
        enum attempt attempt = try_lock(transaction, error);
        if (attempt != BUSY)
            return attempt == LOCKED && recover(transaction, error);
        if (signals_arrived(&transaction->signals))
            return transaction_fail(transaction, transaction->path, "interrupted", error);
        g_usleep(LOCK_RETRY_MICROSECONDS);
    }
    return true;
}

bool transaction_recover(struct transaction *transaction, graft_error **error)
{
    if (access(transaction->work_folder, F_OK) != 0)
        return true;
    enum attempt attempt = try_lock(transaction, error);
    return attempt == BUSY || (attempt == LOCKED && unlock(transaction, error));
}

char *transaction_find_backup(const char *path)
{
    g_autofree char *work_folder = work_folder_of(path);
    g_autofree char *backup = backup_path(work_folder, path);
    return g_file_test(backup, G_FILE_TEST_EXISTS) ? g_path_get_dirname(backup) : NULL;
}

void transaction_clear(struct transaction *transaction)
{
    g_ptr_array_unref(transaction->files);
    g_ptr_array_unref(transaction->retired);
    if (transaction->lock >= 0)
        unlock(transaction, NULL);
    g_free(transaction->work_folder);
    g_free(transaction->path);
    signals_release(&transaction->signals);
}

/* Staging */

struct new_file *transaction_create(struct transaction *transaction, const char *path, mode_t mode, graft_error **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    struct new_file *file = g_new(struct new_file, 1);
    *file = (struct new_file){
        .path = g_strdup(path),
        .staged = g_build_filename(transaction->work_folder, transaction->files->len ? name : WORK_NEW, NULL),
        .descriptor = -1};
    g_ptr_array_add(transaction->files, file);
    /* An unnamed file vanishes however the process ends. Network file systems have none. */
    if (access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (file->descriptor >= 0)
        return file;
    if (!wait_for_lock(transaction, error))
        return NULL;
    file->descriptor = open(file->staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    file->is_staged = file->descriptor >= 0;
    if (!file->is_staged)
        fail_with_errno(transaction, path, error);
    return file->is_staged ? file : NULL;
}

bool transaction_sync(struct transaction *transaction, graft_error **error)
{
    struct stat status;
    for (guint i = 0; i < transaction->files->len; i++)
        transaction->syncs |= lstat(((const struct new_file *)transaction->files->pdata[i])->path, &status) == 0;
    for (guint i = 0; transaction->syncs && i < transaction->files->len; i++) {
        struct new_file *file = transaction->files->pdata[i];
        if (!file->is_synced && fsync(file->descriptor) != 0)
            return fail_with_errno(transaction, file->path, error);
        file->is_synced = true;
    }
    return true;
}

/* Gives an unnamed file a name that is free. Sets errno when it fails. */
static bool link_as(const struct new_file *file, const char *path)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

bool transaction_try_to_link(const struct transaction *transaction)
{
    bool is_alone = transaction->files->len == 1 && access(transaction->work_folder, F_OK) != 0;
    return is_alone && !transaction->syncs && link_as(transaction->files->pdata[0], transaction->path);
}

bool transaction_stage(struct transaction *transaction, graft_error **error)
{
    if (!wait_for_lock(transaction, error))
        return false;
    for (guint i = 0; i < transaction->files->len; i++) {
        struct new_file *file = transaction->files->pdata[i];
        if (!file->is_staged && !link_as(file, file->staged))
            return fail_with_errno(transaction, file->path, error);
        file->is_staged = true;
    }
    return true;
}

/* The commit. Each of these sets errno when it fails. */

static bool sync_folder_of(const struct transaction *transaction, const char *path)
{
    if (!transaction->syncs)
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == EACCES;
    bool synced = fsync(descriptor) == 0 || errno == EINVAL;
    close(descriptor);
    return synced;
}

/* A network file system may report a full disk only when the file is closed. */
static bool close_file(struct new_file *file)
{
    int descriptor = file->descriptor;
    file->descriptor = -1;
    return close(descriptor) == 0;
}

static bool move_aside(const struct transaction *transaction)
{
    const struct new_file *main_file = transaction->files->pdata[0];
    g_autofree char *folder = g_build_filename(transaction->work_folder, WORK_OLD, NULL);
    g_autofree char *main_backup = backup_path(transaction->work_folder, transaction->path);
    if (!make_private_folder(folder) || !sync_folder_of(transaction, main_file->staged))
        return false;
    for (guint i = 0; i < transaction->files->len; i++) {
        const struct new_file *file = transaction->files->pdata[i];
        g_autofree char *backup = backup_path(transaction->work_folder, file->path);
        if (rename(file->path, backup) != 0 && errno != ENOENT)
            return false;
    }
    return sync_folder_of(transaction, main_backup) && sync_folder_of(transaction, transaction->path);
}

static bool add_sidecars(const struct transaction *transaction)
{
    if (transaction->files->len == 1)
        return true;
    if (transaction->moves_aside && !move_aside(transaction))
        return false;
    for (guint i = 1; i < transaction->files->len; i++) {
        const struct new_file *file = transaction->files->pdata[i];
        if (!rename_to_free_name(file->staged, file->path))
            return false;
    }
    return sync_folder_of(transaction, transaction->path);
}

bool transaction_commit(struct transaction *transaction, graft_error **error)
{
    for (guint i = 0; i < transaction->files->len; i++) {
        struct new_file *file = transaction->files->pdata[i];
        if (!close_file(file))
            return fail_with_errno(transaction, file->path, error);
    }
    const struct new_file *main_file = transaction->files->pdata[0];
    if (!write_log(transaction) || !add_sidecars(transaction) || rename(main_file->staged, main_file->path) != 0)
        return fail_with_errno(transaction, transaction->path, error);
    /* Retired files go only once no power cut can bring back the model that needs them. */
    if (!sync_folder_of(transaction, transaction->path))
        clear_log(transaction);
    unlock(transaction, NULL);
    signals_release(&transaction->signals);
    return true;
}
