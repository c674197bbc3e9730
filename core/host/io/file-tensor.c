/* Tensors whose elements stay in a file. They are read with pread, so that none of the file becomes resident. */
#include "core/base/tensor/tensor.h"
#include "core/host/io/file.h"

#include <glib.h>
#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* Shapes, axes and scalars are read over and over, so they are copied at once. So are biases and scales, up to a total.
 */
enum { TINY_BYTES = 512, SMALL_BYTES = 4 << 10, MOST_COPIED_BYTES = 2 << 20 };
enum { BLOCK_BYTES = 32 << 10 };

/* How far element `index` lies above the lowest bit of its byte. */
static unsigned shift_of(graft_dtype dtype, unsigned bits, uint64_t index)
{
    unsigned shift = (unsigned)(index * bits % 8);
    return dtype == GRAFT_UINT1 ? 7 - shift : shift;
}

size_t pack_elements(graft_dtype dtype, uint8_t *elements, size_t count)
{
    unsigned bits = (unsigned)graft_dtype_bits(dtype);
    size_t size = 0, i = 0;
    /* Quantized weights have 4 bits, and are packed a word at a time. */
    for (uint64_t word; bits == 4 && i + sizeof word <= count; i += sizeof word, size += sizeof word / 2) {
        memcpy(&word, elements + i, sizeof word);
        word &= 0x0f0f0f0f0f0f0f0f;
        word = (word | word >> 4) & 0x00ff00ff00ff00ff;
        word = (word | word >> 8) & 0x0000ffff0000ffff;
        word |= word >> 16;
        memcpy(elements + size, &word, sizeof word / 2);
    }
    for (; i < count; size++) {
        unsigned byte = 0;
        for (size_t end = MIN(count, i + 8 / bits); i < end; i++)
            byte |= (elements[i] & ((1U << bits) - 1)) << shift_of(dtype, bits, i);
        elements[size] = (uint8_t)byte;
    }
    return size;
}

/* In the range's own type. Narrow elements come one to a byte, at most BLOCK_BYTES of them. */
static bool read_elements(const struct file_range *range, uint64_t first, size_t count, uint8_t *elements)
{
    unsigned bits = (unsigned)graft_dtype_bits(range->dtype);
    uint64_t start = first * bits / 8;
    size_t size = ((first + count) * bits + 7) / 8 - start;
    if (bits >= 8)
        return file_read(range->file, range->offset + start, size, elements);

    uint8_t packed[BLOCK_BYTES / 2 + 1];
    if (!file_read(range->file, range->offset + start, size, packed))
        return false;
    for (size_t i = 0; i < count; i++) {
        unsigned byte = packed[(first + i) * bits / 8 - start];
        elements[i] = (uint8_t)(byte >> shift_of(range->dtype, bits, first + i) & ((1U << bits) - 1));
    }
    return true;
}

static bool read_range(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    const struct file_range *range = data;
    size_t element_size = graft_dtype_size(range->dtype);
    if (element_size == 0)
        return false;
    if (as == range->dtype && graft_dtype_bits(as) >= 8)
        return read_elements(range, (uint64_t)first, (size_t)count, buffer);

    _Alignas(16) uint8_t block[BLOCK_BYTES];
    int64_t step = (int64_t)(BLOCK_BYTES / element_size);
    for (int64_t done = 0; done < count; done += step) {
        int64_t part = MIN(step, count - done);
        if (!read_elements(range, (uint64_t)(first + done), (size_t)part, block) ||
            !graft_dtype_convert(range->dtype, block, as, (char *)buffer + (size_t)done * graft_dtype_size(as), part))
            return false;
    }
    return true;
}

static bool is_same_range(const void *first, const void *second)
{
    const struct file_range *a = first;
    const struct file_range *b = second;
    return a->file == b->file && a->offset == b->offset && a->size == b->size && a->dtype == b->dtype;
}

static int64_t grain_of_range(const void *range, const graft_model *model)
{
    return file_is_concurrent(((const struct file_range *)range)->file, model);
}

static const struct tensor_source file_source = {read_range, is_same_range, g_free, grain_of_range};

const struct file_range *tensor_file_range(const graft_tensor *tensor)
{
    return tensor_source_data(tensor, &file_source);
}

static graft_tensor *copy_range(struct file_range *range, graft_ints shape, int64_t count)
{
    void *elements = g_malloc(MAX((size_t)count * graft_dtype_size(range->dtype), 1));
    if (range->file->bytes && graft_dtype_bits(range->dtype) >= 8) {
        memcpy(elements, range->file->bytes + range->offset, range->size);
    } else if (!read_range(range, 0, count, range->dtype, elements)) {
        g_free(elements);
        return NULL;
    }
    range->file->owner->copied_bytes += range->size;
    return tensor_new_adopting(range->dtype, shape, elements);
}

graft_tensor *graft_file_tensor(const graft_file *file, uint64_t offset, uint64_t size, graft_dtype dtype,
                                graft_ints shape)
{
    int64_t count = shape_count(shape);
    uint64_t bits = (uint64_t)graft_dtype_bits(dtype);
    bool readable = graft_dtype_size(dtype) > 0;
    if (!file_holds(file, offset, size) || count < 0 || dtype == GRAFT_STRING)
        return NULL;
    if (readable && size != ((uint64_t)count * bits + 7) / 8)
        return NULL;
    struct file_range range = {file, offset, size, dtype};
    if (readable && size <= (file->owner->copied_bytes < MOST_COPIED_BYTES ? SMALL_BYTES : TINY_BYTES))
        return copy_range(&range, shape, count);
    return tensor_new_lazy(dtype, shape, &file_source, g_memdup2(&range, sizeof range));
}
