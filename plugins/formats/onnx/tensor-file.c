#include "tensor-file.h"

#include "encoder.h"
#include "plugins/formats/onnx-common/conventions.h"

#include <graft/model.h>

/* Sequences and optionals number their fields alike. */
enum { PARTS_NAME = 1, PARTS_KIND = 2, PARTS_TENSOR = 3, PARTS_SEQUENCE = 5 };
enum { HOLDS_TENSORS = 1, HOLDS_SEQUENCES = 3 };
enum { WRAPPER_OPSET = 9 }; /* any would do, since the model around a tensor has no node */

/* The elements as graft's buffers hold them. The caller frees them. */
static void *read_elements(const graft_tensor *tensor, const char *label, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (graft_dtype_size(dtype) == 0) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: its element type, %d, cannot be read", label, dtype);
        return NULL;
    }
    size_t size = graft_tensor_count(tensor) * graft_dtype_size(dtype);
    /* The second half is never touched. It shows that the copy which every caller makes will fit too. */
    g_autofree void *elements = g_try_malloc(2 * size + 1);
    if (!elements) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %zu bytes do not fit in memory", label, size);
        return NULL;
    }
    if (!graft_tensor_read(tensor, 0, graft_tensor_count(tensor), dtype, elements)) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: its elements cannot be read", label);
        return NULL;
    }
    return g_realloc(g_steal_pointer(&elements), size + 1);
}

/* Reading */

static graft_tensor *copy_tensor(const graft_tensor *tensor, const char *label, graft_error **error)
{
    g_autofree void *elements = read_elements(tensor, label, error);
    if (!elements)
        return NULL;
    graft_dtype dtype = graft_tensor_dtype(tensor);
    graft_tensor *copy = graft_tensor_new(dtype, graft_tensor_shape(tensor), dtype, elements);
    if (!copy)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the tensor is too large", label);
    return copy;
}

/* A ModelProto whose only initializer is this TensorProto. */
static void put_wrapper(struct encoder *out, graft_string tensor)
{
    put_int(out, MODEL_IR_VERSION, ONNX_IR_WITH_DEFAULTS);
    struct open_field graph = begin_field(out, MODEL_GRAPH);
    struct open_field initializer = begin_field(out, GRAPH_INITIALIZER);
    g_string_append_len(out->bytes, tensor.data, (gssize)tensor.size);
    put_text(out, TENSOR_NAME, "tensor");
    end_field(out, initializer);
    end_field(out, graph);
    struct open_field import = begin_field(out, MODEL_IMPORT);
    put_int(out, IMPORT_VERSION, WRAPPER_OPSET);
    end_field(out, import);
}

/* The reader of models knows every way to store a tensor, and needs a model to read it into. */
static graft_tensor *read_plain(const graft_host *host, graft_string bytes, const char *label, graft_error **error)
{
    struct encoder file = encoder_new();
    put_wrapper(&file, bytes);
    graft_model *model = graft_model_load_bytes(host, file.bytes->str, file.bytes->len, label, ONNX_FORMAT, error);
    graft_tensor *tensor = NULL;
    if (model)
        tensor = copy_tensor(graft_value_stored(graft_graph_next_stored(graft_model_graph(model), NULL)), label, error);
    graft_model_free(model);
    encoder_clear(&file);
    return tensor;
}

/* Returns false without an error if the bytes are another kind of message. */
static bool read_parts(const graft_host *host, graft_string bytes, const graft_type *element, GPtrArray *parts,
                       const char *label, graft_error **error)
{
    int part_number = graft_type_kind(element) == GRAFT_KIND_SEQUENCE ? PARTS_SEQUENCE : PARTS_TENSOR;
    while (bytes.size > 0) {
        struct field field;
        if (!wire_take_field(&bytes, &field))
            return false;
        if (field.type != (field.number == PARTS_KIND ? WIRE_VARINT : WIRE_BYTES))
            return false;
        if (field.number == PARTS_NAME || field.number == PARTS_KIND)
            continue;
        if (field.number != part_number)
            return false;
        graft_tensor *part = onnx_read_tensor_file(host, field.bytes, element, label, error);
        if (!part)
            return false;
        g_ptr_array_add(parts, part);
    }
    return true;
}

static graft_dtype innermost_dtype(const graft_type *type)
{
    while (graft_type_element(type))
        type = graft_type_element(type);
    return graft_type_dtype(type);
}

graft_tensor *onnx_read_tensor_file(const graft_host *host, graft_string bytes, const graft_type *expected,
                                    const char *label, graft_error **error)
{
    if (bytes.size > INT32_MAX) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: more than the 2 GB that a protobuf file may take", label);
        return NULL;
    }
    graft_kind kind = graft_type_kind(expected);
    if (kind != GRAFT_KIND_SEQUENCE && kind != GRAFT_KIND_OPTIONAL)
        return read_plain(host, bytes, label, error);

    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
    graft_tensor *container = NULL;
    if (read_parts(host, bytes, graft_type_element(expected), parts, label, error))
        container = graft_tensor_new_container(kind, innermost_dtype(expected),
                                               (const graft_tensor *const *)parts->pdata, parts->len);
    /* An error from a part stands. */
    if (!container)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it does not hold a %s", label, graft_type_text(expected));
    return container;
}

/* Writing */

/* Elements narrower than a byte share one, the first in its lowest bits. */
static void pack(uint8_t *elements, size_t count, int bits)
{
    size_t per_byte = 8 / bits;
    for (size_t i = 0; i < count; i++) {
        uint8_t shifted = (elements[i] & ((1 << bits) - 1)) << (i % per_byte * bits);
        elements[i / per_byte] = i % per_byte ? elements[i / per_byte] | shifted : shifted;
    }
}

static bool put_plain(struct encoder *out, const graft_tensor *tensor, const char *label, graft_error **error)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (!onnx_has_dtype(dtype))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: ONNX has no type %s", label, graft_dtype_name(dtype));
    g_autofree void *elements = read_elements(tensor, label, error);
    if (!elements)
        return false;

    graft_ints shape = graft_tensor_shape(tensor);
    for (int64_t axis = 0; axis < shape.count; axis++)
        put_int(out, TENSOR_DIMS, shape.items[axis]);
    put_int(out, TENSOR_DTYPE, dtype);
    if (dtype == GRAFT_STRING) {
        for (int64_t i = 0; i < graft_tensor_count(tensor); i++)
            put_bytes(out, TENSOR_STRINGS, ((const graft_string *)elements)[i]);
        return true;
    }
    if (graft_dtype_bits(dtype) < 8)
        pack(elements, graft_tensor_count(tensor), graft_dtype_bits(dtype));
    put_bytes(out, TENSOR_RAW, (graft_string){elements, graft_tensor_bytes(tensor)});
    return true;
}

static bool put_value(struct encoder *out, const graft_tensor *tensor, const char *label, graft_error **error)
{
    if (graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR)
        return put_plain(out, tensor, label, error);
    bool is_nested = graft_tensor_kind(graft_tensor_part(tensor, 0)) == GRAFT_KIND_SEQUENCE;
    if (graft_tensor_kind(tensor) == GRAFT_KIND_SEQUENCE || graft_tensor_count(tensor) > 0)
        put_int(out, PARTS_KIND, is_nested ? HOLDS_SEQUENCES : HOLDS_TENSORS);
    for (int64_t i = 0; i < graft_tensor_count(tensor); i++) {
        struct open_field part = begin_field(out, is_nested ? PARTS_SEQUENCE : PARTS_TENSOR);
        if (!put_value(out, graft_tensor_part(tensor, i), label, error))
            return false;
        end_field(out, part);
    }
    return true;
}

bool onnx_write_tensor_file(const graft_tensor *tensor, bool (*write)(const void *bytes, size_t size, void *data),
                            void *data, const char *label, graft_error **error)
{
    struct encoder out = encoder_new();
    bool is_written = put_value(&out, tensor, label, error);
    if (is_written && !write(out.bytes->str, out.bytes->len, data))
        is_written = graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it cannot be written", label);
    encoder_clear(&out);
    return is_written;
}
