/* Between graft's tensors and OpenVINO's. */
#include "library.h"

#define ROW(dtype, name, code) {dtype, code},
static const struct element_type element_types[] = {OV_ELEMENT_TYPES(ROW){0}};

ov_tensor_t *value_from_tensor(const graft_tensor *tensor, graft_error **error)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "it takes no sequence or optional as an input");
        return NULL;
    }
    const struct element_type *type = element_type_by_dtype(element_types, graft_tensor_dtype(tensor), error);
    graft_ints shape = graft_tensor_shape(tensor);
    g_autoptr(ov_tensor_t) value = NULL;
    void *elements;
    if (!type || !OV(tensor_create, type->code, (ov_shape_t){shape.count, (int64_t *)shape.items}, &value) ||
        !OV(tensor_data, value, &elements) || !pack_elements(tensor, elements, error))
        return NULL;
    return g_steal_pointer(&value);
}

graft_tensor *tensor_from_value(const ov_tensor_t *value, graft_error **error)
{
    ov_element_type_e code;
    size_t count;
    void *elements;
    if (!OV(tensor_get_element_type, value, &code) || !OV(tensor_get_size, value, &count) ||
        !OV(tensor_data, value, &elements))
        return NULL;
    const struct element_type *type = element_type_by_code(element_types, code, error);
    ov_shape_t shape = {0};
    ov_status_e status = type ? ov.tensor_get_shape(value, &shape) : 0;
    bool is_scalar = status == INVALID_C_PARAM && count == 1; /* it refuses to make a shape without axes */
    if (!type || (!is_scalar && !library_check(status, error)))
        return NULL;
    graft_tensor *tensor = unpack_elements(type->dtype, (graft_ints){shape.dims, shape.rank}, count, elements, error);
    ov.shape_free(&shape);
    return tensor;
}
