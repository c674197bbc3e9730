/* What an output may replace, and who may read it. transaction.c does the replacing. */
#include "core/host/io/output.h"
#include "core/host/host.h"
#include "core/host/io/extents.h"
#include "core/host/io/file.h"
#include "core/host/io/input-set.h"
#include "core/host/io/load.h"
#include "core/ir/graph/model.h"

#include <errno.h>
#include <graft/model.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* What may be replaced */

/* The name under which the output's model was read, if the output replaces it; else NULL. */
static struct input_name *name_in_place(const graft_output *output)
{
    const struct model_files *files = output->model ? output->model->files : NULL;
    return files ? input_set_find(files->main_names, output->transaction.path, NULL) : NULL;
}

/* An input that reads the file at `path`, apart from a model that is updated in place; else NULL. */
static const struct input_name *find_reader(const graft_output *output, const char *path)
{
    const struct input_name *in_place = name_in_place(output);
    const struct model_files *files = output->model && !in_place ? output->model->files : NULL;
    const struct input_set *sets[] = {output->sources, output->host->inputs, files ? files->main_names : NULL,
                                      files ? files->data_names : NULL};
    const struct input_name *reader = NULL;
    for (size_t i = 0; !reader && i < G_N_ELEMENTS(sets) && sets[i]; i++)
        reader = input_set_find(sets[i], path, in_place ? in_place->model : NULL);
    for (guint i = 0; !reader && output->model && i < output->model->loaded->len; i++) {
        files = ((const graft_model *)output->model->loaded->pdata[i])->files;
        reader = input_set_find(files->main_names, path, NULL);
        reader = reader ? reader : input_set_find(files->data_names, path, NULL);
    }
    return reader;
}

static bool refuse_input(const graft_output *output, const char *path, const struct input_name *reader,
                         graft_error **error)
{
    g_autofree char *cause = reader->model ? g_strdup_printf("the input %s reads it", reader->model)
                                           : g_strdup("this run uses it for something else");
    return transaction_fail(&output->transaction, path, cause, error);
}

static bool check_path(const graft_output *output, const char *path, graft_error **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return transaction_fail(&output->transaction, path,
                                S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file", error);
    if (lstat(path, &status) != 0)
        return errno == ENOENT || transaction_fail(&output->transaction, path, g_strerror(errno), error);
    const struct input_name *reader = find_reader(output, path);
    return !reader || refuse_input(output, path, reader, error);
}

/* Another program's new model must not give way to the result of the one before it. */
static bool check_model_unchanged(const graft_output *output, graft_error **error)
{
    const struct input_name *in_place = name_in_place(output);
    struct stat status;
    if (in_place && lstat(output->transaction.path, &status) == 0 && status.st_ino != in_place->inode)
        return fail_input_changed(output->transaction.path, error);
    return !output->model || graft_model_check_files(output->model, error);
}

/* Whether replacing the file at its path would lose no bytes: there are none, or the new file has the same. */
static bool loses_nothing(const struct new_file *file)
{
    struct stat old, new;
    if (lstat(file->path, &old) != 0 || old.st_size == 0)
        return true;
    if (!S_ISREG(old.st_mode) || fstat(file->descriptor, &new) != 0 || old.st_size != new.st_size)
        return false;
    g_autoptr(GMappedFile) before = g_mapped_file_new(file->path, false, NULL);
    g_autoptr(GMappedFile) after = g_mapped_file_new(file->staged, false, NULL);
    if (!before || !after)
        return false;
    g_autoptr(GBytes) old_bytes = g_mapped_file_get_bytes(before);
    g_autoptr(GBytes) new_bytes = g_mapped_file_get_bytes(after);
    return g_bytes_equal(old_bytes, new_bytes);
}

/* A format that is never read cannot tell, so its main file is taken to have the sidecars that the new one has. */
static bool belongs_to(const graft_output *output, const struct model_listing *present, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    if (!output->format->read)
        return g_file_test(output->transaction.path, G_FILE_TEST_EXISTS);
    return present->names && g_hash_table_contains(present->names, name);
}

static bool check_sidecars(graft_output *output, const struct model_listing *present, graft_error **error)
{
    struct transaction *transaction = &output->transaction;
    for (guint i = 1; i < transaction->files->len; i++) {
        const struct new_file *file = transaction->files->pdata[i];
        struct stat status;
        bool belongs = belongs_to(output, present, file->path);
        if (!belongs && !loses_nothing(file))
            return transaction_fail(transaction, file->path,
                                    "it exists, and is no part of a model at the output's path; move it away, or give "
                                    "the output another name",
                                    error);
        transaction->moves_aside |= belongs || lstat(file->path, &status) == 0;
    }
    return true;
}

static bool is_new_file(const struct transaction *transaction, const char *path)
{
    for (guint i = 0; i < transaction->files->len; i++)
        if (g_str_equal(((const struct new_file *)transaction->files->pdata[i])->path, path))
            return true;
    return false;
}

static bool retires_a_file(const struct transaction *transaction)
{
    for (guint i = 0; i < transaction->retired->len; i++)
        if (access(transaction->retired->pdata[i], F_OK) == 0)
            return true;
    return false;
}

static void spare_retired(graft_output *output, const struct model_listing *present)
{
    GPtrArray *retired = output->transaction.retired;
    for (guint i = retired->len; i-- > 0;) {
        const char *path = retired->pdata[i];
        if (!belongs_to(output, present, path) || find_reader(output, path) || is_new_file(&output->transaction, path))
            g_ptr_array_remove_index_fast(retired, i);
    }
}

/* Permissions */

static mode_t mode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0777;
}

/* Gives a new file the owner, access list and mode of the regular file at `path`, within `most`.
 * Best effort: only root may give a file away, and some file systems have none of the three. */
static bool take_permissions(const struct new_file *file, const char *path, mode_t most)
{
    static const char access_list[] = "system.posix_acl_access";
    struct stat old;
    if (lstat(path, &old) != 0 || !S_ISREG(old.st_mode))
        return false;
    mode_t mode = old.st_mode & most;
    /* The rights of one group must not pass to another. */
    if (fchown(file->descriptor, old.st_uid, old.st_gid) != 0 && fchown(file->descriptor, (uid_t)-1, old.st_gid) != 0)
        mode &= ~S_IRWXG | mode << 3;
    g_autofree char *list = g_malloc(XATTR_SIZE_MAX);
    ssize_t size = lgetxattr(path, access_list, list, XATTR_SIZE_MAX);
    if (size > 0)
        fsetxattr(file->descriptor, access_list, list, (size_t)size, 0);
    else
        fremovexattr(file->descriptor, access_list);
    fchmod(file->descriptor, mode);
    return true;
}

/* A sidecar with a new name is no more open than the model that it replaces, either. */
static void keep_permissions(const graft_output *output, const struct model_listing *present)
{
    for (guint i = 0; i < output->transaction.files->len; i++) {
        const struct new_file *file = output->transaction.files->pdata[i];
        if (!take_permissions(file, file->path, 0777) && i > 0)
            take_permissions(file, output->transaction.path, present->mode & output->mode);
    }
}

/* The steps */

graft_output *graft_output_new(const graft_host *host, const char *path, const char *const *sources,
                               graft_error **error)
{
    graft_output *output = g_new(graft_output, 1);
    *output = (graft_output){.host = host, .sources = input_set_new(), .mode = 0666};
    transaction_init(&output->transaction, path);
    for (; sources && *sources; sources++) {
        input_set_add(output->sources, *sources, NULL);
        output->mode &= mode_of(*sources);
    }
    const struct input_name *source = input_set_find(output->sources, path, NULL);
    if (source ? refuse_input(output, path, source, error) : transaction_recover(&output->transaction, error))
        return output;
    graft_output_free(output);
    return NULL;
}

void graft_output_free(graft_output *output)
{
    if (!output)
        return;
    input_set_free(output->sources);
    transaction_clear(&output->transaction);
    g_free(output);
}

/* A file that takes the place of a symbolic link is no more open than the link's target. */
struct new_file *output_create(graft_output *output, const char *path, graft_error **error)
{
    if (!check_path(output, path, error))
        return NULL;
    mode_t mode = output->mode & mode_of(path) & mode_of(output->transaction.path);
    return transaction_create(&output->transaction, path, mode | (output->model ? S_IRUSR : S_IRUSR | S_IWUSR), error);
}

bool graft_output_write(graft_output *output, const void *bytes, size_t size, graft_error **error)
{
    const struct new_file *file = output_create(output, output->transaction.path, error);
    if (!file)
        return false;
    int failure = write_at(file->descriptor, 0, bytes, size);
    output->is_written = !failure;
    return !failure || transaction_fail(&output->transaction, file->path, g_strerror(failure), error);
}

static bool stage(graft_output *output, graft_error **error)
{
    if (!output->is_written)
        return transaction_fail(&output->transaction, output->transaction.path, "nothing is waiting", error);
    return transaction_stage(&output->transaction, error);
}

const char *graft_output_stage(graft_output *output, graft_error **error)
{
    if (!stage(output, error))
        return NULL;
    signals_release(&output->transaction.signals); /* the caller may take long */
    return ((const struct new_file *)output->transaction.files->pdata[0])->staged;
}

graft_model *graft_output_load(graft_output *output, graft_error **error)
{
    const char *staged = graft_output_stage(output, error);
    if (!staged)
        return NULL;
    g_autofree char *name = g_path_get_basename(output->transaction.path);
    g_autofree char *path = g_build_filename(output->transaction.work_folder, name, NULL);
    const char *format = output->format ? output->format->name : NULL;
    return model_load_as(output->host, staged, path, output->transaction.path, format, error);
}

static void note_published(const graft_output *output, struct input_name *in_place)
{
    struct stat status;
    if (in_place && lstat(output->transaction.path, &status) == 0)
        in_place->inode = status.st_ino;
    graft_model *model = (graft_model *)output->model;
    g_ptr_array_set_size(model->paths_written, 0);
    for (guint i = 0; i < output->transaction.files->len; i++)
        g_ptr_array_add(model->paths_written, g_strdup(((struct new_file *)output->transaction.files->pdata[i])->path));
}

/* Under the lock, since another process may have published there since the files were begun. */
static bool prepare(graft_output *output, graft_error **error)
{
    struct transaction *transaction = &output->transaction;
    for (guint i = 0; i < transaction->files->len; i++)
        if (!check_path(output, ((const struct new_file *)transaction->files->pdata[i])->path, error))
            return false;
    /* Reading the model that is there takes time, and serves only to tell its files from others. */
    struct model_listing present = {0};
    if (transaction->files->len > 1 || retires_a_file(transaction))
        present = model_list(output->host, output->format, transaction->path);
    bool is_allowed = check_sidecars(output, &present, error);
    spare_retired(output, &present);
    keep_permissions(output, &present);
    g_clear_pointer(&present.names, g_hash_table_unref);
    return is_allowed && transaction_sync(transaction, error) && check_model_unchanged(output, error);
}

static bool publish(graft_output *output, graft_error **error)
{
    struct transaction *transaction = &output->transaction;
    /* Syncing takes long, so it comes while Ctrl-C can still end the process and leave nothing. */
    if (!transaction_sync(transaction, error))
        return false;
    if (output->is_written && transaction_try_to_link(transaction))
        return true;
    return stage(output, error) && prepare(output, error) && transaction_commit(transaction, error);
}

bool graft_output_publish(graft_output *output, graft_error **error)
{
    struct input_name *in_place = name_in_place(output);
    bool is_published = publish(output, error);
    output->is_written = false;
    if (is_published && output->model)
        note_published(output, in_place);
    return is_published;
}
