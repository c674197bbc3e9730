#include "core/host/io/load.h"
#include "core/host/host.h"
#include "core/host/io/file.h"
#include "core/host/io/input-set.h"
#include "core/host/io/transaction.h"
#include "core/ir/graph/model.h"

#include <errno.h>
#include <graft/build.h>
#include <graft/model.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct graft_reader {
    graft_model *model;
    const graft_file *file;
    const char *path; /* that the format sees; NULL in memory */
    const char *label;
    GHashTable *asked; /* the further files by relative path; NULL for one that could not be opened */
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
    return reader->path;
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

static const char *why_missing(const char *relative_path)
{
    if (strchr(relative_path, '\\'))
        return "is missing: the path has a backslash, as Windows writes it, and folders here are separated by '/'";
    return "is missing";
}

static const graft_file *open_beside(graft_reader *reader, const char *relative_path, const char **cause)
{
    const char *model_path = reader->path;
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
        *cause = errno == ENOENT ? why_missing(relative_path) : g_strerror(errno);
    if (!resolved || !lies_with_model(resolved, model_path))
        return NULL;
    const graft_file *file = file_open(reader->model->files, resolved, cause);
    if (file && is_lfs_pointer(file)) {
        *cause = lfs_advice;
        return NULL;
    }
    if (!file)
        return NULL;
    input_set_add(reader->model->files->data_names, path, reader->label);
    g_ptr_array_add(reader->model->paths_read, g_steal_pointer(&path));
    return file;
}

const graft_file *graft_reader_open(graft_reader *reader, const char *relative_path)
{
    const graft_file *file = g_hash_table_lookup(reader->asked, relative_path);
    if (file)
        return file;
    const char *cause = NULL;
    file = open_beside(reader, relative_path, &cause);
    g_hash_table_insert(reader->asked, g_strdup(relative_path), (void *)file);
    if (!file)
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
    return true;
}

/* For a model that is to be read from `file`, and takes `files` over. The caller frees `asked` and the model. */
static graft_reader start_reading(const graft_host *host, const graft_format *format, struct model_files *files,
                                  const graft_file *file)
{
    graft_reader reader = {.model = model_new(host, loader_ops(host->loader), format),
                           .file = file,
                           .asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    reader.model->files = files;
    reader.model->free_files = model_files_free;
    return reader;
}

static graft_model *load(graft_reader *reader, graft_error **error)
{
    graft_model *model = reader->model;
    model->label = arena_text(&model->arena, reader->label);
    graft_error *fault = NULL;
    if (read_model(reader) && !model_finish(model, &fault))
        graft_reader_fail(reader, "%s", graft_error_message(fault));
    graft_error_free(fault);
    /* If the main file was replaced meanwhile, the further files may be those of its successor. */
    if (reader->path && g_hash_table_size(reader->asked) > 0 && !file_is_at_path(reader->file)) {
        g_clear_pointer(&reader->error, graft_error_free);
        fail_input_changed(reader->label, &reader->error);
    }
    g_hash_table_unref(reader->asked);
    model->bytes_read = model->files->size;
    if (model_end_step(model, reader->error, error))
        return model;
    graft_model_free(model);
    return NULL;
}

static void fail_to_open(const char *path, const char *cause, graft_error **error)
{
    g_autofree char *backup = transaction_find_backup(path);
    if (backup)
        graft_error_set(error, GRAFT_MODEL_FAILED,
                        "%s: a run that was replacing it has not finished; the earlier files are in %s, and the next "
                        "run with this output puts them back",
                        path, backup);
    else
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", path, cause);
}

graft_model *model_load_as(const graft_host *host, const char *file, const char *path, const char *label,
                           const char *format, graft_error **error)
{
    struct model_files *files = model_files_new();
    /* Before it is opened, so that a file which takes its place in between counts as a change. */
    input_set_add(files->main_names, file, label);
    const char *cause = NULL;
    const graft_file *opened = file_open(files, file, &cause);
    if (!opened)
        fail_to_open(label, cause, error);
    const graft_format *found = opened ? host_find_format(host, format, path, error) : NULL;
    if (!found) {
        model_files_free(files);
        return NULL;
    }
    graft_reader reader = start_reading(host, found, files, opened);
    reader.path = arena_text(&reader.model->arena, path);
    reader.label = label;
    g_ptr_array_add(reader.model->paths_read, g_strdup(file));
    return load(&reader, error);
}

graft_model *graft_model_load(const graft_host *host, const char *path, const char *format, graft_error **error)
{
    return model_load_as(host, path, path, path, format, error);
}

graft_model *graft_model_load_bytes(const graft_host *host, const void *bytes, size_t size, const char *label,
                                    const char *format, graft_error **error)
{
    label = label ? label : "model";
    const graft_format *found = host_find_format(host, format, label, error);
    if (!found)
        return NULL;
    struct model_files *files = model_files_new();
    graft_reader reader = start_reading(host, found, files, file_from_bytes(files, bytes, size));
    reader.label = label;
    return load(&reader, error);
}

graft_model *graft_model_build(const graft_host *host, void (*build)(graft_model *model, void *data), void *data,
                               graft_error **error)
{
    /* Every model has a format. This one tells each writer that there are no origins to follow. */
    static const graft_format unread = {.size = sizeof unread, .name = "none"};
    graft_model *model = model_new(host, loader_ops(host->loader), &unread);
    build(model, data);
    if (!model_finish(model, error))
        g_clear_pointer(&model, graft_model_free);
    return model;
}

struct model_listing model_list(const graft_host *host, const graft_format *format, const char *path)
{
    struct model_files *files = model_files_new();
    const char *cause = NULL;
    graft_reader reader = start_reading(host, format, files, file_open(files, path, &cause));
    reader.path = path;
    reader.label = path;
    if (reader.file)
        read_model(&reader);
    struct model_listing listing = {reader.asked, files->mode};
    graft_error_free(reader.error);
    graft_model_free(reader.model);
    return listing;
}

uint64_t graft_model_bytes_read(const graft_model *model)
{
    return model->bytes_read;
}

const char *graft_model_path_read(const graft_model *model, int index)
{
    return (guint)index < model->paths_read->len ? model->paths_read->pdata[index] : NULL;
}
