/* Combining what inference finds with what was known of a value. */
#include "core/base/shape/shape.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/call.h"

#include <string.h>

enum { MOST_PARTS = 64 };

const graft_type *type_of_tensor(const graft_model *model, const graft_tensor *tensor)
{
    graft_kind kind = graft_tensor_kind(tensor);
    if (kind == GRAFT_KIND_TENSOR) {
        graft_ints shape = graft_tensor_shape(tensor);
        graft_dim dims[GRAFT_MAX_RANK];
        for (int axis = 0; axis < shape.count; axis++)
            dims[axis] = graft_dim_of(shape.items[axis]);
        return graft_type_tensor(model, graft_tensor_dtype(tensor), (int)shape.count, dims);
    }
    graft_dtype dtype = graft_tensor_dtype(tensor);
    const graft_type *element = dtype ? graft_type_tensor(model, dtype, GRAFT_UNKNOWN_RANK, NULL) : NULL;
    int64_t count = graft_tensor_count(tensor);
    if (count > MOST_PARTS)
        return graft_type_container(model, kind, GRAFT_UNTYPED, element);
    const graft_type *parts[MOST_PARTS];
    for (int64_t i = 0; i < count; i++)
        parts[i] = type_of_tensor(model, graft_tensor_part(tensor, i));
    return graft_type_with_parts(model, kind, count ? NULL : element, parts, (int)count);
}

static const graft_type *map_dims(const graft_model *model, const graft_type *type, bool contained,
                                  graft_dim (*map)(graft_dim, bool, const void *), const void *data)
{
    graft_kind kind = graft_type_kind(type);
    if (kind == GRAFT_KIND_UNKNOWN)
        return type;
    if (kind == GRAFT_KIND_TENSOR) {
        graft_dim dims[GRAFT_MAX_RANK];
        bool changed = false;
        for (int axis = 0; axis < graft_type_rank(type); axis++) {
            dims[axis] = map(graft_type_dims(type)[axis], contained, data);
            changed |= memcmp(&dims[axis], &graft_type_dims(type)[axis], sizeof *dims) != 0;
        }
        return changed ? graft_type_tensor(model, graft_type_dtype(type), graft_type_rank(type), dims) : type;
    }
    const graft_type *element = map_dims(model, graft_type_element(type), true, map, data);
    int count = graft_type_part_count(type);
    if (count < 0)
        return graft_type_container(model, kind, graft_type_dtype(type), element);
    g_autofree const graft_type **parts = g_new(const graft_type *, count + 1);
    for (int i = 0; i < count; i++)
        parts[i] = map_dims(model, graft_type_part(type, i), true, map, data);
    return graft_type_with_parts(model, kind, element, parts, count);
}

const graft_type *type_map_dims(const graft_model *model, const graft_type *type,
                                graft_dim (*map)(graft_dim dim, bool contained, const void *data), const void *data)
{
    return map_dims(model, type, false, map, data);
}

bool types_clash(const graft_type *a, const graft_type *b)
{
    if (a == b || !graft_type_kind(a) || !graft_type_kind(b))
        return false;
    if (graft_type_kind(a) != graft_type_kind(b))
        return true;
    if (graft_type_dtype(a) && graft_type_dtype(b) && graft_type_dtype(a) != graft_type_dtype(b))
        return true;
    if (graft_type_kind(a) != GRAFT_KIND_TENSOR)
        return graft_type_part_count(a) && graft_type_part_count(b) &&
               types_clash(graft_type_element(a), graft_type_element(b));
    int rank = graft_type_rank(a);
    if (rank < 0 || graft_type_rank(b) < 0)
        return false;
    bool clash = rank != graft_type_rank(b);
    for (int axis = 0; !clash && axis < rank; axis++)
        clash = graft_dim_differ(graft_type_dims(a)[axis], graft_type_dims(b)[axis]);
    return clash;
}

static graft_dim cheaper(graft_dim old, graft_dim found)
{
    return dim_is_preferred(found, old) ? found : old;
}

static const graft_type *refined(const graft_model *model, const graft_type *old, const graft_type *found)
{
    graft_kind kind = graft_type_kind(old);
    if (old == found || !graft_type_kind(found))
        return old;
    if (!kind || types_clash(old, found))
        return found;
    if (kind != GRAFT_KIND_TENSOR) {
        if (graft_type_part_count(old) >= 0 || graft_type_part_count(found) >= 0)
            return graft_type_part_count(found) >= 0 ? found : old;
        return graft_type_container(model, kind, graft_type_dtype(old),
                                    refined(model, graft_type_element(old), graft_type_element(found)));
    }
    int rank = MAX(graft_type_rank(old), graft_type_rank(found));
    const graft_dim *a = graft_type_dims(graft_type_rank(old) == rank ? old : found);
    const graft_dim *b = graft_type_dims(graft_type_rank(found) == rank ? found : old);
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = cheaper(a[axis], b[axis]);
    return graft_type_tensor(model, MAX(graft_type_dtype(old), graft_type_dtype(found)), rank, dims);
}

/* The parts of a sequence may differ from each other, so one symbol cannot stand for them. */
static graft_dim symbol_if_unknown(graft_dim dim, bool contained, const void *data)
{
    const graft_graph *graph = data;
    if (!graft_dim_is_unknown(dim) || contained)
        return dim;
    graph->model->may_infer_more = true;
    return dim_new_derived(graph->model->shapes, graph->depth);
}

static bool learn_items(graft_value *value, const graft_dim *found, enum inference inference)
{
    const graft_dim *old = inference == INFER_REFINE ? value->items : NULL;
    int64_t shape[GRAFT_MAX_RANK], count = found ? type_static_shape(value->type, shape) : -1;
    if (count < 0 || count > GRAFT_MAX_ITEMS) {
        bool changed = value->items != old;
        value->items = old;
        return changed;
    }
    graft_dim items[GRAFT_MAX_ITEMS];
    bool any_known = false;
    for (int64_t i = 0; i < count; i++) {
        items[i] = old ? cheaper(old[i], found[i]) : found[i];
        any_known |= !graft_dim_is_unknown(items[i]);
    }
    size_t size = (size_t)count * sizeof *items;
    if (old ? memcmp(old, items, size) == 0 : !any_known && !value->items)
        return false;
    value->items = any_known ? arena_copy(&value->graph->model->arena, items, size) : NULL;
    return true;
}

bool value_learn(graft_value *value, struct facts facts, enum inference inference)
{
    const graft_model *model = value->graph->model;
    const graft_type *before = value->type;
    if (inference == INFER_REFINE && types_clash(before, facts.type))
        inference = INFER_AFRESH; /* only a declaration, or code that cannot run, is ever contradicted */
    if (inference == INFER_REFINE) {
        /* One size may have two expressions. The one that is kept need not be what the graph now leads to. */
        value->graph->model->may_infer_more |= before && facts.type && before != facts.type;
        facts.type = refined(model, before, facts.type);
    }
    value->type = type_map_dims(model, facts.type, symbol_if_unknown, value->graph);
    if (value->pinned || graft_node_is_kept(value->producer)) {
        facts = (struct facts){0}; /* or its readers would be folded without it */
        inference = INFER_AFRESH;
    }
    bool changed = learn_items(value, facts.items, inference) || value->type != before;
    if (value->known != facts.known && (inference == INFER_AFRESH || !value->known)) {
        value_hold(value, &value->known, facts.known);
        changed = true;
    }
    return changed;
}
