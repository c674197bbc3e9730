/* The public view of values and their uses. */
#include "core/ir/graph/graph.h"
#include "core/ir/infer/infer.h"

int64_t graft_value_id(const graft_value *value)
{
    return value ? value->id : 0;
}

const char *graft_value_name(const graft_value *value)
{
    return value ? value->name : "";
}

const char *graft_value_alias(const graft_value *value, int index)
{
    const char *const *alias = value && index >= 0 ? value->details->aliases : NULL;
    for (; alias && *alias && index > 0; index--)
        alias++;
    return alias ? *alias : NULL;
}

const graft_graph *graft_value_graph(const graft_value *value)
{
    return value ? value->graph : NULL;
}

const graft_node *graft_value_producer(const graft_value *value)
{
    return value ? value->producer : NULL;
}

int graft_value_index(const graft_value *value)
{
    return value ? (int)value->index : 0;
}

bool graft_value_is_pinned(const graft_value *value)
{
    return value && value->pinned_by_format;
}

bool graft_value_is_input(const graft_value *value)
{
    return value && value->is_input;
}

bool graft_value_is_output(const graft_value *value)
{
    return value && value->output_uses > 0;
}

bool graft_value_is_original(const graft_value *value)
{
    return value && value->original;
}

const void *graft_value_origin(const graft_value *value)
{
    return value ? value->details->origin : NULL;
}

int64_t graft_value_use_count(const graft_value *value)
{
    return value ? value->use_count : 0;
}

const graft_use *graft_value_first_use(const graft_value *value)
{
    return value ? value->first_use : NULL;
}

const graft_use *graft_use_next(const graft_use *use)
{
    return use ? use->next : NULL;
}

const graft_node *graft_use_node(const graft_use *use)
{
    return use && use->node != use->node->graph->sink ? use->node : NULL;
}

int graft_use_index(const graft_use *use)
{
    return use ? (int)(use - use->node->inputs) : 0;
}

const graft_tensor *graft_value_stored(const graft_value *value)
{
    return value ? value->stored : NULL;
}

const graft_tensor *graft_value_known(const graft_value *value)
{
    if (!value || value->pinned || value->is_input)
        return NULL;
    if (value->stored)
        return value->stored;
    model_infer(value->graph->model);
    return value->known;
}

const graft_tensor *graft_value_constant(const graft_value *value)
{
    if (value && value->producer && !graft_node_has_trait(value->producer, GRAFT_OP_CONSTANT))
        return NULL;
    return graft_value_known(value);
}

const graft_type *graft_value_type(const graft_value *value)
{
    if (!value)
        return NULL;
    if ((!value->stored || value->is_input) && !value->is_in_instance)
        model_infer(value->graph->model);
    else if (!value->type)
        ((graft_value *)value)->type = type_of_tensor(value->graph->model, value->stored);
    return value->type;
}

const graft_type *graft_value_declared_type(const graft_value *value)
{
    return value ? value->details->declared : NULL;
}

static const graft_type *tensor_type(const graft_value *value)
{
    const graft_type *type = graft_value_type(value);
    return graft_type_kind(type) == GRAFT_KIND_TENSOR ? type : NULL;
}

graft_dtype graft_value_dtype(const graft_value *value)
{
    return graft_type_dtype(tensor_type(value));
}

bool graft_value_may_be_float(const graft_value *value)
{
    const graft_type *type = graft_value_type(value);
    return value && (graft_type_kind(type) != GRAFT_KIND_TENSOR || !graft_type_dtype(type) ||
                     graft_dtype_is_float(graft_type_dtype(type)));
}

int graft_value_rank(const graft_value *value)
{
    return graft_type_rank(tensor_type(value));
}

graft_dim graft_value_dim(const graft_value *value, int axis)
{
    const graft_type *type = tensor_type(value);
    int rank = graft_type_rank(type);
    if (rank <= 0 || axis < -rank || axis >= rank)
        return graft_dim_unknown();
    return graft_type_dims(type)[axis < 0 ? axis + rank : axis];
}

graft_dim graft_value_count(const graft_value *value)
{
    const graft_type *type = tensor_type(value);
    int rank = graft_type_rank(type);
    graft_dim count = rank < 0 ? graft_dim_unknown() : graft_dim_of(1);
    for (int axis = 0; axis < rank; axis++)
        count = graft_dim_mul(count, graft_type_dims(type)[axis]);
    return count;
}

graft_dim graft_value_item(const graft_value *value, int64_t index)
{
    const graft_tensor *known = graft_value_known(value);
    graft_dtype dtype = graft_value_dtype(value);
    if (index < 0 || (!graft_dtype_is_integer(dtype) && dtype != GRAFT_BOOL))
        return graft_dim_unknown();
    int64_t item;
    if (known && graft_tensor_read(known, index, 1, GRAFT_INT64, &item) && (item >= 0 || dtype != GRAFT_UINT64))
        return graft_dim_of(item);
    return value->items && index < graft_value_count(value).size ? value->items[index] : graft_dim_unknown();
}
