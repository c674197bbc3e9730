/* Two reductions of one kind as one, over the axes of both. A Squeeze, Unsqueeze or Reshape that only drops or restores
 * the reduced axes goes into `keepdims`. A norm or a logarithm of single elements is an elementwise op. A sum
 * of floats that is divided by the number of its terms is a mean. */
#include <graft/kit/pass.h>

#include <math.h>
#include <string.h>

#define NESTING "ReduceSum|ReduceMean|ReduceMax|ReduceMin|ReduceProd"
#define MAPPING "ReduceL1|ReduceL2|ReduceSumSquare|ReduceLogSum|ReduceLogSumExp"
#define ANY_REDUCTION NESTING "|" MAPPING "|ArgMax|ArgMin"

/* One bit for each axis of the node's input, whose rank is known. */
static uint64_t reduced_axes(const graft_node *reduce)
{
    int rank = graft_value_rank(graft_node_input(reduce, 0));
    graft_ints axes = graft_node_ints(reduce, "axes");
    uint64_t set = axes.count || graft_node_int(reduce, "noop_with_empty_axes") ? 0 : (UINT64_C(1) << rank) - 1;
    for (int i = 0; i < axes.count; i++)
        set |= UINT64_C(1) << (axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i]);
    return set;
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *first = graft_match_node(match, "first"), *second = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x");
    if (strcmp(graft_node_op(first), graft_node_op(second)) != 0)
        return graft_decline(match, "they are of different kinds");
    if (graft_value_rank(x) < 1 || graft_value_rank(graft_node_input(second, 0)) < 1)
        return graft_decline(match, "a rank is 0 or not known");
    if (graft_node_is(first, "ReduceMean") && !graft_dtype_is_float(graft_value_dtype(x)))
        return graft_decline(match, "each mean of integers is rounded");
    if (!graft_node_is(first, "ReduceMax|ReduceMin"))
        KIT_DECLINE_ON(match, kit_check_no_discrete_reader(match, graft_node_output(second, 0)));
    uint64_t earlier = reduced_axes(first), later = reduced_axes(second);
    bool first_keeps = graft_node_int(first, "keepdims"), second_keeps = graft_node_int(second, "keepdims");
    if (first_keeps != second_keeps && (second_keeps || (earlier & ~later)))
        return graft_decline(match, "some reduced axes are kept and some dropped");
    int64_t axes[GRAFT_MAX_RANK], count = 0;
    for (int axis = 0, between = 0; axis < graft_value_rank(x); axis++) {
        bool is_reduced = earlier >> axis & 1;
        if (is_reduced || (later >> between & 1))
            axes[count++] = axis;
        between += first_keeps || !is_reduced;
    }
    if (!count)
        return graft_patch_replace_root(patch, x);
    graft_draft *both = graft_patch_copy(patch, second);
    graft_draft_set_input(both, 0, x);
    graft_draft_set_ints(both, "axes", (graft_ints){axes, count});
    return graft_patch_replace_root(patch, graft_draft_output(both, 0));
}

static graft_outcome flip_keepdims(graft_match *match, graft_patch *patch)
{
    const graft_node *reduce = graft_match_node(match, "reduce"), *reshape = graft_match_root(match);
    graft_draft *flipped = graft_patch_copy(patch, reduce);
    graft_draft_set_int(flipped, "keepdims", !graft_node_int(reduce, "keepdims"));
    const graft_value *y = graft_draft_output(flipped, 0);
    if (!kit_same_shape(y, graft_node_output(reshape, 0)))
        return graft_decline(match, "it does not just drop or restore the reduced axes");
    return graft_patch_replace_root(patch, y);
}

static graft_outcome map_single_elements(graft_match *match, graft_patch *patch)
{
    const graft_node *reduce = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x"), *y = graft_node_output(reduce, 0);
    if (!graft_dtype_is_float(graft_value_dtype(x)) || graft_value_rank(x) < 0)
        return graft_decline(match, "the data is not floats of a known rank");
    uint64_t axes = reduced_axes(reduce);
    bool is_single = axes != 0;
    for (int axis = 0; axis < graft_value_rank(x); axis++)
        is_single &= !(axes >> axis & 1) || graft_dim_is(graft_value_dim(x, axis), 1);
    if (!is_single)
        return graft_decline(match, "it may reduce several elements");
    KIT_DECLINE_ON(match, kit_check_no_discrete_reader(match, y));
    if (graft_node_is(reduce, "ReduceLogSumExp")) {
        graft_draft *maximum = KIT_DRAFT(patch, "ReduceMax", x);
        graft_draft_set_attrs_of(maximum, reduce);
        return graft_patch_replace_root(patch, graft_draft_output(maximum, 0));
    }
    if (!kit_same_shape(x, y))
        return graft_decline(match, "dropping the axes would take a second node");
    if (graft_node_is(reduce, "ReduceSumSquare"))
        return graft_patch_replace_root(patch, graft_patch_binary(patch, "Mul", x, x));
    return graft_patch_replace_root(patch,
                                    graft_patch_unary(patch, graft_node_is(reduce, "ReduceLogSum") ? "Log" : "Abs", x));
}

static graft_outcome average(graft_match *match, graft_patch *patch)
{
    const graft_node *sum = graft_match_node(match, "sum"), *root = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x");
    if (!graft_dtype_is_float(graft_value_dtype(x)) || graft_value_rank(x) < 0)
        return graft_decline(match, "the data is not floats of a known rank");
    uint64_t axes = reduced_axes(sum);
    double terms = axes != 0;
    for (int axis = 0; axis < graft_value_rank(x); axis++)
        if (axes >> axis & 1)
            terms *= fmax((double)graft_value_dim(x, axis).size, 0);
    double c = kit_single_number(graft_match_value(match, "c"), graft_node_output(sum, 0));
    double tolerance = graft_value_dtype(x) == GRAFT_FLOAT64 ? 1e-15 : 1e-7;
    bool divides = graft_node_is(root, "Div") ? c == terms : fabs(c * terms - 1) <= tolerance;
    if (!terms || !divides)
        return graft_decline(match, "it does not divide by the number of terms");
    KIT_DECLINE_ON(match, kit_check_no_discrete_reader(match, graft_node_output(root, 0)));
    graft_draft *mean = KIT_DRAFT(patch, "ReduceMean", x);
    if (graft_node_ints(sum, "axes").count)
        graft_draft_set_ints(mean, "axes", graft_node_ints(sum, "axes"));
    graft_draft_set_int(mean, "keepdims", graft_node_int(sum, "keepdims"));
    return graft_patch_replace_root(patch, graft_draft_output(mean, 0));
}

GRAFT_PASS_PLUGIN("reduce-chains", .summary = "Merges consecutive reductions, and a Squeeze or Unsqueeze into keepdims",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(NESTING "(first=" NESTING "(x, ...), ...)", merge),
                                       GRAFT_RULE(KIT_RESHAPE_OPS "(reduce=" ANY_REDUCTION "(_, ...), ...)",
                                                  flip_keepdims),
                                       GRAFT_RULE(MAPPING "(x)", map_single_elements),
                                       GRAFT_RULE("Div|Mul(sum=ReduceSum(x), c:const)", average)))
