#include "tools/samples/tensor-file.h"

/* GLib's strings end the program when they cannot grow, so a size is tried first. */
static bool can_allocate(size_t size)
{
    g_autofree void *trial = g_try_malloc(size + 1);
    return trial != NULL;
}

GPtrArray *tensor_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
}

bool append_elements(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    size_t start = bytes->len, size = count * graft_dtype_size(dtype);
    if (graft_dtype_size(dtype) == 0)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: its element type, %d, cannot be read", label, dtype);
    if (!can_allocate(2 * (start + size)))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %zu bytes do not fit in memory", label, size);
    g_string_set_size(bytes, start + size);
    return graft_tensor_read(tensor, 0, count, dtype, bytes->str + start) ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "%s: its elements cannot be read", label);
}
