/* The weights file: first the ranges of the old one that are still in use, then the new tensors. */
#include "layer-writing.h"

#include <math.h>

/* A Convert layer and its edge take more bytes than float16 saves on a tensor of this size. */
enum { MOST_PLAIN_ELEMENTS = 256 };

bool needs_compression(const struct ir_model *source, const graft_tensor *tensor)
{
    return source && source->is_compressed && graft_tensor_dtype(tensor) == GRAFT_FLOAT32 &&
           graft_tensor_count(tensor) > MOST_PLAIN_ELEMENTS;
}

static bool fits_float16(double number, void *data G_GNUC_UNUSED)
{
    uint16_t half;
    double back;
    graft_dtype_convert(GRAFT_FLOAT64, &number, GRAFT_FLOAT16, &half, 1);
    graft_dtype_convert(GRAFT_FLOAT16, &half, GRAFT_FLOAT64, &back, 1);
    return back == number || isnan(number);
}

bool is_exactly_float16(const graft_tensor *tensor)
{
    return graft_tensor_all(tensor, fits_float16, NULL);
}

static uint64_t element_size(const struct layer *constant)
{
    return (uint64_t)CLAMP(graft_dtype_bits(constant->outputs->dtype) / 8, 1, 8);
}

static void align(graft_sink *sink, uint64_t alignment)
{
    static const char zeros[8];
    graft_sink_write(sink, zeros, (alignment - graft_sink_size(sink) % alignment) % alignment);
}

static int by_old_offset(const void *a, const void *b)
{
    const struct ir_layer *x = (*(struct layer *const *)a)->as_read, *y = (*(struct layer *const *)b)->as_read;
    return (x->offset > y->offset) - (x->offset < y->offset);
}

/* Ranges that overlapped still do, and one that was aligned still is. */
static void copy_ranges(const struct output *out, GPtrArray *constants, graft_sink *sink)
{
    g_ptr_array_sort(constants, by_old_offset);
    uint64_t end = 0; /* of what has been copied, in the old file */
    for (guint i = 0; i < constants->len; i++) {
        struct layer *layer = constants->pdata[i];
        uint64_t offset = layer->as_read->offset, size = layer->as_read->size;
        if (offset >= end) {
            if (offset % element_size(layer) == 0)
                align(sink, element_size(layer));
            end = offset;
        }
        layer->offset = graft_sink_size(sink) - (end - offset);
        if (offset + size > end) {
            graft_sink_copy(sink, out->source->weights, end, offset + size - end);
            end = offset + size;
        }
    }
}

static bool is_small(const graft_tensor *tensor)
{
    return graft_tensor_bytes(tensor) <= 1 << 16;
}

static guint hash_constant(const void *layer)
{
    const graft_tensor *tensor = ((const struct layer *)layer)->tensor;
    return is_small(tensor) ? (guint)graft_tensor_sample_hash(tensor) : g_direct_hash(tensor);
}

/* Comparing large tensors would compute them again. One has several layers if several bodies read it. */
static gboolean same_constant(const void *a, const void *b)
{
    const graft_tensor *x = ((const struct layer *)a)->tensor, *y = ((const struct layer *)b)->tensor;
    return x == y || (is_small(x) && graft_tensor_equal(x, y));
}

/* Returns whether there were any. */
static bool append_tensors(const struct output *out, graft_sink *sink)
{
    bool any = false;
    g_autoptr(GHashTable) written = g_hash_table_new(hash_constant, same_constant);
    for (guint i = 0; i < out->layers->len; i++) {
        struct layer *layer = out->layers->pdata[i];
        if (!layer->tensor)
            continue;
        any = true;
        const struct layer *same = g_hash_table_lookup(written, layer);
        if (same) {
            layer->offset = same->offset;
            continue;
        }
        align(sink, element_size(layer));
        layer->offset = graft_sink_size(sink);
        graft_sink_tensor(sink, layer->tensor);
        g_hash_table_add(written, layer);
    }
    return any;
}

void write_weights(struct output *out, graft_sink *sink)
{
    g_autoptr(GPtrArray) constants = g_ptr_array_new();
    for (guint i = 0; i < out->layers->len; i++) {
        struct layer *layer = out->layers->pdata[i];
        if (layer->as_read && layer->as_read->kind == LAYER_CONST)
            g_ptr_array_add(constants, layer);
    }
    copy_ranges(out, constants, sink);
    bool has_new = append_tensors(out, sink);
    /* OpenVINO cannot read even an empty constant from an empty file. */
    if (graft_sink_size(sink) == 0 && (has_new || constants->len))
        graft_sink_write(sink, "", 1);
}
