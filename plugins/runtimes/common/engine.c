#include "plugins/runtimes/common/engine.h"

#include <dlfcn.h>
#include <string.h>

/* The file of that name, with or without a version after it; NULL if there is none. The caller frees the path. */
static char *find_in_folder(const char *folder, const char *name)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *first = NULL;
    for (const char *entry; listing && (entry = g_dir_read_name(listing));)
        if (g_str_has_prefix(entry, name) && (!first || strcmp(entry, first) < 0)) {
            g_free(first);
            first = g_strdup(entry);
        }
    return first ? g_build_filename(folder, first, NULL) : NULL;
}

static void *open_library(const struct engine *engine, graft_error **error)
{
    const int mode = RTLD_NOW | RTLD_LOCAL;
    const char *named = g_getenv(engine->variable);
    bool is_named = named && *named;
    g_autofree char *found = find_in_folder(is_named ? named : engine->folder, engine->file);
    const char *path = is_named && !found ? named : found;
    void *library = dlopen(path ? path : engine->file, mode);
    if (!library && !path && engine->soname)
        library = dlopen(engine->soname, mode);
    if (!library)
        graft_error_set(error, is_named ? GRAFT_BAD_USAGE : GRAFT_MODEL_FAILED,
                        "%s cannot be loaded%s%s (%s); install it with `pip install %s`, and set %s to its library, "
                        "site-packages/%s/%s/%s.*",
                        engine->title, is_named ? " from " : "", is_named ? engine->variable : "", dlerror(),
                        engine->package, engine->variable, engine->package, engine->place, engine->file);
    return library;
}

/* Each plugin has its own copy of this file, and one engine. */
const char *engine_start(const struct engine *engine, graft_error **error)
{
    static GMutex lock;
    static const char *version;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    void *library = version ? NULL : open_library(engine, error);
    if (library)
        version = engine->bind(library, error);
    return version;
}

bool engine_fail(const char *message, graft_error **error)
{
    g_autofree char *line = g_strdelimit(g_strdup(message), "\n", ' ');
    return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", g_strstrip(line));
}

bool evaluate_once(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                   const graft_value *const *wanted, graft_tensor **results, int wanted_count, graft_error **error)
{
    graft_session *session = graft_session_new(&bundled_runtime, given, given_count, wanted, wanted_count, 0, error);
    bool has_run = session && graft_session_run(session, tensors, results, error);
    graft_session_free(session);
    return has_run;
}

const struct element_type *element_type_by_dtype(const struct element_type *table, graft_dtype dtype,
                                                 graft_error **error)
{
    for (; table->dtype; table++)
        if (table->dtype == dtype)
            return table;
    graft_error_set(error, GRAFT_MODEL_FAILED, "it takes no input of the type %s", graft_dtype_name(dtype));
    return NULL;
}

const struct element_type *element_type_by_code(const struct element_type *table, unsigned code, graft_error **error)
{
    for (; table->dtype; table++)
        if (table->code == code)
            return table;
    graft_error_set(error, GRAFT_MODEL_FAILED, "a result has its element type %u, which graft cannot read", code);
    return NULL;
}

bool pack_elements(const graft_tensor *tensor, void *buffer, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    size_t bits = (size_t)graft_dtype_bits(dtype), count = (size_t)graft_tensor_count(tensor);
    g_autofree uint8_t *unpacked = bits < 8 ? g_malloc(count) : NULL;
    if (count && !graft_tensor_read(tensor, 0, (int64_t)count, dtype, unpacked ? unpacked : buffer))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "an input cannot be read");
    if (!unpacked)
        return true;
    memset(buffer, 0, (size_t)graft_tensor_bytes(tensor));
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)buffer)[i * bits / 8] |= (unpacked[i] & ((1U << bits) - 1)) << (i * bits % 8);
    return true;
}

graft_tensor *unpack_elements(graft_dtype dtype, graft_ints shape, size_t count, const void *buffer,
                              graft_error **error)
{
    size_t bits = (size_t)graft_dtype_bits(dtype);
    g_autofree uint8_t *unpacked = bits < 8 ? g_malloc(count) : NULL;
    for (size_t i = 0; unpacked && i < count; i++)
        unpacked[i] = ((const uint8_t *)buffer)[i * bits / 8] >> (i * bits % 8) & ((1U << bits) - 1);
    graft_tensor *tensor = graft_tensor_new(dtype, shape, dtype, unpacked ? unpacked : buffer);
    if (!tensor)
        graft_error_set(error, GRAFT_MODEL_FAILED, "a result is too large");
    return tensor;
}

bool drop_results(graft_tensor **results, int count)
{
    for (int i = 0; i < count; i++)
        g_clear_pointer(&results[i], graft_tensor_release);
    return false;
}
