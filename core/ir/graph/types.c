/* Making dims and types in a model's own table. */
#include "core/base/shape/shape.h"
#include "core/ir/graph/model.h"

graft_dim graft_dim_named(const graft_model *model, const char *name)
{
    return dim_named(model->shapes, name);
}

const graft_type *graft_type_tensor(const graft_model *model, graft_dtype dtype, int rank, const graft_dim *dims)
{
    return type_tensor(model->shapes, dtype, rank, dims);
}

const graft_type *graft_type_container(const graft_model *model, graft_kind kind, graft_dtype key,
                                       const graft_type *element)
{
    return type_container(model->shapes, kind, key, element);
}

const graft_type *graft_type_with_parts(const graft_model *model, graft_kind kind, const graft_type *element,
                                        const graft_type *const *parts, int count)
{
    return type_with_parts(model->shapes, kind, element, parts, count);
}

const graft_type *graft_type_either(const graft_model *model, const graft_type *a, const graft_type *b)
{
    return type_either(model->shapes, a, b);
}
