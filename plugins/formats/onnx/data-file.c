#include "data-file.h"

#include "wire.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Names are taken from the lowest free number, so this many missing in a row mean that there are no more. */
enum { LONGEST_GAP = 8 };

static char *numbered_path(const char *model_path, unsigned number)
{
    return number ? g_strdup_printf("%s.%u.data", model_path, number) : g_strdup_printf("%s.data", model_path);
}

char *data_file_name(const char *model_path)
{
    for (unsigned number = 0;; number++) {
        g_autofree char *path = numbered_path(model_path, number);
        struct stat status;
        if (lstat(path, &status) != 0)
            return g_path_get_basename(path);
    }
}

static char *signature_for(const char *model_path)
{
    g_autofree char *name = g_path_get_basename(model_path);
    return g_strdup_printf("\nwritten by graft for %s\n", name);
}

void data_file_sign(graft_sink *sink, const char *model_path)
{
    g_autofree char *signature = signature_for(model_path);
    graft_sink_write(sink, signature, strlen(signature));
}

static bool is_signed(const char *path, const struct stat *status, const char *model_path)
{
    g_autofree char *signature = signature_for(model_path);
    ssize_t size = (ssize_t)strlen(signature);
    int descriptor = S_ISREG(status->st_mode) && status->st_size >= size ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    g_autofree char *ending = g_malloc0((size_t)size + 1);
    bool whole = pread(descriptor, ending, (size_t)size, status->st_size - size) == size;
    close(descriptor);
    return whole && strcmp(ending, signature) == 0;
}

struct search {
    struct wire wire;
    GHashTable *unused; /* names of data files */
};

static bool exclude_named(struct message message, void *data)
{
    struct search *search = data;
    FOR_EACH_FIELD(each, &search->wire, &message, message.proto == PROTO_TENSOR ? FIELD(TENSOR_EXTERNAL) : 0) {
        graft_string value = wire_bytes(&search->wire, field_message(&each.field), ENTRY_VALUE);
        g_autofree char *location = g_strndup(value.data, value.size);
        const char *slash = strrchr(location, '/');
        g_hash_table_remove(search->unused, slash ? slash + 1 : location);
    }
    return true;
}

static gboolean is_in_text(void *name, void *value G_GNUC_UNUSED, void *file)
{
    return memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), name, strlen(name)) != NULL;
}

/* Any file may be a model, as a backup often has another suffix. Other files fail the check within a few bytes. */
static void exclude_used_by(const char *path, GHashTable *unused)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    if (!mapped && graft_has_suffix(path, ".onnx"))
        g_hash_table_remove_all(unused);
    if (!mapped || g_mapped_file_get_length(mapped) == 0)
        return;
    if (graft_has_suffix(path, ".onnxtxt") || graft_has_suffix(path, ".onnxtext"))
        g_hash_table_foreach_remove(unused, is_in_text, mapped);
    struct search search = {{.bytes = {g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped)}}, unused};
    g_autofree char *fault = wire_check(&search.wire, NULL);
    if (!fault && search.wire.has_locations)
        wire_walk(&search.wire, wire_root(&search.wire), exclude_named, &search);
    wire_clear(&search.wire);
}

/* A link to the output is about to mean the new model, unless the output is itself a link and so is not followed. */
static bool leads_to(const char *path, const struct stat *output)
{
    struct stat status;
    return S_ISREG(output->st_mode) && g_file_test(path, G_FILE_TEST_IS_SYMLINK) && stat(path, &status) == 0 &&
           status.st_dev == output->st_dev && status.st_ino == output->st_ino && status.st_nlink == 1;
}

static void exclude_shared(const char *model_path, const char *self_contained, GHashTable *unused)
{
    g_autofree char *folder = g_path_get_dirname(model_path);
    g_autofree char *own_name = g_path_get_basename(model_path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    struct stat output = {0};
    lstat(model_path, &output);
    if (!listing)
        g_hash_table_remove_all(unused);
    g_autofree char *names = g_strdup(self_contained ? self_contained : "");
    g_autoptr(GHashTable) skipped = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(skipped, own_name);
    for (char *rest = names; rest;)
        g_hash_table_add(skipped, strsep(&rest, "/"));
    while (g_hash_table_size(unused) > 0) {
        const char *name = g_dir_read_name(listing);
        if (!name)
            break;
        if (g_str_has_suffix(name, ".data") || g_hash_table_contains(skipped, name))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!leads_to(path, &output))
            exclude_used_by(path, unused);
    }
}

void data_files_retire(graft_writer *writer)
{
    const char *model_path = graft_writer_path(writer);
    g_autoptr(GHashTable) unused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned number = 0, gap = 0; gap < LONGEST_GAP; number++) {
        g_autofree char *path = numbered_path(model_path, number);
        g_autofree char *name = g_path_get_basename(path);
        struct stat status;
        gap = lstat(path, &status) == 0 ? 0 : gap + 1;
        /* Another run may take a free name before this one publishes. */
        if (gap > 0)
            graft_writer_retire(writer, name);
        else if (is_signed(path, &status, model_path))
            g_hash_table_add(unused, g_steal_pointer(&name));
    }
    if (g_hash_table_size(unused) > 0)
        exclude_shared(model_path, graft_writer_setting(writer, "self-contained"), unused);
    GHashTableIter names;
    g_hash_table_iter_init(&names, unused);
    for (void *name; g_hash_table_iter_next(&names, &name, NULL);)
        graft_writer_retire(writer, name);
}
