#include "core/graph/model.h"
#include "core/io/file.h"
#include "core/plugin/host.h"

#include <errno.h>
#include <graft/model.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct graft_reader {
    graft_model *model;
    const graft_file *file;
    const char *label;
    GHashTable *opened; /* by relative path */
    graft_error *error;
};

graft_model *graft_reader_model(const graft_reader *reader)
{
    return reader->model;
}

const graft_file *graft_reader_file(const graft_reader *reader)
{
    return reader->file;
}

const char *graft_reader_path(const graft_reader *reader)
{
    return reader->file->path;
}

bool graft_reader_fail(graft_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return graft_error_set(&reader->error, GRAFT_MODEL_FAILED, "%s: %s", reader->label, cause);
}

bool graft_reader_fail_at(graft_reader *reader, int64_t line, int64_t column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return graft_error_set(&reader->error, GRAFT_MODEL_FAILED, "%s:%" PRId64 ":%" PRId64 ": %s", reader->label, line,
                           column, cause);
}

static const char *const lfs_advice = "is a Git LFS pointer, not the file itself; run `git lfs pull`";

static bool is_lfs_pointer(const graft_file *file)
{
    static const char opening[] = "version https://git-lfs";
    char start[sizeof opening - 1];
    return file->size >= sizeof start && file->size < 1024 && file_read(file, 0, sizeof start, start) &&
           memcmp(start, opening, sizeof start) == 0;
}

static bool lies_under(const char *resolved, const char *folder)
{
    g_autofree char *root = realpath(folder, NULL);
    if (!root || !g_str_has_prefix(resolved, root))
        return false;
    return strcmp(root, "/") == 0 || resolved[strlen(root)] == '/' || resolved[strlen(root)] == '\0';
}

/* In a download cache the model and its data are both links into one folder of blobs. */
static bool lies_with_model(const char *resolved, const char *model_path)
{
    g_autofree char *folder = g_path_get_dirname(model_path);
    if (lies_under(resolved, folder))
        return true;
    g_autofree char *target = realpath(model_path, NULL);
    g_autofree char *target_folder = target ? g_path_get_dirname(target) : NULL;
    return target_folder && lies_under(resolved, target_folder);
}

static bool climbs_out(const char *relative_path)
{
    g_auto(GStrv) steps = g_strsplit(relative_path, "/", -1);
    int64_t depth = 0;
    for (char **step = steps; *step && depth >= 0; step++)
        depth += strcmp(*step, "..") == 0 ? -1 : **step && strcmp(*step, ".") != 0;
    return depth < 0;
}

static const graft_file *open_beside(graft_reader *reader, const char *relative_path, const char **cause)
{
    const char *model_path = reader->file->path;
    *cause = "cannot be found for a model that is read from memory";
    if (!model_path)
        return NULL;
    *cause = "lies outside the model's folder";
    if (g_path_is_absolute(relative_path) || climbs_out(relative_path))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(model_path);
    g_autofree char *path = g_build_filename(folder, relative_path, NULL);
    g_autofree char *resolved = realpath(path, NULL);
    if (!resolved)
        *cause = errno == ENOENT ? "is missing" : g_strerror(errno);
    if (!resolved || !lies_with_model(resolved, model_path))
        return NULL;
    const graft_file *file = file_open(reader->model->files, resolved, cause);
    if (file && is_lfs_pointer(file)) {
        *cause = lfs_advice;
        return NULL;
    }
    if (file)
        g_ptr_array_add(reader->model->paths_read, g_steal_pointer(&path));
    return file;
}

const graft_file *graft_reader_open(graft_reader *reader, const char *relative_path)
{
    const graft_file *file = g_hash_table_lookup(reader->opened, relative_path);
    if (file)
        return file;
    const char *cause = NULL;
    file = open_beside(reader, relative_path, &cause);
    if (file)
        g_hash_table_insert(reader->opened, g_strdup(relative_path), (void *)file);
    else
        graft_reader_fail(reader, "data file '%s'%s %s", relative_path, g_ascii_isupper(*cause) ? ":" : "", cause);
    return file;
}

static bool read_model(graft_reader *reader)
{
    const graft_format *format = reader->model->format;
    if (!format->read)
        return graft_error_set(&reader->error, GRAFT_BAD_USAGE, "%s: the format '%s' cannot be read, only written",
                               reader->label, format->name);
    if (reader->file->size == 0)
        return graft_reader_fail(reader, "the file is empty");
    if (is_lfs_pointer(reader->file))
        return graft_reader_fail(reader, "%s", lfs_advice);
    if (!file_map(reader->file))
        return graft_reader_fail(reader, "cannot map the file: %s", g_strerror(errno));
    if (!format->read(reader) || reader->error)
        return graft_reader_fail(reader, "the format '%s' could not read it", format->name);
    graft_file_forget(reader->file, 0, reader->file->size);

    graft_error *fault = NULL;
    bool finished = model_finish(reader->model, &fault) || graft_reader_fail(reader, "%s", graft_error_message(fault));
    graft_error_free(fault);
    return finished;
}

/* Takes `files` over. */
static graft_model *load(const graft_host *host, const graft_format *format, struct model_files *files,
                         const graft_file *file, const char *label, graft_error **error)
{
    if (!format) {
        model_files_free(files);
        return NULL;
    }
    g_autoptr(GHashTable) opened = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    graft_reader reader = {.model = model_new(host, format), .file = file, .label = label, .opened = opened};
    reader.model->files = files;
    if (file->path)
        g_ptr_array_add(reader.model->paths_read, g_strdup(label));
    if (read_model(&reader)) {
        reader.model->bytes_read = model_files_size(files);
        return reader.model;
    }
    graft_error_set(error, graft_error_status(reader.error), "%s", graft_error_message(reader.error));
    graft_error_free(reader.error);
    graft_model_free(reader.model);
    return NULL;
}

graft_model *graft_model_load(const graft_host *host, const char *path, const char *format, graft_error **error)
{
    struct model_files *files = model_files_new();
    const char *cause = NULL;
    const graft_file *file = file_open(files, path, &cause);
    if (!file)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", path, cause);
    return load(host, file ? host_find_format(host, format, path, error) : NULL, files, file, path, error);
}

graft_model *graft_model_load_bytes(const graft_host *host, const void *bytes, size_t size, const char *label,
                                    const char *format, graft_error **error)
{
    struct model_files *files = model_files_new();
    label = label ? label : "model";
    return load(host, host_find_format(host, format, label, error), files, file_from_bytes(files, bytes, size), label,
                error);
}

uint64_t graft_model_bytes_read(const graft_model *model)
{
    return model->bytes_read;
}

const char *graft_model_path_read(const graft_model *model, int index)
{
    return (guint)index < model->paths_read->len ? model->paths_read->pdata[index] : NULL;
}
