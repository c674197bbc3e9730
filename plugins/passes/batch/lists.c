#include "batching.h"

enum { FIRST_WITH_ALLOWZERO = 14 };

static const graft_value *as_value(graft_patch *patch, struct item item)
{
    return item.value ? item.value : graft_patch_ints(patch, KIT_INTS(item.number));
}

static struct item item_at(graft_patch *patch, const graft_value *list, int index)
{
    return (struct item){.value = graft_patch_binary(patch, "Gather", list, graft_patch_ints(patch, KIT_INTS(index)))};
}

static struct item actual_extent(graft_patch *patch, const graft_value *x, int axis)
{
    return item_at(patch, graft_draft_output(KIT_DRAFT(patch, "Shape", x), 0), axis);
}

struct item stage_batch_size(struct batching *batching)
{
    if (!batching->count || graft_value_is_removed(batching->count))
        batching->count =
            actual_extent(batching->patch, batching->input, placement_of(batching, batching->input)->axis).value;
    return (struct item){.value = batching->count};
}

struct item stage_fixed_extent(struct batching *batching, const graft_value *x, int axis)
{
    if (graft_dim_is_static(graft_value_dim(x, axis)))
        return (struct item){.number = graft_value_dim(x, axis).size};
    struct item extent = actual_extent(batching->patch, x, axis);
    if (!placement_of(batching, x) || placement_of(batching, x)->axis != axis)
        return extent;
    struct item each = stage_arithmetic(batching, "Div", extent, stage_batch_size(batching));
    return stage_arithmetic(batching, "Mul", each, (struct item){.number = batching->size});
}

struct item stage_opened(struct batching *batching, struct item extent)
{
    struct item each = stage_arithmetic(batching, "Div", extent, (struct item){.number = batching->size});
    return stage_arithmetic(batching, "Mul", stage_batch_size(batching), each);
}

struct item stage_arithmetic(struct batching *batching, const char *op, struct item a, struct item b)
{
    graft_patch *patch = batching->patch;
    const graft_value *result = graft_patch_binary(patch, op, as_value(patch, a), as_value(patch, b));
    if (graft_value_constant(result))
        return (struct item){.number = graft_tensor_int(graft_value_constant(result), 0)};
    return !b.value && b.number == 1 ? a : (struct item){.value = result};
}

struct item stage_item(struct batching *batching, const graft_node *node, const char *name, int index)
{
    if (graft_node_knows(node, name))
        return (struct item){.number = graft_node_ints(node, name).items[index]};
    const graft_value *list = graft_node_operand(node, name);
    if (graft_dim_is_static(graft_value_item(list, index)))
        return (struct item){.number = graft_value_item(list, index).size};
    return item_at(batching->patch, kit_cast(batching->patch, list, GRAFT_INT64), index);
}

const graft_value *stage_list(struct batching *batching, const struct item_list *list)
{
    const graft_value *parts[GRAFT_MAX_RANK];
    int64_t numbers[GRAFT_MAX_RANK];
    int part_count = 0, number_count = 0;
    for (int i = 0; i < list->count; i++) {
        if (list->items[i].value && number_count)
            parts[part_count++] = graft_patch_ints(batching->patch, (graft_ints){numbers, number_count});
        if (list->items[i].value) {
            parts[part_count++] = list->items[i].value;
            number_count = 0;
        } else {
            numbers[number_count++] = list->items[i].number;
        }
    }
    if (number_count || !part_count)
        parts[part_count++] = graft_patch_ints(batching->patch, (graft_ints){numbers, number_count});
    return kit_concat(batching->patch, 0, parts, part_count);
}

/* A -1 is undefined beside an extent of 0, so one is brought in only beside positive numbers. */
static bool spell_as_constant(struct item_list *shape)
{
    struct item_list constant = *shape;
    int open = 0, others = 0;
    for (int i = 0; i < constant.count; i++) {
        struct item item = constant.items[i];
        open += item.value && !item.is_copy;
        others += item.value ? item.is_copy : item.number <= 0;
        if (item.value)
            constant.items[i] = (struct item){.number = item.is_copy ? 0 : -1};
    }
    if (open > 1 || (open && others))
        return false;
    *shape = constant;
    return true;
}

const graft_value *stage_reshape(struct batching *batching, const graft_value *x, struct item_list shape)
{
    if (graft_dim_is(graft_value_count(x), 0))
        graft_fail(batching->match, "the batch cannot be opened: at %s it lies in a tensor that is always empty",
                   graft_node_label(batching->node));
    bool may_hold_zero = !spell_as_constant(&shape);
    for (int i = 0; i < shape.count; i++)
        may_hold_zero &= shape.items[i].value || shape.items[i].number != -1;
    graft_draft *reshape = KIT_DRAFT(batching->patch, "Reshape", x, stage_list(batching, &shape));
    if (may_hold_zero && graft_graph_opset(graft_match_graph(batching->match), "") >= FIRST_WITH_ALLOWZERO)
        graft_draft_set_int(reshape, "allowzero", 1);
    return graft_draft_output(reshape, 0);
}
