/* ONNX's TensorProto, SequenceProto and OptionalProto, each as a file of its own. */
#include "cli/tensor_file.h"

#include <graft/model.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { MODEL_IR_VERSION = 1, MODEL_GRAPH = 7, MODEL_OPSET = 8, OPSET_VERSION = 2, GRAPH_INITIALIZER = 5 };
enum { TENSOR_DIMS = 1, TENSOR_DTYPE = 2, TENSOR_STRINGS = 6, TENSOR_NAME = 8, TENSOR_RAW = 9 };
/* Sequences and optionals number their fields alike. */
enum { CONTAINER_KIND = 2, CONTAINER_TENSOR = 3, CONTAINER_SEQUENCE = 5 };
enum { HOLDS_TENSORS = 1, HOLDS_SEQUENCES = 3 };

static void put_varint(GString *bytes, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(bytes, (char)(value | 0x80));
    g_string_append_c(bytes, (char)value);
}

static void put_number(GString *bytes, int field, uint64_t value)
{
    put_varint(bytes, field << 3 | WIRE_VARINT);
    put_varint(bytes, value);
}

static void put_bytes(GString *bytes, int field, const char *data, size_t size)
{
    put_varint(bytes, field << 3 | WIRE_BYTES);
    put_varint(bytes, size);
    g_string_append_len(bytes, data, (gssize)size);
}

static bool take_varint(graft_string *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        uint8_t byte = (uint8_t)*rest->data++;
        rest->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static graft_tensor *copy_tensor(const graft_tensor *tensor, const char *label, graft_error **error)
{
    g_autoptr(GString) elements = g_string_new(NULL);
    if (!append_elements(elements, tensor, label, error))
        return NULL;
    graft_dtype dtype = graft_tensor_dtype(tensor);
    graft_tensor *copy = graft_tensor_new(dtype, graft_tensor_shape(tensor), dtype, elements->str);
    if (!copy)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the tensor is too large", label);
    return copy;
}

/* The ONNX format knows every way to store a tensor, so it is given a model that holds only this one. */
static graft_tensor *decode_tensor(const graft_host *host, graft_string bytes, const char *label, graft_error **error)
{
    g_autoptr(GString) named = g_string_new_len(bytes.data, (gssize)bytes.size);
    g_autoptr(GString) graph = g_string_new(NULL);
    g_autoptr(GString) file = g_string_new(NULL);
    put_bytes(named, TENSOR_NAME, "tensor", sizeof "tensor" - 1);
    put_bytes(graph, GRAPH_INITIALIZER, named->str, named->len);
    put_number(file, MODEL_IR_VERSION, 4);
    put_bytes(file, MODEL_GRAPH, graph->str, graph->len);
    put_bytes(file, MODEL_OPSET, (char[]){OPSET_VERSION << 3, 9}, 2);

    graft_model *model = graft_model_load_bytes(host, file->str, file->len, label, "onnx", error);
    if (!model)
        return NULL;
    const graft_value *stored = graft_graph_next_stored(graft_model_graph(model), NULL);
    graft_tensor *tensor = copy_tensor(graft_value_stored(stored), label, error);
    graft_model_free(model);
    return tensor;
}

graft_tensor *pb_decode(const graft_host *host, graft_string bytes, const graft_type *expected, const char *label,
                        graft_error **error)
{
    if (bytes.size > INT32_MAX) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: more than the 2 GB that a protobuf file may take", label);
        return NULL;
    }
    graft_kind kind = graft_type_kind(expected);
    if (kind != GRAFT_KIND_SEQUENCE && kind != GRAFT_KIND_OPTIONAL)
        return decode_tensor(host, bytes, label, error);

    const graft_type *element = graft_type_element(expected);
    uint64_t part_field = graft_type_kind(element) == GRAFT_KIND_SEQUENCE ? CONTAINER_SEQUENCE : CONTAINER_TENSOR;
    g_autoptr(GPtrArray) parts = tensor_list_new();
    bool sound = true;
    for (uint64_t key, size; sound && bytes.size > 0;) {
        sound = take_varint(&bytes, &key) && take_varint(&bytes, &size);
        if (!sound || key == (CONTAINER_KIND << 3 | WIRE_VARINT))
            continue;
        sound = (key & 7) == WIRE_BYTES && size <= bytes.size && (key >> 3 == part_field || key >> 3 == 1);
        if (sound && key >> 3 == part_field) {
            graft_tensor *part = pb_decode(host, (graft_string){bytes.data, size}, element, label, error);
            if (!part)
                return NULL;
            g_ptr_array_add(parts, part);
        }
        if (sound)
            bytes = (graft_string){bytes.data + size, bytes.size - size};
    }

    while (graft_type_element(element))
        element = graft_type_element(element);
    graft_tensor *container = sound ? graft_tensor_new_container(kind, graft_type_dtype(element),
                                                                 (const graft_tensor *const *)parts->pdata, parts->len)
                                    : NULL;
    if (!container)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it does not hold a %s", label, graft_type_text(expected));
    return container;
}

/* Elements narrower than a byte share one, the first in its lowest bits. */
static void pack(GString *elements, int bits)
{
    size_t per_byte = 8 / bits, count = elements->len;
    uint8_t *bytes = (uint8_t *)elements->str;
    for (size_t i = 0; i < count; i++) {
        uint8_t shifted = (bytes[i] & ((1 << bits) - 1)) << (i % per_byte * bits);
        bytes[i / per_byte] = i % per_byte ? bytes[i / per_byte] | shifted : shifted;
    }
    g_string_truncate(elements, (count + per_byte - 1) / per_byte);
}

static bool encode_tensor(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    graft_ints shape = graft_tensor_shape(tensor);
    g_autoptr(GString) elements = g_string_new(NULL);
    if (dtype >= GRAFT_UINT1)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: ONNX has no type %s", label, graft_dtype_name(dtype));
    if (!append_elements(elements, tensor, label, error))
        return false;

    for (int64_t axis = 0; axis < shape.count; axis++)
        put_number(bytes, TENSOR_DIMS, shape.items[axis]);
    put_number(bytes, TENSOR_DTYPE, dtype);
    if (dtype == GRAFT_STRING) {
        const graft_string *strings = (const graft_string *)(void *)elements->str;
        for (int64_t i = 0; i < graft_tensor_count(tensor); i++)
            put_bytes(bytes, TENSOR_STRINGS, strings[i].data, strings[i].size);
        return true;
    }
    if (graft_dtype_bits(dtype) < 8)
        pack(elements, graft_dtype_bits(dtype));
    put_bytes(bytes, TENSOR_RAW, elements->str, elements->len);
    return true;
}

bool pb_encode(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error)
{
    if (graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR)
        return encode_tensor(bytes, tensor, label, error);
    bool nested = graft_tensor_kind(graft_tensor_part(tensor, 0)) == GRAFT_KIND_SEQUENCE;
    if (graft_tensor_kind(tensor) == GRAFT_KIND_SEQUENCE || graft_tensor_count(tensor) > 0)
        put_number(bytes, CONTAINER_KIND, nested ? HOLDS_SEQUENCES : HOLDS_TENSORS);
    for (int64_t i = 0; i < graft_tensor_count(tensor); i++) {
        g_autoptr(GString) part = g_string_new(NULL);
        if (!pb_encode(part, graft_tensor_part(tensor, i), label, error))
            return false;
        put_bytes(bytes, nested ? CONTAINER_SEQUENCE : CONTAINER_TENSOR, part->str, part->len);
    }
    return true;
}
