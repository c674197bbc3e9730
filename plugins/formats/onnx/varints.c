#include "varints.h"

#include <string.h>

enum { LONGEST_VARINT = 10, PIECE_BYTES = 1 << 10, MOST_RESIDENT = 4 << 20 };
#define LOWEST_BITS UINT64_C(0x0101010101010101)

/* Of the eight bytes from `at` on, a 1 in each that ends a number. Those past `end` do not. */
static uint64_t find_ends(const char *at, const char *end)
{
    uint64_t word = UINT64_MAX;
    if (end - at >= (ptrdiff_t)sizeof word)
        memcpy(&word, at, sizeof word);
    else
        memcpy(&word, at, (size_t)(end - at));
    return ~word >> 7 & LOWEST_BITS;
}

static void forget_passed(const struct wire *wire, const char **passed, const char *at)
{
    if (at - *passed < MOST_RESIDENT || !wire->file)
        return;
    graft_file_forget(wire->file, 0, wire->bytes.size);
    *passed = at;
}

bool has_overlong_varint(const struct wire *wire, graft_string list)
{
    const char *passed = list.data, *end = list.data + list.size;
    ptrdiff_t open = 0; /* bytes since a number ended */
    for (size_t i = 0; i < list.size; i += sizeof(uint64_t)) {
        const char *at = list.data + i;
        uint64_t ends = find_ends(at, end);
        open += ends ? __builtin_ctzll(ends) / 8 : MIN(end - at, 8);
        if (open >= LONGEST_VARINT)
            return true;
        if (ends)
            open = __builtin_clzll(ends) / 8;
        forget_passed(wire, &passed, at);
    }
    return false;
}

uint8_t *decode_entries(struct numbers numbers, graft_dtype dtype, size_t entry_size, uint8_t *elements)
{
    unsigned bits = (unsigned)graft_dtype_bits(dtype);
    for (uint64_t entry; numbers_next(&numbers, &entry);) {
        if (dtype == GRAFT_BOOL) {
            *elements++ = (uint32_t)entry != 0;
        } else if (bits < 8) {
            for (unsigned shift = 0; shift < 8; shift += bits)
                *elements++ = entry >> shift & ((1U << bits) - 1);
        } else {
            memcpy(elements, &entry, entry_size);
            elements += entry_size;
        }
    }
    return elements;
}

/* Where a run of whole numbers starts, so that a read need not decode those before it. */
struct piece {
    int64_t offset, first_element;
};

struct list {
    graft_tensor *bytes;
    graft_dtype dtype;
    GArray *pieces; /* and one more for the end */
};

static void free_list(void *data)
{
    struct list *list = data;
    graft_tensor_release(list->bytes);
    g_array_unref(list->pieces);
    g_free(list);
}

static const struct piece *piece_with(const struct list *list, int64_t element)
{
    const struct piece *low = (const struct piece *)list->pieces->data, *high = low + list->pieces->len - 1;
    while (high - low > 1) {
        const struct piece *middle = low + (high - low) / 2;
        *(middle->first_element <= element ? &low : &high) = middle;
    }
    return low;
}

static bool read_list(void *data, int64_t first, int64_t count, void *buffer)
{
    const struct list *list = data;
    int64_t size = (int64_t)graft_dtype_size(list->dtype);
    char bytes[PIECE_BYTES + LONGEST_VARINT];
    uint8_t elements[sizeof bytes * sizeof(uint64_t)];
    int64_t done = 0;
    for (const struct piece *piece = piece_with(list, first); done < count; piece++) {
        int64_t length = piece[1].offset - piece->offset, held = piece[1].first_element - piece->first_element;
        if (!graft_tensor_read(list->bytes, piece->offset, length, GRAFT_UINT8, bytes))
            return false;
        struct numbers numbers = {.next = bytes, .end = bytes + length, .encoding = AS_VARINT};
        if (decode_entries(numbers, list->dtype, (size_t)size, elements) - elements != held * size)
            return false; /* the file has changed */
        int64_t skipped = first + done - piece->first_element, part = MIN(held - skipped, count - done);
        memcpy((char *)buffer + done * size, elements + skipped * size, (size_t)(part * size));
        done += part;
    }
    return true;
}

static uint64_t count_ends(const char *at, const char *end)
{
    uint64_t count = 0;
    for (ptrdiff_t i = 0; i < end - at; i += sizeof(uint64_t))
        count += find_ends(at + i, end) * LOWEST_BITS >> 56;
    return count;
}

graft_tensor *varint_tensor(const struct wire *wire, graft_string list, graft_dtype dtype, graft_ints shape,
                            uint64_t *entries)
{
    GArray *pieces = g_array_new(false, false, sizeof(struct piece));
    g_array_append_vals(pieces, &(struct piece){0}, 1);
    int64_t per_entry = MAX(8 / graft_dtype_bits(dtype), 1);
    *entries = 0;
    for (const char *at = list.data, *passed = at, *end = at + list.size, *cut; at < end; at = cut) {
        cut = at + MIN(end - at, PIECE_BYTES);
        while ((cut[-1] & 0x80) && cut < end && cut - at < PIECE_BYTES + LONGEST_VARINT)
            cut++;
        *entries += count_ends(at, cut);
        g_array_append_vals(pieces, &(struct piece){cut - list.data, (int64_t)*entries * per_entry}, 1);
        forget_passed(wire, &passed, cut);
    }
    graft_tensor *bytes = graft_file_tensor(wire->file, (uint64_t)(list.data - wire->bytes.data), list.size,
                                            GRAFT_UINT8, (graft_ints){&(int64_t){(int64_t)list.size}, 1});
    struct list *lazy = g_memdup2(&(struct list){bytes, dtype, pieces}, sizeof *lazy);
    return graft_tensor_new_lazy(dtype, shape, read_list, lazy, free_list);
}
