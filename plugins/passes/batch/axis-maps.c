/* Ops with a map of axes. Best is that the batch lies on an axis that the op leaves alone. Otherwise the samples are
 * stacked, or for an op that takes no further axis they move to one that it does leave alone. */
#include "batching.h"

/* Beside the elementwise ones. For any other op, an operand of the full rank is repeated, which is never wrong. */
#define BROADCASTING_OPS                                                                                               \
    "Gemm|LayerNormalization|RMSNormalization|SimplifiedLayerNormalization|com.microsoft.QLinearAdd|"                  \
    "com.microsoft.QLinearMul"

/* Their weights are stored in blocks, whose shape says nothing of the product. */
#define PACKED_PRODUCTS "com.microsoft.MatMulNBits|com.microsoft.MatMulBnb4"

struct usage {
    graft_axis_map map;
    uint32_t taken;    /* the axes that cannot hold the batch */
    uint32_t unshared; /* on these, the operands without a batch are not lined up with the others */
    bool broadcasts, stacks;
};

static uint32_t last_axes(int rank, int count)
{
    return (1U << rank) - (1U << MAX(rank - count, 0));
}

/* Rows of the left operand and columns of the right one may hold the batch, if the other operand has none. */
static bool use_as_product(const struct batching *batching, const graft_node *node, struct usage *usage)
{
    int right = graft_node_is(node, "QLinearMatMul") ? 3 : 1;
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, right);
    bool is_packed = graft_node_is(node, PACKED_PRODUCTS), is_fused = graft_node_is(node, "com.microsoft.FusedMatMul");
    bool transposes = is_fused && (graft_node_int(node, "transA") || graft_node_int(node, "transB"));
    if (is_fused && (graft_node_int(node, "transBatchA") || graft_node_int(node, "transBatchB")))
        return false;
    graft_axis_map *map = &usage->map;
    usage->stacks = true;
    if (!placement_of(batching, b) && !transposes && (is_packed || graft_value_rank(b) <= 2)) {
        *map = (graft_axis_map){.rank = graft_value_rank(a), .inputs = 1};
        usage->taken = map->mixed = last_axes(map->rank, 1);
        return true;
    }
    *map = (graft_axis_map){.rank = MAX(graft_value_rank(a), graft_value_rank(b)), .inputs = 1 | 1U << right};
    usage->unshared = last_axes(map->rank, 2);
    uint32_t columns = last_axes(map->rank, 1), rows = usage->unshared & ~columns;
    if (placement_of(batching, a))
        map->mixed |= transposes && graft_node_int(node, "transA") ? rows : columns;
    if (placement_of(batching, b))
        map->mixed |= transposes && graft_node_int(node, "transB") ? columns : rows;
    if (transposes && placement_of(batching, a) && placement_of(batching, b))
        map->mixed = usage->unshared;
    usage->taken = transposes ? usage->unshared : map->mixed;
    return !is_packed && MIN(graft_value_rank(a), graft_value_rank(b)) >= 2;
}

/* Broadcasting the batch's axis mixes nothing, but needs the samples stacked. */
static bool use_as_expansion(const graft_node *node, struct usage *usage)
{
    const graft_value *x = graft_node_input(node, 0), *y = graft_node_output(node, 0);
    usage->map = (graft_axis_map){.rank = graft_value_rank(y), .inputs = 1};
    for (int axis = -graft_value_rank(x); axis < 0; axis++)
        if (!graft_dim_equal(graft_value_dim(x, axis), graft_value_dim(y, axis)))
            usage->taken |= 1U << (usage->map.rank + axis);
    usage->stacks = true;
    return graft_dim_is_static(graft_value_count(graft_node_input(node, 1)));
}

/* The axes that a Slice lists and still takes whole, in order. Some exporters list them all. */
static uint32_t uncut_axes(const graft_node *node, const graft_axis_map *map)
{
    uint32_t axes = 0;
    for (int i = 0; graft_node_knows(node, "steps") && i < map->axis_count; i++) {
        graft_ints steps = graft_node_ints(node, "steps");
        int axis = (int)map->axes[i];
        if ((i >= steps.count || steps.items[i] == 1) &&
            graft_dim_equal(graft_value_dim(graft_node_input(node, 0), axis),
                            graft_value_dim(graft_node_output(node, 0), axis)))
            axes |= 1U << axis;
    }
    return axes;
}

/* The axes to which a computed list of pads or repeats is proven to do nothing. */
static uint32_t idle_axes(const graft_node *node, const graft_axis_map *map)
{
    const graft_value *list = graft_node_operand(node, map->per_axis[0]);
    bool is_pad = graft_node_is(node, "Pad");
    uint32_t axes = 0;
    for (int axis = 0; axis < map->rank; axis++)
        if (graft_dim_is(graft_value_item(list, axis), !is_pad) &&
            (!is_pad || graft_dim_is(graft_value_item(list, map->rank + axis), 0)))
            axes |= 1U << axis;
    return axes;
}

static bool find_usage(const struct batching *batching, const graft_node *node, struct usage *usage)
{
    *usage = (struct usage){.map.size = sizeof usage->map, .broadcasts = true};
    if (graft_node_is(node, "MatMul|MatMulInteger|QLinearMatMul|com.microsoft.FusedMatMul|" PACKED_PRODUCTS))
        return use_as_product(batching, node, usage);
    if (graft_node_is(node, "Expand"))
        return use_as_expansion(node, usage);
    graft_axis_map *map = &usage->map;
    if (!graft_node_map_axes(node, map))
        return false;
    bool resizes = graft_node_is(node, "Resize|Upsample");
    for (int i = 0; !resizes && i < map->axis_count; i++)
        usage->taken |= 1U << map->axes[i];
    uint32_t untouched = graft_node_is(node, "Slice") ? uncut_axes(node, map) : 0;
    if (graft_node_is(node, "Pad|Tile") && map->per_axis[0])
        untouched = idle_axes(node, map);
    map->mixed &= ~untouched;
    usage->taken = (usage->taken | map->mixed | (map->fixed & ~1U)) & ~untouched; /* a first axis is fixed as a batch */
    usage->broadcasts = graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE) || graft_node_is(node, BROADCASTING_OPS);
    usage->stacks = !resizes && !map->per_axis[0] && (map->axes_name || !usage->taken || graft_node_is(node, "Trilu"));
    return true;
}

/* The operand, if it has the map's axes. */
static const graft_value *mapped_input(const graft_node *node, const struct usage *usage, int index)
{
    return kit_maps_input(usage->map.inputs, index) ? graft_node_input(node, index) : NULL;
}

/* Below 0 if the operand lacks that axis of the map. */
static int own_axis(const struct usage *usage, const graft_value *input, int axis)
{
    return axis - usage->map.rank + graft_value_rank(input);
}

static int mapped_axis(const struct batching *batching, const struct usage *usage, const graft_value *input)
{
    return placement_of(batching, input)->axis + usage->map.rank - graft_value_rank(input);
}

static bool is_broadcast(const struct usage *usage, const graft_value *input)
{
    return usage->broadcasts || graft_value_rank(input) < usage->map.rank;
}

static bool needs_repeating(const struct usage *usage, const graft_value *input, int axis)
{
    int own = own_axis(usage, input, axis);
    if (own < 0 || usage->unshared >> axis & 1)
        return false;
    return !is_broadcast(usage, input) || !graft_dim_is(graft_value_dim(input, own), 1);
}

/* Whether all operands can have the batch on this axis, as `lead` will. Unless they may be `adapted`, they have it
 * there already, or need none. */
static bool can_share_axis(const struct batching *batching, const graft_node *node, const struct usage *usage,
                           const graft_value *lead, struct placement placement, bool adapted)
{
    if (usage->taken >> placement.axis & 1 || own_axis(usage, lead, placement.axis) < 0)
        return false;
    graft_dim extent = graft_value_dim(lead, own_axis(usage, lead, placement.axis));
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = mapped_input(node, usage, i);
        const struct placement *own = placement_of(batching, input);
        int axis = input ? own_axis(usage, input, placement.axis) : -1;
        if (!own && (!input || !needs_repeating(usage, input, placement.axis)))
            continue;
        if (axis < 0 || !graft_dim_equal(graft_value_dim(input, axis), extent))
            return false;
        if (own && !adapted && (own->axis != axis || !graft_dim_equal(own->outer, placement.outer)))
            return false;
        /* Stacking spares the copies that broadcasting can do without. */
        bool is_worth_repeating = adapted || !is_broadcast(usage, input) || batching->size > 1;
        if (!own && !(is_worth_repeating && graft_dim_is(placement.outer, 1)))
            return false;
    }
    return true;
}

static void set_item(struct batching *batching, graft_draft *draft, const graft_node *node, const char *name, int count,
                     int index, struct item item)
{
    struct item_list list = {0};
    for (int i = 0; i < count; i++)
        add_item(&list, i == index ? item : stage_item(batching, node, name, i));
    const graft_value *staged = stage_list(batching, &list), *old = graft_node_operand(node, name);
    graft_draft_set_operand(draft, name, old ? kit_round_like(batching->patch, staged, old) : staged);
}

/* Some ops have the extent of the batch's axis among their settings. Returns whether the draft has changed. */
static bool open_settings(struct batching *batching, const graft_node *node, const graft_axis_map *map, int axis,
                          graft_draft *draft)
{
    int count = map->axis_count ? map->axis_count : map->rank, index = map->axis_count ? -1 : axis;
    for (int i = 0; i < map->axis_count; i++)
        index = map->axes[i] == axis ? i : index;
    if (graft_node_is(node, "Expand")) {
        count = (int)graft_value_count(graft_node_input(node, 1)).size;
        index = axis - map->rank + count;
        if (index < 0 || graft_dim_is(graft_value_item(graft_node_input(node, 1), index), 1))
            return false;
        set_item(batching, draft, node, "shape", count, index, (struct item){.number = 1});
    } else if (index >= 0 && graft_node_is(node, "Slice")) {
        set_item(batching, draft, node, "starts", count, index, (struct item){.number = 0});
        set_item(batching, draft, node, "ends", count, index, (struct item){.number = INT32_MAX});
    } else if (index >= 0 && graft_node_is(node, "Resize") &&
               graft_dim_is(graft_value_count(graft_node_operand(node, "sizes")), count)) {
        set_item(batching, draft, node, "sizes", count, index,
                 stage_opened(batching, stage_item(batching, node, "sizes", index)));
    } else {
        return false;
    }
    return true;
}

static kit_refusal share_axis(struct batching *batching, const graft_node *node, const struct usage *usage,
                              struct placement placement)
{
    graft_draft *draft = graft_patch_copy(batching->patch, node);
    bool has_changed = open_settings(batching, node, &usage->map, placement.axis, draft);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = mapped_input(node, usage, i), *adapted = input;
        int axis = input ? own_axis(usage, input, placement.axis) : -1;
        if (placement_of(batching, input) && graft_dim_is(placement.outer, 1))
            adapted = stage_moved(batching, input, axis);
        else if (input && !placement_of(batching, input) && needs_repeating(usage, input, placement.axis))
            adapted = stage_repeated(batching, input, axis, is_broadcast(usage, input));
        if (adapted == input)
            continue;
        if (!adapted)
            return placement_of(batching, input) ? CANNOT_SEPARATE : DIFFERS_BY_SAMPLE;
        graft_draft_set_input(draft, i, adapted);
        has_changed = true;
    }
    placement.axis -= __builtin_popcount(usage->map.dropped & ((1U << placement.axis) - 1));
    for (int i = 0; i < graft_node_output_count(node); i++)
        set_result(batching, node, i, has_changed ? graft_draft_output(draft, i) : NULL, placement);
    return NULL;
}

static kit_refusal stack_samples(struct batching *batching, const graft_node *node, const struct usage *usage)
{
    const graft_axis_map *map = &usage->map;
    graft_draft *draft = graft_patch_copy(batching->patch, node);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = mapped_input(node, usage, i), *stacked = input;
        if (placement_of(batching, input) || (input && !is_broadcast(usage, input)))
            stacked = stage_stacked(batching, input, map->rank);
        if (input && !stacked)
            return CANNOT_SEPARATE;
        if (input)
            graft_draft_set_input(draft, i, stacked);
    }
    int64_t axes[GRAFT_MAX_RANK];
    for (int i = 0; i < map->axis_count; i++)
        axes[i] = map->axes[i] + 1;
    if (map->axis_count && (map->flags & GRAFT_AXES_ONE_NUMBER))
        graft_draft_set_int(draft, map->axes_name, axes[0]);
    else if (map->axis_count)
        graft_draft_set_ints(draft, map->axes_name, (graft_ints){axes, map->axis_count});
    kit_refusal reason = NULL;
    for (int i = 0; !reason && i < graft_node_output_count(node); i++)
        if (graft_node_output(node, i))
            reason = set_stacked_result(batching, node, i, graft_draft_output(draft, i));
    return reason;
}

kit_refusal batch_by_axis_map(struct batching *batching, const graft_node *node)
{
    struct usage usage;
    if (!find_usage(batching, node, &usage))
        return "is an op through which graft cannot follow a batch";
    kit_refusal reason = check_batched_inputs(batching, node, graft_node_is(node, "CastLike") ? 3 : usage.map.inputs);
    const graft_value *lead = NULL;
    bool is_mixed = false;
    for (int i = 0; !reason && i < graft_node_input_count(node); i++) {
        const graft_value *input = mapped_input(node, &usage, i);
        if (!placement_of(batching, input))
            continue;
        lead = lead ? lead : input;
        if (usage.map.mixed >> mapped_axis(batching, &usage, input) & 1) {
            reason = check_unmixed(batching, node, input);
            is_mixed = true;
        }
    }
    if (reason)
        return reason;

    struct placement placement = *placement_of(batching, lead);
    placement.axis = mapped_axis(batching, &usage, lead);
    if (can_share_axis(batching, node, &usage, lead, placement, false))
        return share_axis(batching, node, &usage, placement);
    if (batching->size > 1)
        return MIXES_SAMPLES;
    if (usage.stacks)
        return stack_samples(batching, node, &usage);
    for (placement = (struct placement){0, graft_dim_of(1), false}; placement.axis < usage.map.rank; placement.axis++)
        if (can_share_axis(batching, node, &usage, lead, placement, true))
            return share_axis(batching, node, &usage, placement);
    return is_mixed ? MIXES_SAMPLES : CANNOT_SEPARATE;
}
