/* Questions about all of a tensor's elements, answered a block at a time. */
#include "core/base/tensor/layout.h"

#include <glib.h>
#include <string.h>
#include <xxhash.h>

enum { FIRST_BLOCK = 64, LARGEST_BLOCK = 1 << 15, SHORT_SAMPLE = 2, LONG_SAMPLE = 16 };

/* Blocks grow, so that an early answer costs little. Their lengths depend on the tensor's count alone. */
struct scan {
    const graft_tensor *tensor;
    graft_dtype as;
    int64_t first, count;
    const void *block;
    void *buffer;
    bool failed;
};

static void scan_clear(struct scan *scan)
{
    g_free(scan->buffer);
}

#define SCAN(name, of, type) __attribute__((cleanup(scan_clear))) struct scan name = {.tensor = (of), .as = (type)}

static bool scan_next(struct scan *scan)
{
    const graft_tensor *tensor = scan->tensor;
    size_t size = graft_dtype_size(scan->as);
    int64_t room = scan->count;
    scan->first += scan->count;
    scan->count = MIN(CLAMP(scan->count * 8, FIRST_BLOCK, LARGEST_BLOCK), tensor->count - scan->first);
    if (scan->count == 0)
        return false;
    if (tensor->elements && tensor->dtype == scan->as && size) {
        scan->block = (const char *)tensor->elements + scan->first * size;
        return true;
    }
    if (scan->count > room)
        scan->block = scan->buffer = g_realloc(scan->buffer, (size_t)scan->count * size);
    scan->failed = !graft_tensor_read(tensor, scan->first, scan->count, scan->as, scan->buffer);
    return !scan->failed;
}

bool graft_tensor_all(const graft_tensor *tensor, bool (*test)(double element, void *data), void *data)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || !dtype_converts(tensor->dtype, GRAFT_FLOAT64))
        return false;
    /* Most tests fail at once, and each element of a transposed weight is a read of its own. */
    double first;
    if (tensor->count && !(graft_tensor_read(tensor, 0, 1, GRAFT_FLOAT64, &first) && test(first, data)))
        return false;
    SCAN(scan, tensor, GRAFT_FLOAT64);
    scan.first = tensor->count > 0;
    while (scan_next(&scan))
        for (int64_t i = 0; i < scan.count; i++)
            if (!test(((const double *)scan.block)[i], data))
                return false;
    return !scan.failed;
}

int64_t graft_tensor_bytes(const graft_tensor *tensor)
{
    if (!tensor)
        return 0;
    int64_t bytes = 0;
    if (tensor->kind != GRAFT_KIND_TENSOR) {
        for (int64_t i = 0; i < tensor->count; i++)
            bytes += graft_tensor_bytes(graft_tensor_part(tensor, i));
        return bytes;
    }
    if (tensor->dtype != GRAFT_STRING) {
        int bits = graft_dtype_bits(tensor->dtype);
        int64_t group = bits % 3 == 0 ? 3 : 1; /* 3- and 6-bit elements are packed three bytes at a time */
        return (tensor->count * bits + 8 * group - 1) / (8 * group) * group;
    }
    SCAN(scan, tensor, GRAFT_STRING);
    while (scan_next(&scan))
        for (int64_t i = 0; i < scan.count; i++)
            bytes += (int64_t)((const graft_string *)scan.block)[i].size;
    return bytes;
}

static bool blocks_equal(graft_dtype dtype, const void *a, const void *b, int64_t count)
{
    if (dtype != GRAFT_STRING)
        return memcmp(a, b, (size_t)count * graft_dtype_size(dtype)) == 0;
    const graft_string *left = a, *right = b;
    for (int64_t i = 0; i < count; i++)
        if (left[i].size != right[i].size || (left[i].size && memcmp(left[i].data, right[i].data, left[i].size) != 0))
            return false;
    return true;
}

static bool elements_equal(const graft_tensor *a, const graft_tensor *b)
{
    if (!graft_dtype_size(a->dtype))
        return false;
    if (a->source && a->source == b->source && a->source->same && a->source->same(a->data, b->data))
        return true;
    SCAN(left, a, a->dtype);
    SCAN(right, b, b->dtype);
    while (scan_next(&left))
        if (!scan_next(&right) || !blocks_equal(a->dtype, left.block, right.block, left.count))
            return false;
    return !left.failed;
}

bool graft_tensor_equal(const graft_tensor *a, const graft_tensor *b)
{
    if (!a || !b || a == b)
        return a && a == b;
    if (a->kind != b->kind || a->dtype != b->dtype || a->count != b->count || a->rank != b->rank ||
        memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) != 0 || (a->hash && b->hash && a->hash != b->hash))
        return false;
    if (a->kind == GRAFT_KIND_TENSOR)
        return elements_equal(a, b);
    for (int64_t i = 0; i < a->count; i++)
        if (!graft_tensor_equal(graft_tensor_part(a, i), graft_tensor_part(b, i)))
            return false;
    return true;
}

static uint64_t hash_header(const graft_tensor *tensor)
{
    return XXH3_64bits_withSeed(tensor->shape, tensor->rank * sizeof *tensor->shape,
                                (uint64_t)tensor->dtype << 8 | tensor->kind);
}

static uint64_t hash_block(uint64_t hash, graft_dtype dtype, const void *block, int64_t count)
{
    if (dtype != GRAFT_STRING)
        return XXH3_64bits_withSeed(block, (size_t)count * graft_dtype_size(dtype), hash);
    const graft_string *strings = block;
    for (int64_t i = 0; i < count; i++)
        hash = XXH3_64bits_withSeed(strings[i].data, strings[i].size, hash);
    return hash;
}

/* Each element of a transposed weight is a read of its own. Two tell dense weights apart, but not pruned ones. */
static uint64_t hash_sample_at(uint64_t hash, const graft_tensor *tensor, int64_t first)
{
    graft_string sample[LONG_SAMPLE]; /* no element is larger */
    graft_dtype dtype = tensor->dtype;
    size_t size = graft_dtype_size(dtype);
    if (size > 1 && graft_tensor_read(tensor, first, SHORT_SAMPLE, dtype, sample) &&
        !blocks_equal(dtype, sample, (char *)sample + size, 1))
        return hash_block(hash, dtype, sample, SHORT_SAMPLE);
    if (graft_tensor_read(tensor, first, LONG_SAMPLE, dtype, sample))
        return hash_block(hash, dtype, sample, LONG_SAMPLE);
    return hash;
}

uint64_t graft_tensor_sample_hash(const graft_tensor *tensor)
{
    if (!tensor || tensor->sample_hash)
        return tensor ? tensor->sample_hash : 0;
    if (tensor->kind == GRAFT_KIND_TENSOR && tensor->count <= FIRST_BLOCK)
        return graft_tensor_hash(tensor);
    uint64_t hash = hash_header(tensor);
    for (int place = 0; place <= 2; place++)
        hash = hash_sample_at(hash, tensor, (tensor->count - LONG_SAMPLE) * place / 2);
    ((graft_tensor *)tensor)->sample_hash = hash;
    return hash;
}

uint64_t graft_tensor_hash(const graft_tensor *tensor)
{
    if (!tensor || tensor->hash)
        return tensor ? tensor->hash : 0;
    uint64_t hash = hash_header(tensor);
    if (tensor->kind != GRAFT_KIND_TENSOR) {
        for (int64_t i = 0; i < tensor->count; i++)
            hash = hash * 31 + graft_tensor_hash(graft_tensor_part(tensor, i));
        return hash;
    }
    SCAN(scan, tensor, tensor->dtype);
    while (scan_next(&scan))
        hash = hash_block(hash, tensor->dtype, scan.block, scan.count);
    if (!scan.failed)
        ((graft_tensor *)tensor)->hash = hash;
    return hash;
}
