/* Ops that copy whole runs along an axis, as Slice and Concat:
 *
 *   Split                     a Slice for each part
 *   Gather, constant indices  a Slice for each run of consecutive indices, joined; a scalar index drops the axis
 *   Tile                      on each axis, a Concat of copies
 *   Pad: edge, reflect, wrap  on each axis, a Concat of the data and Slices of it
 *
 * Needs a fixed extent on those axes, and at most MOST_PARTS parts on each. */
#include <graft/kit/pass.h>

#include <string.h>

enum { MOST_PARTS = 256 };

/* From 0, or KIT_NO_AXIS if the rank or the extent is not known. */
static int fixed_axis(const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    int64_t axis = graft_node_int(node, "axis");
    if (graft_value_rank(x) < 1 || !graft_dim_is_static(graft_value_dim(x, (int)axis)))
        return KIT_NO_AXIS;
    return (int)(axis < 0 ? axis + graft_value_rank(x) : axis);
}

static graft_outcome lower_split(graft_match *match, graft_patch *patch)
{
    const graft_node *split = graft_match_root(match);
    int axis = (int)graft_node_int(split, "axis"), count = graft_node_output_count(split);
    const graft_value **parts = graft_match_scratch(match, count, sizeof(void *));
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        graft_dim extent = graft_value_dim(graft_node_output(split, i), axis);
        if (!graft_dim_is_static(extent))
            return graft_decline(match, "the size of a part is not fixed");
        if (graft_value_use_count(graft_node_output(split, i)))
            parts[i] = kit_slice(patch, graft_node_input(split, 0), axis, start, start + extent.size, 1);
        start += extent.size;
    }
    return kit_has_readers(split) ? kit_replace_outputs(patch, split, parts) : graft_patch_remove_node(patch, split);
}

/* The elements at these positions of an axis, which are in range. NULL if that takes too many parts. */
static const graft_value *pick(graft_patch *patch, const graft_value *x, int axis, const int64_t *positions,
                               int64_t count)
{
    const graft_value *parts[MOST_PARTS];
    int part_count = 0;
    for (int64_t first = 0, length; first < count; first += length) {
        for (length = 1; first + length < count && positions[first + length] == positions[first] + length;)
            length++;
        if (part_count == MOST_PARTS)
            return NULL;
        bool is_all = graft_dim_is(graft_value_dim(x, axis), length);
        parts[part_count++] = is_all ? x : kit_slice(patch, x, axis, positions[first], positions[first] + length, 1);
    }
    return kit_concat(patch, axis, parts, part_count);
}

static graft_outcome lower_gather(graft_match *match, graft_patch *patch)
{
    enum { MOST_INDICES = 1 << 16 };
    const graft_value *x = graft_match_value(match, "x"), *y = graft_match_value(match, "");
    const graft_tensor *indices = graft_match_tensor(match, "indices");
    int axis = fixed_axis(graft_match_root(match));
    int64_t count = graft_tensor_count(indices), extent = graft_value_dim(x, axis).size;
    if (axis == KIT_NO_AXIS || count < 1 || count > MOST_INDICES)
        return graft_decline(match, "the axis has no fixed extent, or the indices are none or very many");
    int64_t *positions = graft_match_scratch(match, count, sizeof *positions);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = graft_tensor_int(indices, i);
        if (index < -extent || index >= extent)
            return graft_decline(match, "an index is out of range");
        positions[i] = index < 0 ? index + extent : index;
    }
    const graft_value *picked = pick(patch, x, axis, positions, count);
    const graft_value *result =
        kit_reshape_as(patch, picked, graft_value_rank(y), graft_type_dims(graft_value_type(y)), KIT_NO_AXIS);
    if (!result)
        return graft_decline(match, "it takes too many parts, or no constant gives the result's shape");
    return graft_patch_replace_root(patch, result);
}

static graft_outcome lower_tile(graft_match *match, graft_patch *patch)
{
    const graft_tensor *repeats = graft_match_tensor(match, "repeats");
    const graft_value *result = graft_match_value(match, "x"), *copies[MOST_PARTS];
    if (graft_value_rank(result) != graft_tensor_count(repeats))
        return graft_decline(match, "the rank is not known");
    for (int axis = 0; axis < graft_tensor_count(repeats); axis++) {
        int64_t times = graft_tensor_int(repeats, axis);
        if (times < 1 || times > MOST_PARTS)
            return graft_decline(match, "an axis is repeated never, or too often");
        for (int i = 0; i < times; i++)
            copies[i] = result;
        result = kit_concat(patch, axis, copies, (int)times);
    }
    return graft_patch_replace_root(patch, result);
}

/* Where a position outside the axis, by less than its extent, is read from. */
static int64_t source_of(const char *mode, int64_t position, int64_t extent)
{
    if (strcmp(mode, "wrap") == 0)
        return (position + extent) % extent;
    if (strcmp(mode, "edge") == 0)
        return position < 0 ? 0 : extent - 1;
    return position < 0 ? -position : 2 * (extent - 1) - position;
}

static graft_outcome lower_pad(graft_match *match, graft_patch *patch)
{
    const graft_node *pad = graft_match_root(match);
    const graft_value *result = graft_node_input(pad, 0);
    const char *mode = graft_node_string(pad, "mode");
    int rank = graft_value_rank(result);
    kit_padding added;
    if (strcmp(mode, "edge") != 0 && strcmp(mode, "reflect") != 0 && strcmp(mode, "wrap") != 0)
        return graft_decline(match, "its mode is not edge, reflect or wrap");
    if (rank < 0 || !kit_read_padding(pad, rank, &added))
        return graft_decline(match, "it crops, or its rank is not known");
    for (int axis = 0; axis < rank; axis++) {
        int64_t before = added.before[axis], after = added.after[axis], outside[2 * MOST_PARTS];
        graft_dim extent = graft_value_dim(result, axis);
        if (!before && !after)
            continue;
        if (!graft_dim_is_static(extent) || before >= extent.size || after >= extent.size ||
            before + after > MOST_PARTS)
            return graft_decline(match, "an axis has no fixed extent, or its padding is too long");
        for (int64_t i = 0; i < before + after; i++)
            outside[i] = source_of(mode, i < before ? i - before : extent.size + i - before, extent.size);
        const graft_value *parts[3];
        int count = 0;
        if (before)
            parts[count++] = pick(patch, result, axis, outside, before);
        parts[count++] = result;
        if (after)
            parts[count++] = pick(patch, result, axis, outside + before, after);
        result = kit_concat(patch, axis, parts, count);
    }
    return graft_patch_replace_root(patch, result);
}

GRAFT_PASS_PLUGIN(
    "lower-to-slices", .summary = "Writes Split, Tile, a Pad that copies and a constant Gather as Slice and Concat",
    .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
    .rules = GRAFT_RULES(GRAFT_RULE("Split(...)", lower_split), GRAFT_RULE("Gather(x, indices:const)", lower_gather),
                         GRAFT_RULE("Tile(x, repeats:const)", lower_tile), GRAFT_RULE("Pad(...)", lower_pad)))
