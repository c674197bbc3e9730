/* NumPy's .npz: a zip archive of .npy files. */
#include "tools/samples/npz.h"
#include "tools/samples/npy.h"

#include <graft/format.h>
#include <string.h>
#include <zip.h>

/* An archive can be a thousand times smaller than what it holds. */
#define MOST_BYTES (UINT64_C(1) << 32)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_t, zip_discard)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_file_t, zip_fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_source_t, zip_source_free)

static zip_t *open_archive(const char *path, graft_error **error)
{
    int code = 0;
    zip_t *archive = zip_open(path, ZIP_RDONLY, &code);
    if (!archive) {
        zip_error_t cause;
        zip_error_init_with_code(&cause, code);
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", path, zip_error_strerror(&cause));
        zip_error_fini(&cause);
    }
    return archive;
}

/* The checksum is compared only by a read that finds the end, so `bytes` has room for one more. */
static bool read_whole(zip_file_t *file, char *bytes, zip_uint64_t size)
{
    return zip_fread(file, bytes, size) == (zip_int64_t)size && zip_fread(file, bytes + size, 1) == 0;
}

static graft_tensor *read_entry(zip_t *archive, const zip_stat_t *entry, const char *path, graft_error **error)
{
    g_autofree char *label = g_strdup_printf("%s: %s", path, entry->name);
    g_autoptr(zip_file_t) file = zip_fopen_index(archive, entry->index, 0);
    g_autofree char *bytes = g_try_malloc(entry->size + 1);
    const char *fault;
    if (!file)
        fault = zip_strerror(archive);
    else if (!bytes)
        fault = "out of memory";
    else if (!read_whole(file, bytes, entry->size))
        fault = "the entry is damaged";
    else
        return npy_decode((graft_string){bytes, entry->size}, label, error);
    graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", label, fault);
    return NULL;
}

static GHashTable *npz_read(const char *path, graft_error **error)
{
    g_autoptr(zip_t) archive = open_archive(path, error);
    if (!archive)
        return NULL;
    g_autoptr(GHashTable) tensors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)graft_tensor_release);
    zip_stat_t entry;
    for (uint64_t index = 0, room = MOST_BYTES; zip_stat_index(archive, index, 0, &entry) == 0; index++) {
        if (entry.size > room) {
            graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it unpacks to more than 4 GiB", path);
            return NULL;
        }
        room -= entry.size;
        graft_tensor *tensor = read_entry(archive, &entry, path, error);
        if (!tensor)
            return NULL;
        size_t length = strlen(entry.name) - (graft_has_suffix(entry.name, ".npy") ? strlen(".npy") : 0);
        g_hash_table_insert(tensors, g_strndup(entry.name, length), tensor);
    }
    return g_steal_pointer(&tensors);
}

static bool add_entry(zip_t *archive, const char *name, const GString *content)
{
    g_autofree char *entry = g_strconcat(name, ".npy", NULL);
    zip_source_t *source = zip_source_buffer(archive, content->str, content->len, 0);
    zip_int64_t index = source ? zip_file_add(archive, entry, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
}

static GString *read_source(zip_source_t *source)
{
    zip_stat_t status;
    if (zip_source_stat(source, &status) != 0 || zip_source_open(source) != 0)
        return NULL;
    g_autoptr(GString) bytes = g_string_set_size(g_string_new(NULL), status.size);
    bool is_whole = zip_source_read(source, bytes->str, bytes->len) == (zip_int64_t)bytes->len;
    zip_source_close(source);
    return is_whole ? g_steal_pointer(&bytes) : NULL;
}

static GString *npz_encode(const GPtrArray *names, const GPtrArray *contents, graft_error **error)
{
    g_autoptr(zip_source_t) memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *archive = memory ? zip_open_from_source(memory, ZIP_TRUNCATE, NULL) : NULL;
    if (archive)
        zip_source_keep(memory);
    bool added = archive != NULL;
    for (guint i = 0; added && i < names->len; i++)
        added = add_entry(archive, names->pdata[i], contents->pdata[i]);
    bool closed = added && zip_close(archive) == 0;
    if (!closed)
        zip_discard(archive);
    GString *bytes = closed ? read_source(memory) : NULL;
    if (!bytes)
        graft_error_set(error, GRAFT_MODEL_FAILED, "the results do not fit in memory as an .npz file");
    return bytes;
}

__attribute__((visibility("default"))) const struct npz_codec npz_codec = {npz_read, npz_encode};
