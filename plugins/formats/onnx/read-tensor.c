/* Tensors. Raw data and long packed lists stay in their file; other lists are decoded at once. */
#include "read.h"
#include "varints.h"

#include <inttypes.h>

enum { SHORTEST_LAZY_LIST = 4 << 10 }; /* in bytes */

bool fail_tensor(struct reading *reading, const struct index *index, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    graft_string name = index_bytes(index, TENSOR_NAME);
    if (name.size == 0 && reading->node_name.size > 0)
        return graft_reader_fail(reading->reader, "the tensor in node '%s' %s", read_text(reading, reading->node_name),
                                 cause);
    return graft_reader_fail(reading->reader, "the tensor '%s' %s", read_text(reading, name), cause);
}

bool read_tensor_header(struct reading *reading, const struct index *index, struct tensor_header *header)
{
    graft_dtype dtype = (graft_dtype)index_int(index, TENSOR_DTYPE);
    header->dtype = dtype;
    header->readable = onnx_has_dtype(dtype) && graft_dtype_size(dtype) > 0 && !index_count(index, TENSOR_SEGMENT);
    header->rank = 0;
    header->count = 1;
    bool overflowed = false;
    bool empty = false;
    struct numbers dims = wire_numbers(&reading->wire, &index->message, TENSOR_DIMS);
    for (uint64_t dim; numbers_next(&dims, &dim);) {
        if (header->rank == GRAFT_MAX_RANK)
            return fail_tensor(reading, index, "has more than %d axes", GRAFT_MAX_RANK);
        if ((int64_t)dim < 0)
            return fail_tensor(reading, index, "has the negative dimension %" PRId64, (int64_t)dim);
        header->dims[header->rank++] = (int64_t)dim;
        empty |= dim == 0;
        overflowed |= !g_uint64_checked_mul(&header->count, header->count, MAX(dim, 1));
    }
    if (overflowed || header->count > GRAFT_MAX_ELEMENTS)
        return fail_tensor(reading, index, "has dimensions past the limit of 2^48 elements");
    header->count = empty ? 0 : header->count;
    header->size = (header->count * (uint64_t)graft_dtype_bits(dtype) + 7) / 8;
    return true;
}

static graft_ints shape_of(const struct tensor_header *header)
{
    return (graft_ints){header->dims, header->rank};
}

/* The field that holds a type when it is not raw, and how many of the packed bytes each entry gives. */
static int typed_field(graft_dtype dtype, size_t *entry_size)
{
    *entry_size = graft_dtype_size(dtype) / (dtype == GRAFT_COMPLEX64 || dtype == GRAFT_COMPLEX128 ? 2 : 1);
    switch (dtype) {
    case GRAFT_FLOAT32:
    case GRAFT_COMPLEX64:
        return TENSOR_FLOATS;
    case GRAFT_FLOAT64:
    case GRAFT_COMPLEX128:
        return TENSOR_DOUBLES;
    case GRAFT_INT64:
        return TENSOR_INT64S;
    case GRAFT_UINT32:
    case GRAFT_UINT64:
        return TENSOR_UINT64S;
    default:
        return TENSOR_INT32S;
    }
}

static graft_tensor *decode_numbers(struct numbers numbers, size_t entry_size, const struct tensor_header *header)
{
    g_autofree uint8_t *elements = g_try_malloc(header->count * graft_dtype_size(header->dtype) + 8);
    if (!elements)
        return NULL;
    decode_entries(numbers, header->dtype, entry_size, elements);
    return graft_tensor_new(header->dtype, shape_of(header), header->dtype, elements);
}

static graft_tensor *map_bytes(const struct wire *wire, graft_string bytes, const struct tensor_header *header)
{
    return graft_file_tensor(wire->file, (uint64_t)(bytes.data - wire->bytes.data), bytes.size, header->dtype,
                             shape_of(header));
}

static bool check_count(struct reading *reading, const struct index *index, int number, uint64_t found, uint64_t needed)
{
    if (found == needed)
        return true;
    return fail_tensor(reading, index, "has %" PRIu64 " %s of %s, but its type and dimensions need %" PRIu64, found,
                       number == TENSOR_RAW ? "bytes" : "entries", field_rules[PROTO_TENSOR][number].name, needed);
}

static bool read_numbers(struct reading *reading, const struct index *index, const struct tensor_header *header,
                         graft_tensor **tensor)
{
    size_t entry_size;
    int number = typed_field(header->dtype, &entry_size);
    struct numbers numbers = wire_numbers(&reading->wire, &index->message, number);
    graft_string list = index_bytes(index, number);
    if (numbers.encoding == AS_VARINT && index_count(index, number) == 1 && list.size >= SHORTEST_LAZY_LIST) {
        uint64_t entries;
        *tensor = varint_tensor(&reading->wire, list, header->dtype, shape_of(header), &entries);
        if (check_count(reading, index, number, entries, header->size / entry_size))
            return true;
        g_clear_pointer(tensor, graft_tensor_release);
        return false;
    }
    if (!check_count(reading, index, number, numbers_count(numbers), header->size / entry_size))
        return false;
    if (numbers.encoding != AS_VARINT && index_count(index, number) == 1)
        *tensor = map_bytes(&reading->wire, list, header);
    else
        *tensor = decode_numbers(numbers, entry_size, header);
    return true;
}

static bool read_strings(struct reading *reading, const struct index *index, const struct tensor_header *header,
                         graft_tensor **tensor)
{
    if (!check_count(reading, index, TENSOR_STRINGS, index_count(index, TENSOR_STRINGS), header->count))
        return false;
    g_autofree graft_string *strings = g_new(graft_string, header->count + 1);
    graft_string *next = strings;
    FOR_EACH_FIELD(each, &reading->wire, &index->message, FIELD(TENSOR_STRINGS))
        *next++ = each.field.bytes;
    *tensor = graft_tensor_new(GRAFT_STRING, shape_of(header), GRAFT_STRING, strings);
    return true;
}

static bool read_data(struct reading *reading, const struct index *index, const struct tensor_header *header,
                      graft_tensor **tensor)
{
    const struct payload *external = find_external(reading->origin, &index->message);
    graft_string raw = index_bytes(index, TENSOR_RAW);
    if (header->dtype == GRAFT_STRING && (external || raw.size))
        return fail_tensor(reading, index, "holds strings, which cannot be raw or external data");
    if (header->dtype == GRAFT_STRING)
        return read_strings(reading, index, header, tensor);
    if (external) {
        *tensor = graft_file_tensor(external->file, external->offset, external->size, header->dtype, shape_of(header));
        return true;
    }
    if (!index_count(index, TENSOR_RAW))
        return read_numbers(reading, index, header, tensor);
    *tensor = map_bytes(&reading->wire, raw, header);
    return check_count(reading, index, TENSOR_RAW, raw.size, header->size);
}

bool read_tensor(struct reading *reading, const struct index *index, graft_tensor **tensor)
{
    struct tensor_header header;
    *tensor = NULL;
    if (!read_tensor_header(reading, index, &header))
        return false;
    if (!header.readable)
        return true;
    return read_data(reading, index, &header, tensor) &&
           (*tensor || fail_tensor(reading, index, "cannot be read, or does not fit in memory"));
}
