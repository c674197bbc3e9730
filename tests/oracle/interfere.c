/* Preloaded into graft, to interfere with one of its calls to the file system. They count across its processes.
 *   INTERFERE_AT     the number of the call, from 1
 *   INTERFERE_CALL   counts only calls of this function; by default those that change a folder or sync
 *   INTERFERE_WITH   "fail", "kill" for the whole process group, or a shell command to run before the call
 *   INTERFERE_NFS    if set, there are no unnamed files and no flags for a rename
 * It says "interfered" on stderr, so that a test knows when it has passed the last call. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static atomic_long *count;

__attribute__((constructor)) static void start(void)
{
    count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    unsetenv("LD_PRELOAD");
}

static bool fails(const char *call, bool counts_by_default)
{
    const char *only = getenv("INTERFERE_CALL"), *at = getenv("INTERFERE_AT"), *action = getenv("INTERFERE_WITH");
    bool counts = only ? strcmp(only, call) == 0 : counts_by_default;
    if (!count || !at || !action || !counts || ++*count != strtol(at, NULL, 10))
        return false;
    fputs("interfered\n", stderr);
    if (strcmp(action, "kill") == 0)
        kill(0, SIGKILL);
    if (strcmp(action, "fail") != 0 && system(action) != 0) /* NOLINT(cert-env33-c) */
        abort();
    errno = EIO;
    return strcmp(action, "fail") == 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
int rename(const char *from, const char *to)
{
    return fails("rename", true) ? -1 : NEXT(rename)(from, to);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    errno = EINVAL;
    if (getenv("INTERFERE_NFS") || fails("renameat2", true))
        return -1;
    return NEXT(renameat2)(from_folder, from, to_folder, to, flags);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return fails("linkat", true) ? -1 : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}

int unlink(const char *path)
{
    return fails("unlink", true) ? -1 : NEXT(unlink)(path);
}

int remove(const char *path)
{
    return fails("remove", true) ? -1 : NEXT(remove)(path);
}

int mkdir(const char *path, mode_t mode)
{
    return fails("mkdir", true) ? -1 : NEXT(mkdir)(path, mode);
}

int fsync(int descriptor)
{
    return fails("fsync", true) ? -1 : NEXT(fsync)(descriptor);
}

int access(const char *path, int mode)
{
    errno = ENOENT;
    return getenv("INTERFERE_NFS") && strcmp(path, "/proc/self/fd") == 0 ? -1 : NEXT(access)(path, mode);
}

/* graft drops pages when it has parsed a file, and when it has passed a large part of one. */
int madvise(void *start, size_t size, int advice)
{
    return advice == MADV_DONTNEED && fails("madvise", false) ? -1 : NEXT(madvise)(start, size, advice);
}

ssize_t pwritev(int descriptor, const struct iovec *parts, int part_count, off_t offset)
{
    return fails("pwritev", false) ? -1 : NEXT(pwritev)(descriptor, parts, part_count, offset);
}

ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned flags)
{
    return fails("copy_file_range", false) ? -1 : NEXT(copy_file_range)(from, from_offset, to, to_offset, size, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
