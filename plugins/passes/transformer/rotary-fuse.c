/* A rotation of pairs of features (a, b) to (a * cos - b * sin, b * cos + a * sin) is RotaryEmbedding, from opset 23
 * on.
 *
 * The pairs are the two halves of a head, or neighbours. Where it is spelled x * cos + join(-b, a) * sin, both
 * features of a pair must be proven to get the same cos and sin. Needs float or float16 of rank 4, and angles that
 * all heads share. Features that pass by unturned, and a Transpose of the heads, are taken in too. */
#include "pairs.h"

typedef struct rotation {
    feature_range turned; /* all pairs */
    const graft_value *x; /* the same as a value; NULL if the graph has none */
    const graft_value *cos, *sin;
    bool is_interleaved;
    bool has_doubled_angles; /* one for each feature, not for each pair */
} rotation;

/* Whether `a` and `b` are the first and second features of the pairs in one range, which is then set. */
static bool find_pairs(const graft_value *a, const graft_value *b, rotation *r)
{
    feature_range first = features_of(a), second = first;
    second.first += r->is_interleaved ? 1 : first.count;
    r->turned = (feature_range){first.source, first.first, 1, 2 * first.count};
    return (first.step == (r->is_interleaved ? 2 : 1) || first.count == 1) && same_features(features_of(b), second);
}

/* Whether the Concat "join" lays its operands out as the pairs of a value in the shape of `like`. */
static bool joins_pairs(graft_match *match, const graft_value *like, bool is_interleaved)
{
    const graft_value *joined = graft_match_value(match, "join");
    if (!acts_on_last_axis(graft_match_node(match, "join"), graft_value_rank(joined)))
        return false;
    return !is_interleaved ||
           (graft_dim_is(graft_value_dim(joined, -1), 2) &&
            graft_dim_is(graft_value_dim(graft_node_input(graft_value_producer(joined), 0), -1), 1) &&
            kit_same_shape(graft_match_value(match, "flat"), like));
}

static bool is_shared_along(const graft_value *angles, int axis)
{
    return graft_value_rank(angles) < 4 - axis || graft_dim_is(graft_value_dim(angles, axis - 4), 1);
}

/* As [batch, tokens, pairs]: ONNX Runtime broadcasts none of these. */
static const graft_value *angle_table(graft_patch *patch, const rotation *r, const graft_value *x,
                                      const graft_value *angles, int heads_axis)
{
    int64_t pairs = r->turned.count / 2;
    if (graft_value_rank(angles) >= 4 - heads_axis)
        angles = kit_over_axes(patch, "Squeeze", angles, KIT_INTS(graft_value_rank(angles) - 4 + heads_axis));
    if (r->has_doubled_angles)
        angles = take_features(patch, (feature_range){angles, 0, r->is_interleaved ? 2 : 1, pairs});
    return spread_to(patch, angles,
                     KIT_DIMS(graft_value_dim(x, 0), graft_value_dim(x, 3 - heads_axis), graft_dim_of(pairs)), NEAR(x));
}

/* The Concat that appends the rest of the head to the turned features, or NULL. `whole` then grows by that rest. */
static const graft_node *appended_rest(const graft_value *result, feature_range *whole)
{
    const graft_node *concat = kit_only_reader(result);
    if (!graft_node_is(concat, "Concat") || graft_node_input_count(concat) != 2 ||
        graft_node_input(concat, 0) != result || !acts_on_last_axis(concat, 4))
        return NULL;
    feature_range rest = features_of(graft_node_input(concat, 1));
    if (!same_features(rest, (feature_range){whole->source, whole->first + whole->count, 1, rest.count}))
        return NULL;
    whole->count += rest.count;
    return concat;
}

/* RotaryEmbedding does not broadcast x, so a dynamic batch or token axis that the angles may widen gets an Expand.
 * Returns whether x then has the extents of the result. */
static bool expand_to_result(graft_patch *patch, const rotation *r, const graft_value **x, const graft_value *result,
                             int heads_axis)
{
    const int axes[] = {-4, -1 - heads_axis};
    for (int i = 0; i < 4; i++) {
        const graft_value *angles = i < 2 ? r->cos : r->sin;
        int axis = axes[i % 2];
        if (!same_dim(*x, result, axis) &&
            expand_along(patch, x, axis, extent_of(*x, axis), extent_of(angles, axis), NEAR(angles)))
            return false;
    }
    return same_rows(*x, result) && graft_dim_is(graft_value_dim(result, -1), r->turned.count);
}

static graft_outcome fuse(graft_match *match, graft_patch *patch, const rotation *r)
{
    const graft_value *result = graft_node_output(graft_match_root(match), 0), *source = r->turned.source;
    if (!graft_patch_has_op(patch, "RotaryEmbedding"))
        return graft_decline(match, "RotaryEmbedding needs opset 23");
    if (graft_value_rank(source) != 4 || !has_kernel_type(source))
        return graft_decline(match, "x is not float or float16 of rank 4");
    int heads_axis = is_shared_along(r->cos, 1) && is_shared_along(r->sin, 1) ? 1 : 2;
    if (!is_shared_along(r->cos, heads_axis) || !is_shared_along(r->sin, heads_axis))
        return graft_decline(match, "the angles may differ between heads");

    feature_range whole = r->turned;
    const graft_node *concat = appended_rest(result, &whole);
    const graft_value *x = r->x && !concat ? r->x : take_features(patch, whole);
    if (!expand_to_result(patch, r, &x, result, heads_axis))
        return graft_decline(match, "the angles may be larger than x");
    const graft_value *like = same_rows(source, x) ? source : x;
    const graft_value *cos = angle_table(patch, r, like, r->cos, heads_axis);
    const graft_value *sin = angle_table(patch, r, like, r->sin, heads_axis);
    if (!cos || !sin || (heads_axis == 2 && !has_fixed_heads(x)))
        return graft_decline(match, "the number of batches, heads or tokens is unknown");

    graft_dim heads = graft_value_dim(x, heads_axis), size = graft_value_dim(x, 3);
    graft_draft *rotary = KIT_DRAFT(patch, "RotaryEmbedding", heads_axis == 2 ? merge_heads(patch, x) : x, cos, sin);
    if (r->is_interleaved)
        graft_draft_set_int(rotary, "interleaved", 1);
    if (concat)
        graft_draft_set_int(rotary, "rotary_embedding_dim", r->turned.count);
    if (heads_axis == 2)
        graft_draft_set_int(rotary, "num_heads", heads.size);
    const graft_value *y = graft_draft_output(rotary, 0);
    return graft_patch_replace(patch, concat ? graft_node_output(concat, 0) : result,
                               heads_axis == 2 ? split_heads(patch, y, heads, size) : y);
}

static rotation matched_angles(graft_match *match, bool is_interleaved)
{
    return (rotation){.cos = graft_match_value(match, "cos"),
                      .sin = graft_match_value(match, "sin"),
                      .is_interleaved = is_interleaved};
}

/* x * cos + join(-b, a) * sin */
static graft_outcome fuse_sum(graft_match *match, graft_patch *patch, bool is_interleaved)
{
    rotation r = matched_angles(match, is_interleaved);
    r.x = graft_match_value(match, "x");
    r.has_doubled_angles = true;
    if (!find_pairs(graft_match_value(match, "a"), graft_match_value(match, "b"), &r) ||
        !same_features(features_of(r.x), r.turned) || !joins_pairs(match, r.x, is_interleaved))
        return graft_decline(match, "the features are not swapped in pairs");
    if (!same_dim(r.cos, r.x, -1) || !same_dim(r.sin, r.x, -1) || !has_equal_pairs(r.cos, is_interleaved) ||
        !has_equal_pairs(r.sin, is_interleaved))
        return graft_decline(match, "cos and sin are not proven equal within each pair");
    return fuse(match, patch, &r);
}

/* join(a * cos - b * sin, b * cos + a * sin) */
static graft_outcome fuse_join(graft_match *match, graft_patch *patch, bool is_interleaved)
{
    rotation r = matched_angles(match, is_interleaved);
    const graft_value *a = graft_match_value(match, "a");
    if (!find_pairs(a, graft_match_value(match, "b"), &r) ||
        !joins_pairs(match, graft_node_output(graft_match_root(match), 0), is_interleaved))
        return graft_decline(match, "the features are not turned in pairs");
    const graft_value *first = graft_match_value(match, "first");
    if (!kit_same_shape(first, graft_match_value(match, "second")) || graft_value_rank(first) != graft_value_rank(a) ||
        !same_dim(first, a, -1))
        return graft_decline(match, "the angles may be larger than x");
    return fuse(match, patch, &r);
}

static graft_outcome fuse_sum_of_halves(graft_match *match, graft_patch *patch)
{
    return fuse_sum(match, patch, false);
}

static graft_outcome fuse_sum_of_neighbours(graft_match *match, graft_patch *patch)
{
    return fuse_sum(match, patch, true);
}

static graft_outcome fuse_join_of_halves(graft_match *match, graft_patch *patch)
{
    return fuse_join(match, patch, false);
}

static graft_outcome fuse_join_of_neighbours(graft_match *match, graft_patch *patch)
{
    return fuse_join(match, patch, true);
}

/* Turns the features before the heads are split off, which brings the Transpose to where Attention can take it in. */
static graft_outcome rotate_before_transpose(graft_match *match, graft_patch *patch)
{
    const graft_node *transpose = graft_match_node(match, "transpose");
    const graft_value *x = graft_node_input(transpose, 0);
    if (!swaps_heads_and_tokens(transpose) || !has_fixed_heads(x))
        return graft_decline(match, "x is not transposed from tokens of fixed heads");
    graft_dim heads = graft_value_dim(x, 2), size = graft_value_dim(x, 3);
    graft_draft *rotary = graft_patch_copy(patch, graft_match_root(match)), *moved = graft_patch_copy(patch, transpose);
    graft_draft_set_input(rotary, 0, merge_heads(patch, x));
    graft_draft_set_int(rotary, "num_heads", heads.size);
    graft_draft_set_input(moved, 0, split_heads(patch, graft_draft_output(rotary, 0), heads, size));
    return graft_patch_replace_root(patch, graft_draft_output(moved, 0));
}

#define HALVES(a, b) "join=Concat(" a ", " b ")"
#define NEIGHBOURS(a, b) "flat=Reshape(" HALVES("Unsqueeze|Reshape(" a ", ...)", "Unsqueeze|Reshape(" b ", ...)") ", _)"
#define SUM(join) "Add(Mul(x, cos), Mul(" join("Neg(b)", "a") ", sin))"
#define TURNED(join) join("first=Sub(Mul(a, cos), Mul(b, sin))", "second=Add(Mul(b, cos), Mul(a, sin))")

GRAFT_PASS_PLUGIN("rotary-fuse", .summary = "Fuses rotary position embeddings into RotaryEmbedding",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .run_before = GRAFT_NAMES("attention-fuse"),
                  .rules = GRAFT_RULES(GRAFT_RULE(SUM(HALVES), fuse_sum_of_halves),
                                       GRAFT_RULE(SUM(NEIGHBOURS), fuse_sum_of_neighbours),
                                       GRAFT_RULE(TURNED(HALVES), fuse_join_of_halves),
                                       GRAFT_RULE(TURNED(NEIGHBOURS), fuse_join_of_neighbours),
                                       GRAFT_RULE("RotaryEmbedding(transpose=Transpose(_), ...)",
                                                  rotate_before_transpose)))
