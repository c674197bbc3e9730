#include "pairs.h"

#include <stdlib.h>

/* How many producers a proof follows. */
enum { LONGEST_PROOF = 32 };

static int64_t width_of(const graft_value *value)
{
    return graft_value_dim(value, -1).size;
}

static bool sliced_features(const graft_node *slice, feature_range *range)
{
    if (!graft_node_knows(slice, "starts") || !graft_node_knows(slice, "axes") || !graft_node_knows(slice, "steps"))
        return false;
    graft_ints starts = graft_node_ints(slice, "starts"), axes = graft_node_ints(slice, "axes");
    graft_ints steps = graft_node_ints(slice, "steps");
    if (starts.count != 1 || axes.count != 1 ||
        (axes.items[0] != -1 && axes.items[0] != graft_value_rank(range->source) - 1))
        return false;
    range->first = starts.items[0] < 0 ? starts.items[0] + width_of(range->source) : starts.items[0];
    range->first = range->first < 0 ? 0 : range->first;
    range->step = steps.count ? steps.items[0] : 1;
    return range->step == 1 || range->step == 2;
}

static bool split_features(const graft_node *split, int index, feature_range *range)
{
    for (int i = 0; i < index; i++) {
        if (!graft_dim_is_static(graft_value_dim(graft_node_output(split, i), -1)))
            return false;
        range->first += width_of(graft_node_output(split, i));
    }
    return acts_on_last_axis(split, graft_value_rank(range->source));
}

/* Gather(Reshape(x, [..., n, 2]), 0 or 1) on the last axis. */
static bool gathered_features(const graft_node *gather, feature_range *range)
{
    const graft_value *pairs = range->source, *index = graft_node_input(gather, 1);
    const graft_value *result = graft_node_output(gather, 0), *x = input_of(pairs, "Reshape");
    int rank = graft_value_rank(result);
    bool same = graft_value_rank(index) == 0 && graft_value_known(index) && width_of(pairs) == 2 &&
                acts_on_last_axis(gather, rank + 1) && graft_value_rank(x) == rank && width_of(x) / 2 == range->count;
    for (int axis = 0; same && axis < rank - 1; axis++)
        same = same_dim(x, result, axis);
    *range = (feature_range){x, graft_tensor_int(graft_value_known(index), 0) % 2 != 0, 2, range->count};
    return same;
}

/* Where the value lies in its producer's input. */
static bool direct_features(const graft_value *value, feature_range *range)
{
    const graft_node *node = graft_value_producer(value);
    *range = (feature_range){graft_node_input(node, 0), 0, 1, width_of(value)};
    if (range->count <= 0 || width_of(range->source) <= 0)
        return false;
    if (graft_node_is(node, "Slice"))
        return sliced_features(node, range);
    if (graft_node_is(node, "Split"))
        return split_features(node, graft_value_index(value), range);
    return graft_node_is(node, "Gather") && gathered_features(node, range);
}

feature_range features_of(const graft_value *value)
{
    feature_range range = {value, 0, 1, width_of(value)}, outer;
    for (int i = 0; i < LONGEST_PROOF && direct_features(range.source, &outer); i++)
        range =
            (feature_range){outer.source, outer.first + range.first * outer.step, range.step * outer.step, range.count};
    return range;
}

bool same_features(feature_range a, feature_range b)
{
    return a.source == b.source && a.first == b.first && a.count == b.count && a.count > 0 &&
           (a.step == b.step || a.count == 1);
}

const graft_value *take_features(graft_patch *patch, feature_range range)
{
    if (range.count == width_of(range.source))
        return range.source;
    return kit_slice(patch, range.source, -1, range.first, range.first + range.count * range.step, range.step);
}

static bool constant_has_equal_pairs(const graft_tensor *table, int64_t width, bool is_interleaved)
{
    double *row = calloc(width, sizeof(double));
    int64_t step = is_interleaved ? 2 : 1, partner = is_interleaved ? 1 : width / 2;
    bool same = row != NULL;
    for (int64_t first = 0; same && first < graft_tensor_count(table); first += width) {
        same = graft_tensor_read(table, first, width, GRAFT_FLOAT64, row);
        for (int64_t i = 0; same && i < width / 2; i++)
            same = row[i * step] == row[i * step + partner];
    }
    free(row);
    return same;
}

/* Whether the last axis is one run of features twice over. */
static bool is_doubled(const graft_value *value)
{
    const graft_node *node = graft_value_producer(value);
    if (graft_node_is(node, "Concat"))
        return graft_node_input_count(node) == 2 && graft_node_input(node, 0) == graft_node_input(node, 1) &&
               acts_on_last_axis(node, graft_value_rank(value));
    return graft_node_is(node, "Tile|Expand") && width_of(graft_node_input(node, 0)) == width_of(value) / 2;
}

static bool is_uniform_along_features(const graft_value *value)
{
    return graft_value_rank(value) == 0 || width_of(value) == 1;
}

/* The input whose equal pairs would prove the value's, or NULL. The caller checks that it is as wide. */
static const graft_value *source_of_pairs(const graft_value *value)
{
    const graft_node *node = graft_value_producer(value);
    const graft_value *first = graft_node_input(node, 0), *second = graft_node_input(node, 1);
    if (graft_node_is(node, "Add|Sub|Mul|Div")) {
        if (is_uniform_along_features(second))
            return first;
        return is_uniform_along_features(first) ? second : NULL;
    }
    if (graft_node_is(node, "Gather"))
        return acts_on_last_axis(node, graft_value_rank(first)) ? second : first;
    if (graft_node_is(node, "GatherND"))
        return width_of(second) > 0 && graft_node_int(node, "batch_dims") + width_of(second) < graft_value_rank(first)
                   ? first
                   : NULL;
    if (graft_node_is(node, "Transpose")) {
        graft_ints perm = graft_node_ints(node, "perm");
        return perm.count > 0 && perm.items[perm.count - 1] == perm.count - 1 ? first : NULL;
    }
    /* A Slice that keeps the width can at most reverse the features, and equal pairs stay equal. */
    return input_of(value, "Cos|Sin|Neg|Cast|Identity|Slice|Expand|Tile|Reshape|Squeeze|Unsqueeze");
}

bool has_equal_pairs(const graft_value *value, bool is_interleaved)
{
    int64_t width = width_of(value);
    for (int i = 0; i < LONGEST_PROOF && width > 0 && width_of(value) == width; i++) {
        if (graft_value_constant(value))
            return constant_has_equal_pairs(graft_value_constant(value), width, is_interleaved);
        const graft_value *run = is_interleaved ? before_reshapes(value) : value;
        if (width_of(run) == (is_interleaved ? 2 : width) && is_doubled(run))
            return true;
        value = source_of_pairs(value);
    }
    return false;
}
