#include "core/host/io/file.h"
#include "core/host/io/input-set.h"
#include "core/host/io/mapping.h"
#include "core/ir/graph/model.h"

#include <errno.h>
#include <fcntl.h>
#include <graft/model.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The first files stay open, so they survive being replaced. Later ones take turns with one descriptor. */
enum { FILES_KEPT_OPEN = 16 };
/* Touching a page can map this much around it. */
enum { FAULT_AROUND = 2 << 20 };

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
    file_detach_pins(file);
    close_file(file);
    mapping_free(file->mapping);
    g_free(file->path);
    g_free(file);
}

struct model_files *model_files_new(void)
{
    struct model_files *files = g_new(struct model_files, 1);
    *files = (struct model_files){.by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file),
                                  .mode = 0777,
                                  .main_names = input_set_new(),
                                  .data_names = input_set_new()};
    return files;
}

void model_files_free(struct model_files *files)
{
    input_set_free(files->data_names);
    input_set_free(files->main_names);
    g_hash_table_unref(files->by_path);
    g_free(files);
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
    file->takes_turns = true;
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
    files->mode &= status.st_mode;
    if (g_hash_table_size(files->by_path) > FILES_KEPT_OPEN)
        take_turn(file);
    return file;
}

graft_file *file_from_bytes(struct model_files *files, const void *bytes, size_t size)
{
    return add_file(files, (graft_file){.size = size, .descriptor = -1, .bytes = bytes});
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool file_is_at_path(const graft_file *file)
{
    struct stat status;
    return stat(file->path, &status) == 0 && is_same_inode(&status, &file->identity);
}

/* A writer can put the modification time back, but not the change time. That also moves for harmless reasons: when the
 * file is renamed, linked, unlinked or given other permissions. */
static bool was_written(const graft_file *file, const struct stat *now)
{
    const struct stat *then = &file->identity;
    if (now->st_size != then->st_size || !is_same_time(now->st_mtim, then->st_mtim))
        return true;
    return !is_same_time(now->st_ctim, then->st_ctim) && now->st_nlink == then->st_nlink &&
           now->st_mode == then->st_mode && now->st_uid == then->st_uid && now->st_gid == then->st_gid &&
           file_is_at_path(file);
}

bool fail_input_changed(const char *path, graft_error **error)
{
    return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the input changed while graft was working on it", path);
}

/* A closed file that has been replaced cannot be read at all, so it gives no mixture. */
static bool check_file(const graft_file *file, graft_error **error)
{
    struct stat now;
    bool is_found = file->descriptor >= 0 ? fstat(file->descriptor, &now) == 0 : stat(file->path, &now) == 0;
    if (is_found && is_same_inode(&now, &file->identity) && was_written(file, &now))
        return fail_input_changed(file->path, error);
    return !mapping_has_faulted(file->mapping) ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the input changed, or a part of it cannot be read",
                           file->path);
}

bool graft_model_check_files(const graft_model *model, graft_error **error)
{
    for (guint i = 0; i < model->loaded->len; i++)
        if (!graft_model_check_files(model->loaded->pdata[i], error))
            return false;
    if (!model->files)
        return true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, model->files->by_path);
    for (void *file; g_hash_table_iter_next(&each, NULL, &file);)
        if (((const graft_file *)file)->path && !check_file(file, error))
            return false;
    return true;
}

bool model_end_step(const graft_model *model, graft_error *failure, graft_error **error)
{
    bool is_unchanged = graft_model_check_files(model, error);
    if (!failure)
        return is_unchanged;
    graft_error_set(error, graft_error_status(failure), "%s", graft_error_message(failure));
    graft_error_free(failure);
    return false;
}

int file_descriptor(const graft_file *file)
{
    if (file->descriptor >= 0 || !file->path)
        return file->descriptor;
    graft_file *closed = (graft_file *)file;
    struct stat status;
    take_turn(closed);
    closed->descriptor = open_for_reading(file->path, &status);
    if (closed->descriptor >= 0 && (!is_same_inode(&status, &file->identity) || was_written(file, &status))) {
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
    struct mapping *mapping = descriptor < 0 ? NULL : mapping_new(descriptor, 0, file->size, PROT_READ);
    if (!mapping)
        return false;
    ((graft_file *)file)->mapping = mapping;
    ((graft_file *)file)->bytes = mapping_bytes(mapping);
    return true;
}

bool file_is_concurrent(const graft_file *file, const graft_model *model)
{
    return file->owner == model->files && !file->takes_turns;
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
    if (!file_holds(file, offset, size) || !file->path || !file->bytes || file->size <= FAULT_AROUND)
        return;
    uint64_t start = offset > FAULT_AROUND ? (offset - FAULT_AROUND) / FAULT_AROUND * FAULT_AROUND : 0;
    madvise((void *)(file->bytes + start), offset + size - start, MADV_DONTNEED);
}
