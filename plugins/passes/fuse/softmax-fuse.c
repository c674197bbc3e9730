/* exp(x) / sum(exp(x)) = Softmax(x), and log(Softmax(x)) = x - log(sum(exp(x))) = LogSoftmax(x).
 * Both ops ignore x - max(x). Each reduction must keep its one axis, which before opset 13 must be the last. */
#include <graft/kit/pass.h>

/* Before opset 13, these ops work on all axes from `axis` on. */
static bool works_on_one_axis(graft_match *match, int64_t axis)
{
    int rank = graft_value_rank(graft_match_value(match, "x"));
    return graft_graph_opset(graft_match_graph(match), "") >= 13 || (rank > 0 && axis == rank - 1);
}

static int64_t from_the_front(graft_match *match, int64_t axis)
{
    int rank = graft_value_rank(graft_match_value(match, "x"));
    return axis < 0 && rank > 0 ? axis + rank : axis;
}

static bool read_axis(graft_match *match, int64_t *axis)
{
    const graft_node *reduce = graft_match_node(match, "reduce");
    graft_ints axes = graft_node_ints(reduce, "axes");
    if (axes.count != 1 || !graft_node_int(reduce, "keepdims"))
        return false;
    *axis = from_the_front(match, axes.items[0]);
    return works_on_one_axis(match, *axis);
}

static graft_outcome become(graft_match *match, graft_patch *patch, const char *op, int64_t axis)
{
    const graft_value *x = graft_match_value(match, "x");
    if (!graft_dtype_is_float(graft_value_dtype(x)))
        return graft_decline(match, "the data is not known to be float");
    graft_draft *draft = KIT_DRAFT(patch, op, x);
    graft_draft_set_int(draft, "axis", axis);
    return graft_patch_replace_root(patch, graft_draft_output(draft, 0));
}

static graft_outcome from_reduction(graft_match *match, graft_patch *patch)
{
    int64_t axis;
    if (!read_axis(match, &axis))
        return graft_decline(match, "the sum is not over one axis that it keeps and Softmax can name");
    return become(match, patch, graft_node_is(graft_match_root(match), "Div") ? "Softmax" : "LogSoftmax", axis);
}

static graft_outcome logarithm(graft_match *match, graft_patch *patch)
{
    return become(match, patch, "LogSoftmax", graft_node_int(graft_match_node(match, "softmax"), "axis"));
}

static graft_outcome needless_maximum(graft_match *match, graft_patch *patch)
{
    const graft_node *softmax = graft_match_root(match);
    int64_t axis;
    if (!read_axis(match, &axis) || axis != from_the_front(match, graft_node_int(softmax, "axis")))
        return graft_decline(match, "the maximum is over other axes");
    return become(match, patch, graft_node_op(softmax), axis);
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("Div(e=Exp(x), reduce=ReduceSum(e))", from_reduction),
    GRAFT_RULE("Sub(x, Log(reduce=ReduceSum(Exp(x)))) | Sub(x, reduce=ReduceLogSumExp(x))", from_reduction),
    GRAFT_RULE("Log(softmax=Softmax(x))", logarithm),
    GRAFT_RULE("Softmax|LogSoftmax(Sub(x, reduce=ReduceMax(x)))", needless_maximum),
    NULL,
};

GRAFT_PASS_PLUGIN("softmax-fuse", .summary = "Recognises Softmax and LogSoftmax", .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_HEEDS_TARGET, .rules = rules)
