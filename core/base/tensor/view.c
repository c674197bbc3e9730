/* Tensors that hold no elements: they show another's in a new type or shape, or have a plugin compute them. */
#include "core/base/tensor/layout.h"

#include <glib.h>

struct view {
    graft_tensor *base;
    graft_dtype dtype;
};

static bool read_view(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    const struct view *view = data;
    if (as == view->dtype || view->base->dtype == view->dtype)
        return graft_tensor_read(view->base, first, count, as, buffer);
    enum { PIECE = 1024 };
    uint64_t piece[PIECE];
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t size = MIN(count - done, PIECE);
        if (!graft_tensor_read(view->base, first + done, size, view->dtype, piece) ||
            !graft_dtype_convert(view->dtype, piece, as, (char *)buffer + done * graft_dtype_size(as), size))
            return false;
    }
    return true;
}

static void destroy_view(void *data)
{
    graft_tensor_release(((struct view *)data)->base);
    g_free(data);
}

static int64_t grain_of_view(const void *view, const graft_model *model)
{
    return tensor_grain(((const struct view *)view)->base, model);
}

graft_tensor *graft_tensor_view(const graft_tensor *tensor, graft_dtype dtype, graft_ints shape)
{
    static const struct tensor_source source = {.read = read_view, .destroy = destroy_view, .grain = grain_of_view};
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || shape_count(shape) != tensor->count ||
        !dtype_converts(tensor->dtype, dtype))
        return NULL;
    struct view *view = g_new(struct view, 1);
    *view = (struct view){graft_tensor_retain(tensor), dtype};
    return tensor_new_lazy(dtype, shape, &source, view);
}

struct filled {
    graft_dtype dtype;
    graft_tensor_filler *fill;
    void *data;
    void (*destroy)(void *data);
};

static bool read_filled(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    const struct filled *filled = data;
    if (as == filled->dtype)
        return filled->fill(filled->data, first, count, buffer);
    enum { PIECE = 1 << 18 }; /* each call of the filler may have to prepare a whole block */
    g_autofree void *piece = g_malloc_n((size_t)MIN(count, PIECE), graft_dtype_size(filled->dtype));
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t size = MIN(count - done, PIECE);
        if (!filled->fill(filled->data, first + done, size, piece) ||
            !graft_dtype_convert(filled->dtype, piece, as, (char *)buffer + done * graft_dtype_size(as), size))
            return false;
    }
    return true;
}

static void destroy_filled(void *data)
{
    struct filled *filled = data;
    if (filled->destroy)
        filled->destroy(filled->data);
    g_free(filled);
}

graft_tensor *graft_tensor_new_lazy(graft_dtype dtype, graft_ints shape, graft_tensor_filler *fill, void *data,
                                    void (*destroy)(void *data))
{
    static const struct tensor_source source = {.read = read_filled, .destroy = destroy_filled};
    struct filled *filled = g_new(struct filled, 1);
    *filled = (struct filled){dtype, fill, data, destroy};
    if (dtype != GRAFT_STRING && graft_dtype_size(dtype))
        return tensor_new_lazy(dtype, shape, &source, filled);
    destroy_filled(filled);
    return NULL;
}
