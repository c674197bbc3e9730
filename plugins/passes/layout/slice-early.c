/* Cut(f(x)) = f(Cut(x)), where Cut is a Slice or a Gather on one axis, and f works on each position of that axis alone.
 * A classifier that reads its first token, or a decoder its last, then computes no other rows.
 *
 * f is as many nodes as have a map of axes, and whose results nothing else reads. Needs a matrix product among them, a
 * cut that keeps at most half of the rows, and one value at which they all enter. One index becomes a list of one, and
 * a Squeeze follows f. */
#include <graft/kit/pass.h>

/* So that each attempt takes constant time. */
enum { MOST_VALUES = 128, MOST_OPERANDS = 4 };

struct member {
    const graft_value *value, *cut;
    int64_t reads; /* from within the region */
    bool is_passed;
};

struct region {
    int axis; /* from the end, as operands line up */
    int item; /* of a Slice's starts, ends and steps */
    graft_dim rows;
    struct member members[MOST_VALUES];
    int count;
    struct member *passed[MOST_VALUES]; /* each after all its readers */
    int passed_count;
};

static bool has_rows(const struct region *region, const graft_value *value)
{
    return graft_value_rank(value) >= -region->axis && !graft_dim_is(graft_value_dim(value, region->axis), 1);
}

static struct member *member_for(struct region *region, const graft_value *value)
{
    for (int i = 0; i < region->count; i++)
        if (region->members[i].value == value)
            return &region->members[i];
    region->members[region->count] = (struct member){.value = value};
    return &region->members[region->count++];
}

/* A setting that names an axis may depend on its extent, as the sizes of a Resize do. */
static bool treats_rows_alike(const graft_axis_map *map, int axis)
{
    for (int i = 0; i < map->axis_count; i++)
        if (map->axes[i] == axis)
            return false;
    return !map->dropped && !map->per_axis[0] && !((map->mixed | map->fixed) >> axis & 1);
}

/* The inputs that have the rows, as a set; 0 if the cut cannot pass the node. A runtime fuses a quantized node whole.
 */
static uint32_t inputs_to_cut(const struct region *region, const graft_node *node)
{
    graft_axis_map map = {.size = sizeof map};
    if (!graft_node_map_axes(node, &map) || graft_node_output_count(node) != 1 ||
        graft_node_input_count(node) > MOST_OPERANDS || graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) ||
        !treats_rows_alike(&map, map.rank + region->axis))
        return 0;
    uint32_t inputs = 0;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (!(map.inputs >> i & 1) || !has_rows(region, input))
            continue;
        if (!graft_dim_equal(graft_value_dim(input, region->axis), region->rows) ||
            graft_node_has_trait(graft_value_producer(input), GRAFT_OP_QUANTIZATION))
            return 0;
        inputs |= 1U << i;
    }
    return inputs;
}

static bool pass_one_more(struct region *region)
{
    for (int i = 0; i < region->count && region->count + MOST_OPERANDS <= MOST_VALUES; i++) {
        struct member *member = &region->members[i];
        const graft_node *node = graft_value_producer(member->value);
        if (member->is_passed || member->reads != graft_value_use_count(member->value) ||
            graft_value_graph(member->value) != graft_value_graph(region->members[0].value))
            continue;
        uint32_t inputs = inputs_to_cut(region, node);
        for (int k = 0; k < MOST_OPERANDS; k++)
            if (inputs >> k & 1)
                member_for(region, graft_node_input(node, k))->reads++;
        if (!inputs)
            continue;
        member->is_passed = true;
        region->passed[region->passed_count++] = member;
        return true;
    }
    return false;
}

/* A small constant is cut for nothing. */
static int count_entries(const struct region *region)
{
    int count = 0;
    for (int i = 0; i < region->count; i++) {
        const graft_tensor *constant = graft_value_constant(region->members[i].value);
        count += !region->members[i].is_passed && (!constant || graft_tensor_bytes(constant) > KIT_MOST_COPIED_BYTES);
    }
    return count;
}

/* How many nodes to pass: the most that have one entry, and that end with a product or with what feeds it. */
static int choose_depth(struct region *region)
{
    int depth = 0;
    bool has_product = false;
    while (pass_one_more(region)) {
        has_product |= graft_node_has_trait(graft_value_producer(region->passed[region->passed_count - 1]->value),
                                            GRAFT_OP_WEIGHTED_SUM);
        if (has_product && count_entries(region) == 1) {
            depth = region->passed_count;
            has_product = false;
        }
    }
    return depth;
}

static int64_t step_of(const graft_node *slice, int item)
{
    graft_ints steps = graft_node_ints(slice, "steps");
    return item < steps.count ? steps.items[item] : 1;
}

static const graft_value *cut(graft_patch *patch, const graft_node *root, const struct region *region,
                              const graft_value *x)
{
    int64_t axis = graft_value_rank(x) + region->axis;
    if (graft_node_is(root, "Slice"))
        return kit_slice(patch, x, axis, graft_node_ints(root, "starts").items[region->item],
                         graft_node_ints(root, "ends").items[region->item], step_of(root, region->item));
    graft_draft *draft = graft_patch_copy(patch, root);
    graft_draft_set_input(draft, 0, x);
    graft_draft_set_int(draft, "axis", axis);
    graft_draft_set_input(draft, 1, kit_as_vector(patch, graft_node_input(root, 1)));
    return kit_output_or_fold(draft, x);
}

static const graft_value *rebuild(graft_patch *patch, const graft_node *root, struct region *region)
{
    for (int i = 0; i < region->count; i++)
        if (!region->members[i].is_passed)
            region->members[i].cut = cut(patch, root, region, region->members[i].value);
    for (int i = region->passed_count - 1; i >= 0; i--) {
        const graft_node *node = graft_value_producer(region->passed[i]->value);
        uint32_t inputs = inputs_to_cut(region, node);
        graft_draft *copy = graft_patch_copy(patch, node);
        for (int k = 0; k < MOST_OPERANDS; k++)
            if (inputs >> k & 1)
                graft_draft_set_input(copy, k, member_for(region, graft_node_input(node, k))->cut);
        region->passed[i]->cut = graft_draft_output(copy, 0);
    }
    return region->members[0].cut;
}

static void start(struct region *region, const graft_value *x, int axis)
{
    region->axis = axis - graft_value_rank(x);
    region->rows = graft_value_dim(x, axis);
    region->count = region->passed_count = 0;
    member_for(region, x)->reads = 1;
}

/* Which of the map's axes the node cuts, or -1 unless that is just one. TensorFlow and JAX list the whole axes too. */
static int find_cut(const graft_node *node, const graft_axis_map *map)
{
    if (!graft_node_is(node, "Slice"))
        return 0;
    if (graft_node_ints(node, "starts").count != map->axis_count ||
        graft_node_ints(node, "ends").count != map->axis_count)
        return -1;
    const graft_value *x = graft_node_input(node, 0), *y = graft_node_output(node, 0);
    int found = -1;
    for (int i = 0; i < map->axis_count; i++) {
        int axis = (int)map->axes[i];
        if (step_of(node, i) == 1 && graft_dim_equal(graft_value_dim(x, axis), graft_value_dim(y, axis)))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static graft_outcome move_up(graft_match *match, graft_patch *patch)
{
    const graft_node *root = graft_match_root(match);
    const graft_value *x = graft_node_input(root, 0), *y = graft_node_output(root, 0);
    graft_axis_map map = {.size = sizeof map};
    if (graft_value_use_count(x) > 1 || !graft_value_producer(x))
        return graft_decline(match, "its input is shared or is not computed");
    int item = graft_node_map_axes(root, &map) ? find_cut(root, &map) : -1;
    if (item < 0)
        return graft_decline(match, "it does not cut one known axis");
    int axis = (int)map.axes[item];
    graft_dim kept = map.dropped ? graft_dim_of(1) : graft_value_dim(y, axis), rows = graft_value_dim(x, axis);
    bool keeps_few = graft_dim_is_static(rows) ? graft_dim_at_most(graft_dim_add(kept, kept), rows)
                                               : graft_dim_at_most(kept, graft_dim_of(1));
    if (!keeps_few)
        return graft_decline(match, "it may keep more than half of the rows");
    struct region region;
    region.item = item;
    start(&region, x, axis);
    int depth = choose_depth(&region);
    if (!depth)
        return graft_decline(match, "it can pass no product whose rows all come from one value");
    start(&region, x, axis);
    while (region.passed_count < depth)
        pass_one_more(&region);
    const graft_value *result = rebuild(patch, root, &region);
    return graft_patch_replace_root(patch,
                                    map.dropped ? kit_over_axes(patch, "Squeeze", result, KIT_INTS(axis)) : result);
}

GRAFT_PASS_PLUGIN(
    "slice-early",
    .summary = "Moves a Slice or a Gather up through row-wise ops, so that dropped rows are not computed",
    .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
    .rules = GRAFT_RULES(GRAFT_RULE("Slice(_, _:const?, _:const?, _:const?, _:const?) | Gather(_, _:const)", move_up)))
