/* Makes the computed operand of a Reshape, Expand or Slice a constant, and keeps dynamic axes dynamic.
 *
 *   Reshape  0 copies an extent of the input, and one -1 takes what is left. A dynamic extent may be 0, which leaves -1
 *            undefined, so -1 appears only beside positive numbers, or where the original had it.
 *   Expand   1 keeps an extent of the input.
 *   Slice    an end at or past the extent is the largest integer. */
#include <graft/kit/pass.h>

static graft_outcome replace_operand(graft_patch *patch, graft_draft *copy, const char *name, graft_ints items)
{
    graft_draft_set_ints(copy, name, items);
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

static graft_outcome fold_reshape(graft_match *match, graft_patch *patch)
{
    const graft_node *reshape = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x"), *shape = graft_match_value(match, "shape");
    const graft_value *y = graft_node_output(reshape, 0);
    int64_t target[GRAFT_MAX_RANK];
    if (graft_value_constant(shape))
        return graft_decline(match, "the shape is a constant already");
    int rank = graft_value_rank(y);
    if (rank < 0)
        return graft_decline(match, "the rank of the result is not known");
    if (!kit_reshape_target(x, rank, graft_type_dims(graft_value_type(y)), kit_reshape_free_axis(reshape), target))
        return graft_decline(match, "0 and -1 cannot say %s", graft_type_text(graft_value_type(y)));
    graft_draft *copy = graft_patch_copy(patch, reshape);
    graft_draft_set_attr(copy, "allowzero", NULL);
    return replace_operand(patch, copy, "shape", (graft_ints){target, rank});
}

static graft_outcome fold_expand(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x"), *shape = graft_match_value(match, "shape");
    const graft_value *y = graft_node_output(graft_match_root(match), 0);
    int64_t target[GRAFT_MAX_RANK];
    int rank = graft_value_rank(y);
    if (graft_value_constant(shape))
        return graft_decline(match, "the shape is a constant already");
    if (rank < 0)
        return graft_decline(match, "the rank of the result is not known");
    for (int axis = -rank; axis < 0; axis++) {
        graft_dim dim = graft_value_dim(y, axis);
        if (!graft_dim_is_static(dim) && !graft_dim_equal(dim, graft_value_dim(x, axis)))
            return graft_decline(match, "axis %d grows to the dynamic size %s", rank + axis, graft_dim_text(dim));
        if (graft_dim_is(dim, 0) && !graft_dim_is(graft_value_dim(x, axis), 0))
            return graft_decline(match, "ONNX Runtime's optimiser drops an Expand to a constant 0");
        target[rank + axis] = graft_dim_is_static(dim) ? dim.size : 1;
    }
    return replace_operand(patch, graft_patch_copy(patch, graft_match_root(match)), "shape",
                           (graft_ints){target, rank});
}

static graft_outcome fold_slice(graft_match *match, graft_patch *patch)
{
    const graft_node *slice = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x"), *ends = graft_match_value(match, "ends");
    graft_dim count = graft_value_count(ends);
    if (graft_value_constant(ends))
        return graft_decline(match, "the ends are constants already");
    graft_ints axes = graft_node_ints(slice, "axes"), steps = graft_node_ints(slice, "steps");
    int64_t target[GRAFT_MAX_RANK];
    if (!graft_dim_is_static(count) || count.size > GRAFT_MAX_RANK)
        return graft_decline(match, "the number of ends is not known");
    int64_t largest = graft_value_dtype(ends) == GRAFT_INT64 ? INT64_MAX : INT32_MAX;
    for (int i = 0; i < count.size; i++) {
        graft_dim end = graft_value_item(ends, i), extent = graft_value_dim(x, i < axes.count ? (int)axes.items[i] : i);
        bool forward = i >= steps.count || steps.items[i] > 0;
        if (!graft_dim_is_static(end) && !(forward && graft_dim_at_most(extent, end)))
            return graft_decline(match, "the end %s may lie within its axis", graft_dim_text(end));
        target[i] = graft_dim_is_static(end) ? end.size : largest;
    }
    return replace_operand(patch, graft_patch_copy(patch, slice), "ends", (graft_ints){target, count.size});
}

GRAFT_PASS_PLUGIN("shape-folding", .summary = "Makes computed shapes constant where dynamic axes allow",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Reshape(x, shape)", fold_reshape),
                                       GRAFT_RULE("Expand(x, shape)", fold_expand),
                                       GRAFT_RULE("Slice(x, _, ends, ...)", fold_slice)),
                  .run_after = GRAFT_NAMES("constant-folding"))
