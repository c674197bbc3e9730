/* NumPy's .npy: a magic word, a version, the length of a header that is a Python dictionary, and the elements. */
#include "tools/samples/npy.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6
#define ALIGNMENT 64
#define LONGEST_HEADER 10000

static const char *const codes[] = {
    [GRAFT_BOOL] = "b1",      [GRAFT_INT8] = "i1",        [GRAFT_INT16] = "i2",   [GRAFT_INT32] = "i4",
    [GRAFT_INT64] = "i8",     [GRAFT_UINT8] = "u1",       [GRAFT_UINT16] = "u2",  [GRAFT_UINT32] = "u4",
    [GRAFT_UINT64] = "u8",    [GRAFT_FLOAT16] = "f2",     [GRAFT_FLOAT32] = "f4", [GRAFT_FLOAT64] = "f8",
    [GRAFT_COMPLEX64] = "c8", [GRAFT_COMPLEX128] = "c16",
};

typedef struct layout {
    graft_dtype dtype;
    bool big_endian, column_major;
    int64_t extents[GRAFT_MAX_RANK], rank, count;
} layout;

static char *header_value(const char *header, const char *key, const char *value_pattern)
{
    g_autofree char *pattern = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s", key, value_pattern);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool parse_shape(const char *text, layout *array)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", L", -1);
    array->count = 1;
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (array->rank == GRAFT_MAX_RANK)
            return false;
        int64_t *extent = &array->extents[array->rank++];
        if (!g_ascii_string_to_signed(*word, 10, 0, GRAFT_MAX_ELEMENTS, extent, NULL) ||
            __builtin_mul_overflow(array->count, *extent, &array->count))
            return false;
    }
    return array->count <= GRAFT_MAX_ELEMENTS;
}

static bool parse_header(const char *header, layout *array, const char *label, graft_error **error)
{
    g_autofree char *code = header_value(header, "descr", "['\"]([<>|=][^'\"]*)");
    g_autofree char *order = header_value(header, "fortran_order", "(True|False)");
    g_autofree char *shape = header_value(header, "shape", "\\(([0-9, L]*)\\)");
    if (!code || !order || !shape)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the header does not describe a plain array", label);
    for (size_t dtype = 0; dtype < G_N_ELEMENTS(codes); dtype++)
        if (g_strcmp0(codes[dtype], code + 1) == 0)
            array->dtype = (graft_dtype)dtype;
    if (!array->dtype)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: elements of type '%s' cannot be read; use a .pb file",
                               label, code);
    array->big_endian = code[0] == '>';
    array->column_major = order[0] == 'T';
    return parse_shape(shape, array) ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the shape (%s) is too large", label, shape);
}

static int64_t column_major_offset(const layout *array, int64_t position)
{
    int64_t offset = 0;
    for (int64_t axis = array->rank - 1; axis >= 0; axis--) {
        offset = offset * array->extents[axis] + position % array->extents[axis];
        position /= array->extents[axis];
    }
    return offset;
}

static void copy_in_order(const layout *array, const char *stored, char *elements)
{
    size_t size = graft_dtype_size(array->dtype);
    bool is_complex = array->dtype == GRAFT_COMPLEX64 || array->dtype == GRAFT_COMPLEX128;
    size_t number_size = is_complex ? size / 2 : size;
    size_t flip = array->big_endian ? number_size - 1 : 0;
    for (int64_t i = 0; i < array->count; i++) {
        const char *element = stored + (array->column_major ? column_major_offset(array, i) : i) * size;
        for (size_t byte = 0; byte < size; byte++)
            *elements++ = array->dtype == GRAFT_BOOL ? *element != 0 : element[byte ^ flip];
    }
}

static graft_tensor *tensor_from(const layout *array, const char *stored)
{
    graft_ints shape = {array->extents, array->rank};
    if (!array->big_endian && !array->column_major && array->dtype != GRAFT_BOOL)
        return graft_tensor_new(array->dtype, shape, array->dtype, stored);
    g_autofree char *elements = g_try_malloc(array->count * graft_dtype_size(array->dtype) + 1);
    if (!elements)
        return NULL;
    copy_in_order(array, stored, elements);
    return graft_tensor_new(array->dtype, shape, array->dtype, elements);
}

graft_tensor *npy_decode(graft_string bytes, const char *label, graft_error **error)
{
    size_t start = MAGIC_SIZE + 2 + sizeof(uint32_t);
    uint32_t length = 0;
    bool is_npy = bytes.size >= start && memcmp(bytes.data, MAGIC, MAGIC_SIZE) == 0;
    if (is_npy) {
        start -= bytes.data[MAGIC_SIZE] == 1 ? sizeof(uint16_t) : 0;
        memcpy(&length, bytes.data + MAGIC_SIZE + 2, start - MAGIC_SIZE - 2);
    }
    if (!is_npy || length > LONGEST_HEADER || length > bytes.size - start) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it does not start with a .npy header", label);
        return NULL;
    }
    g_autofree char *header = g_strndup(bytes.data + start, length);
    layout array = {0};
    if (!parse_header(header, &array, label, error))
        return NULL;

    size_t needed = array.count * graft_dtype_size(array.dtype), present = bytes.size - start - length;
    if (needed != present) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the shape needs %zu bytes, but %zu follow the header", label,
                        needed, present);
        return NULL;
    }
    graft_tensor *tensor = tensor_from(&array, bytes.data + start + length);
    if (!tensor)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the array is too large", label);
    return tensor;
}

/* GLib's strings end the program when they cannot grow, so a size is tried first. */
static bool can_allocate(size_t size)
{
    g_autofree void *trial = g_try_malloc(size + 1);
    return trial != NULL;
}

static bool append_elements(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    size_t start = bytes->len, size = count * graft_dtype_size(dtype);
    if (!can_allocate(2 * (start + size)))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %zu bytes do not fit in memory", label, size);
    g_string_set_size(bytes, start + size);
    return graft_tensor_read(tensor, 0, count, dtype, bytes->str + start) ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "%s: its elements cannot be read", label);
}

bool npy_encode(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    bool is_plain = graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR;
    if (!is_plain || (size_t)dtype >= G_N_ELEMENTS(codes) || !codes[dtype])
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: NumPy's files cannot hold %s; use --format pb", label,
                               is_plain ? graft_dtype_name(dtype) : "a sequence or optional");

    g_autoptr(GString) header = g_string_new(NULL);
    g_string_printf(header, "{'descr': '<%s', 'fortran_order': False, 'shape': (", codes[dtype]);
    graft_ints shape = graft_tensor_shape(tensor);
    for (int64_t axis = 0; axis < shape.count; axis++)
        g_string_append_printf(header, "%" PRId64 ",", shape.items[axis]);
    g_string_append(header, ")}");

    size_t start = MAGIC_SIZE + 2 + sizeof(uint16_t);
    size_t length = (start + header->len + ALIGNMENT) / ALIGNMENT * ALIGNMENT - start;
    g_string_append(bytes, MAGIC);
    g_string_append_len(bytes, (char[]){1, 0, (char)length, (char)(length >> 8)}, 4);
    g_string_append_printf(bytes, "%-*s\n", (int)length - 1, header->str);
    return append_elements(bytes, tensor, label, error);
}
