#include "core/io/pending.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static char *temporary_beside(const char *path, const char *tag)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_strdup_printf("%s/.graft-%s", folder, tag);
}

/* An unnamed file vanishes however the process ends. Network file systems have none. */
static void create(struct pending_file *file)
{
    g_autofree char *folder = g_path_get_dirname(file->path);
    if (access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (file->descriptor >= 0)
        return;
    char *temporary = temporary_beside(file->path, "XXXXXX");
    file->descriptor = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
    if (file->descriptor >= 0)
        file->temporary = temporary;
    else
        g_free(temporary);
}

static void take_permissions(int descriptor, const struct stat *old)
{
    /* Best effort: only root may give a file away, and some file systems have neither owners nor modes. */
    G_GNUC_UNUSED bool owned =
        fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & 0777);
}

const char *pending_open(struct pending_file *file, const char *path, const struct pending_file *companion)
{
    *file = (struct pending_file){.path = g_strdup(path), .descriptor = -1};
    struct stat target;
    if (stat(path, &target) == 0 && !S_ISREG(target.st_mode))
        return S_ISDIR(target.st_mode) ? "it is a folder" : "it is not a regular file";
    file->replaces = lstat(path, &file->replaced) == 0;
    if (!file->replaces && errno != ENOENT)
        return g_strerror(errno);
    create(file);
    if (file->descriptor < 0)
        return errno == ENOENT ? "its folder does not exist" : g_strerror(errno);
    const struct pending_file *model = file->replaces ? file : companion;
    if (model && model->replaces && S_ISREG(model->replaced.st_mode))
        take_permissions(file->descriptor, &model->replaced);
    return NULL;
}

static bool link_as(const struct pending_file *file, const char *path)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* The name follows from the output's, so what a kill leaves under it is cleared by the next run. */
static bool link_as_temporary(struct pending_file *file)
{
    g_autofree char *name = g_path_get_basename(file->path);
    g_autofree char *tag = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    file->temporary = temporary_beside(file->path, tag);
    unlink(file->temporary);
    return link_as(file, file->temporary);
}

bool pending_publish(struct pending_file *file)
{
    if (!file->temporary) {
        if (link_as(file, file->path))
            return true;
        if (errno != EEXIST || !link_as_temporary(file))
            return false;
    }
    /* A network file system may report a full disk only now. */
    int closed = close(file->descriptor);
    file->descriptor = -1;
    if (closed != 0 || rename(file->temporary, file->path) != 0)
        return false;
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

bool sync_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == EACCES;
    bool synced = fsync(descriptor) == 0 || errno == EINVAL;
    close(descriptor);
    return synced;
}

void pending_close(struct pending_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->temporary)
        unlink(file->temporary);
    g_free(file->temporary);
    g_free(file->path);
}

void signals_hold(struct held_signals *signals)
{
    if (signals->holding)
        return;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(&signals->held);
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
        struct sigaction action;
        sigaction(ending_signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN && !sigismember(&blocked, ending_signals[i]))
            sigaddset(&signals->held, ending_signals[i]);
    }
    signals->holding = pthread_sigmask(SIG_BLOCK, &signals->held, NULL) == 0;
}

bool signals_arrived(const struct held_signals *signals)
{
    sigset_t waiting;
    if (!signals->holding || sigpending(&waiting) != 0)
        return false;
    sigandset(&waiting, &waiting, &signals->held);
    return !sigisemptyset(&waiting);
}

void signals_release(struct held_signals *signals)
{
    if (signals->holding)
        pthread_sigmask(SIG_UNBLOCK, &signals->held, NULL);
    signals->holding = false;
}
