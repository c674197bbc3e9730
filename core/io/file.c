#include "core/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The first files stay open, so they survive being replaced. Later ones take turns with one descriptor. */
enum { FILES_KEPT_OPEN = 16 };
/* Touching a page can map this much around it. */
enum { FAULT_AROUND = 2 << 20 };

struct model_files {
    GHashTable *by_path;
    graft_file *taking_turn;
    uint64_t size;
};

static void close_file(graft_file *file)
{
    if (file && file->descriptor >= 0) {
        close(file->descriptor);
        file->descriptor = -1;
    }
}

static void free_file(void *data)
{
    graft_file *file = data;
    close_file(file);
    if (file->path && file->bytes)
        munmap((void *)file->bytes, file->size);
    g_free(file->path);
    g_free(file);
}

struct model_files *model_files_new(void)
{
    struct model_files *files = g_new0(struct model_files, 1);
    files->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file);
    return files;
}

void model_files_free(struct model_files *files)
{
    if (files)
        g_hash_table_unref(files->by_path);
    g_free(files);
}

uint64_t model_files_size(const struct model_files *files)
{
    return files->size;
}

static graft_file *add_file(struct model_files *files, graft_file contents)
{
    graft_file *file = g_memdup2(&contents, sizeof contents);
    file->owner = files;
    files->size += file->size;
    g_hash_table_insert(files->by_path, file->path ? file->path : "", file);
    return file;
}

static void take_turn(graft_file *file)
{
    if (file->owner->taking_turn != file)
        close_file(file->owner->taking_turn);
    file->owner->taking_turn = file;
}

/* Without O_NONBLOCK, a named pipe put in the file's place would make this wait. */
static int open_for_reading(const char *path, struct stat *status)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor >= 0 && fstat(descriptor, status) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

graft_file *file_open(struct model_files *files, const char *path, const char **cause)
{
    graft_file *file = *path ? g_hash_table_lookup(files->by_path, path) : NULL;
    if (file)
        return file;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        *cause = S_ISDIR(status.st_mode) ? "is a folder, not a file" : "is not a regular file";
        return NULL;
    }
    int descriptor = open_for_reading(path, &status);
    if (descriptor < 0) {
        *cause = g_strerror(errno);
        return NULL;
    }
    file = add_file(files, (graft_file){.path = g_strdup(path),
                                        .identity = status,
                                        .size = (uint64_t)status.st_size,
                                        .descriptor = descriptor});
    if (g_hash_table_size(files->by_path) > FILES_KEPT_OPEN)
        take_turn(file);
    return file;
}

graft_file *file_from_bytes(struct model_files *files, const void *bytes, size_t size)
{
    return add_file(files, (graft_file){.size = size, .descriptor = -1, .bytes = bytes});
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

int file_descriptor(const graft_file *file)
{
    if (file->descriptor >= 0 || !file->path)
        return file->descriptor;
    graft_file *closed = (graft_file *)file;
    struct stat status;
    take_turn(closed);
    closed->descriptor = open_for_reading(file->path, &status);
    if (closed->descriptor >= 0 && !is_same_file(&status, &file->identity)) {
        close_file(closed);
        errno = ESTALE;
    }
    return closed->descriptor;
}

bool file_map(const graft_file *file)
{
    if (file->bytes || file->size == 0)
        return true;
    int descriptor = file_descriptor(file);
    void *bytes = descriptor < 0 ? MAP_FAILED : mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;
    ((graft_file *)file)->bytes = bytes;
    return true;
}

bool file_holds(const graft_file *file, uint64_t offset, uint64_t size)
{
    return file && offset <= file->size && size <= file->size - offset;
}

bool file_read(const graft_file *file, uint64_t offset, size_t size, void *buffer)
{
    if (size == 0)
        return true;
    if (!file->path) {
        memcpy(buffer, file->bytes + offset, size);
        return true;
    }
    int descriptor = file_descriptor(file);
    for (size_t done = 0; descriptor >= 0;) {
        ssize_t got = pread(descriptor, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            break;
        done += (size_t)MAX(got, 0);
        if (done == size)
            return true;
    }
    return false;
}

uint64_t graft_file_size(const graft_file *file)
{
    return file ? file->size : 0;
}

graft_string graft_file_bytes(const graft_file *file)
{
    if (!file || file->size == 0 || !file_map(file))
        return (graft_string){"", 0};
    return (graft_string){file->bytes, file->size};
}

void graft_file_forget(const graft_file *file, uint64_t offset, uint64_t size)
{
    if (!file_holds(file, offset, size) || !file->path || !file->bytes)
        return;
    uint64_t start = offset > FAULT_AROUND ? (offset - FAULT_AROUND) / FAULT_AROUND * FAULT_AROUND : 0;
    madvise((void *)(file->bytes + start), offset + size - start, MADV_DONTNEED);
}
