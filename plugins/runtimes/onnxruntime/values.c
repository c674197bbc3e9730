/* Between graft's tensors and ONNX Runtime's values. */
#include "library.h"

enum { MOST_COPIED_ELEMENTS = 1 << 14 };

#define ROW(dtype, name, code) {dtype, code},
static const struct element_type element_types[] = {ORT_ELEMENT_TYPES(ROW){0}};

static void release_value(void *value)
{
    ort.ReleaseValue(value);
}

GPtrArray *value_list_new(void)
{
    return g_ptr_array_new_with_free_func(release_value);
}

static bool fill_strings(OrtValue *value, const graft_tensor *tensor, graft_error **error)
{
    for (int64_t i = 0; i < graft_tensor_count(tensor); i++) {
        graft_string text;
        char *room;
        if (!graft_tensor_read(tensor, i, 1, GRAFT_STRING, &text))
            return graft_error_set(error, GRAFT_MODEL_FAILED, "an input cannot be read");
        if (!ORT(GetResizedStringTensorElementBuffer, value, (size_t)i, text.size, &room))
            return false;
        memcpy(room, text.data, text.size);
    }
    return true;
}

static bool fill(OrtValue *value, const graft_tensor *tensor, graft_error **error)
{
    if (graft_tensor_dtype(tensor) == GRAFT_STRING)
        return fill_strings(value, tensor, error);
    void *elements;
    return ORT(GetTensorMutableData, value, &elements) && pack_elements(tensor, elements, error);
}

static OrtValue *value_from_parts(const graft_tensor *container, graft_error **error)
{
    g_autoptr(GPtrArray) parts = value_list_new();
    for (int64_t i = 0; i < graft_tensor_count(container); i++) {
        OrtValue *part = value_from_tensor(graft_tensor_part(container, i), error);
        if (!part)
            return NULL;
        g_ptr_array_add(parts, part);
    }
    if (graft_tensor_kind(container) == GRAFT_KIND_OPTIONAL && parts->len)
        return g_ptr_array_steal_index(parts, 0);
    OrtValue *value = NULL;
    ORT(CreateValue, (const OrtValue *const *)parts->pdata, parts->len, ONNX_TYPE_SEQUENCE, &value);
    return value;
}

OrtValue *value_from_tensor(const graft_tensor *tensor, graft_error **error)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR)
        return value_from_parts(tensor, error);
    graft_ints shape = graft_tensor_shape(tensor);
    g_autoptr(OrtValue) value = NULL;
    const struct element_type *type = element_type_by_dtype(element_types, graft_tensor_dtype(tensor), error);
    bool made =
        type && ORT(CreateTensorAsOrtValue, ort.allocator, shape.items, (size_t)shape.count, type->code, &value);
    return made && fill(value, tensor, error) ? g_steal_pointer(&value) : NULL;
}

static graft_tensor *take_strings(OrtValue *value, graft_ints shape, size_t count, graft_error **error)
{
    size_t size = 0;
    if (count && !ORT(GetStringTensorDataLength, value, &size))
        return NULL;
    g_autofree char *bytes = g_malloc(size + 1);
    g_autofree size_t *starts = g_new(size_t, count + 1);
    if (count && !ORT(GetStringTensorContent, value, bytes, size, starts, count))
        return NULL;
    starts[count] = size;
    g_autofree graft_string *strings = g_new(graft_string, count);
    for (size_t i = 0; i < count; i++)
        strings[i] = (graft_string){bytes + starts[i], starts[i + 1] - starts[i]};
    return graft_tensor_new(GRAFT_STRING, shape, GRAFT_STRING, strings);
}

static bool read_floats(void *value, int64_t first, int64_t count, void *buffer)
{
    void *elements;
    return library_check(ort.GetTensorMutableData(value, &elements), NULL) &&
           memcpy(buffer, (const float *)elements + first, (size_t)count * sizeof(float));
}

static graft_tensor *take_elements(OrtValue **owner, graft_error **error)
{
    OrtValue *value = *owner;
    g_autoptr(OrtTensorTypeAndShapeInfo) form = NULL;
    ONNXTensorElementDataType code;
    size_t rank, count;
    int64_t extents[GRAFT_MAX_RANK];
    if (!ORT(GetTensorTypeAndShape, value, &form) || !ORT(GetTensorElementType, form, &code) ||
        !ORT(GetTensorShapeElementCount, form, &count) || !ORT(GetDimensionsCount, form, &rank) ||
        rank > GRAFT_MAX_RANK || !ORT(GetDimensions, form, extents, rank))
        return NULL;
    graft_ints shape = {extents, (int64_t)rank};
    const struct element_type *type = element_type_by_code(element_types, code, error);
    if (!type)
        return NULL;
    if (type->dtype == GRAFT_STRING)
        return take_strings(value, shape, count, error);
    /* Calibration asks for most activations of a model, and a copy of each would cost as much as computing it. */
    if (type->dtype == GRAFT_FLOAT32 && count > MOST_COPIED_ELEMENTS)
        return graft_tensor_new_lazy(GRAFT_FLOAT32, shape, read_floats, g_steal_pointer(owner), release_value);
    void *elements;
    return ORT(GetTensorMutableData, value, &elements) ? unpack_elements(type->dtype, shape, count, elements, error)
                                                       : NULL;
}

static graft_tensor *take_parts(OrtValue *value, graft_error **error)
{
    size_t count;
    if (!ORT(GetValueCount, value, &count))
        return NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(OrtValue) part = NULL;
        graft_tensor *tensor =
            ORT(GetValue, value, (int)i, ort.allocator, &part) ? tensor_from_value(&part, error) : NULL;
        if (!tensor)
            return NULL;
        g_ptr_array_add(parts, tensor);
    }
    return graft_tensor_new_container(GRAFT_KIND_SEQUENCE, graft_tensor_dtype(count ? parts->pdata[0] : NULL),
                                      (const graft_tensor *const *)parts->pdata, parts->len);
}

graft_tensor *tensor_from_value(OrtValue **owner, graft_error **error)
{
    OrtValue *value = *owner;
    int is_present = 0;
    ONNXType kind;
    if (value && !ORT(HasValue, value, &is_present))
        return NULL;
    if (!is_present)
        return graft_tensor_new_container(GRAFT_KIND_OPTIONAL, GRAFT_UNTYPED, NULL, 0);
    if (!ORT(GetValueType, value, &kind))
        return NULL;
    graft_tensor *tensor = kind == ONNX_TYPE_TENSOR ? take_elements(owner, error) : take_parts(value, error);
    if (!tensor)
        graft_error_set(error, GRAFT_MODEL_FAILED, "a result is too large, or of a type that graft cannot read");
    return tensor;
}
