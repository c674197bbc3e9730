/* Passes in C that are wrong on purpose, each in a way that only one part of `graft check` can show. */
#include <graft/kit/op.h>
#include <graft/kit/pass.h>

#include <signal.h>

/* vendor.Bias(x) = x + amount */
static void compute_bias(graft_call *call)
{
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64), amount = graft_node_float(graft_call_node(call), "amount");
    for (int64_t i = 0; x && y && i < kit_range_count(call); i++)
        y[i] = x[i] + amount;
}

static KIT_OPSET(ops, "vendor", 1,
                 KIT_OP("Bias", "1 (x: T) <amount: float = 0> -> (y: T) T = float|double", GRAFT_OP_ELEMENTWISE,
                        kit_infer_like_input, compute_bias),
                 KIT_OP("Opaque", "1 (x: T) -> (y: T) T = float", 0, kit_infer_like_input));

static graft_outcome forward(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace_root(patch, graft_match_value(match, "x"));
}

static graft_outcome forward_without_amount(graft_match *match, graft_patch *patch)
{
    if (graft_node_float(graft_match_root(match), "amount") != 0)
        return graft_decline(match, "it adds something");
    return forward(match, patch);
}

/* Takes an input's default for a constant. */
static graft_outcome forward_times_one(graft_match *match, graft_patch *patch)
{
    const graft_value *factor = graft_match_value(match, "factor");
    if (graft_value_rank(factor) != 0 || graft_tensor_float(graft_value_stored(factor), 0) != 1)
        return graft_decline(match, "the factor is not 1");
    return forward(match, patch);
}

static graft_outcome crash_at_rank_3(graft_match *match, graft_patch *patch)
{
    if (graft_value_rank(graft_match_value(match, "x")) == 3)
        raise(SIGTERM);
    return forward(match, patch);
}

/* Merges two LeakyRelus of one value, whatever their slopes. */
static graft_outcome merge_slopes(graft_match *match, graft_patch *patch)
{
    const graft_node *first = graft_graph_first_node(graft_match_graph(match)), *second = graft_node_next(first);
    if (!graft_node_is(first, "LeakyRelu") || !graft_node_is(second, "LeakyRelu") ||
        graft_node_input(first, 0) != graft_node_input(second, 0))
        return graft_decline(match, "the graph does not start with two LeakyRelus of one value");
    return graft_patch_replace(patch, graft_node_output(second, 0), graft_node_output(first, 0));
}

#define PASS(name_, pattern, rewrite)                                                                                  \
    &(const graft_pass)                                                                                                \
    {                                                                                                                  \
        .size = sizeof(graft_pass), .name = (name_), .summary = "For tests", .promise = GRAFT_PROMISE_EXACT,           \
        .rules = GRAFT_RULES(GRAFT_RULE(pattern, rewrite))                                                             \
    }

GRAFT_PLUGIN(.name = "refutable", .opsets = (const graft_opset *const[]){&ops, NULL},
             .passes = (const graft_pass *const[]){PASS("any-bias", "vendor.Bias(x)", forward),
                                                   PASS("zero-bias", "vendor.Bias(x)", forward_without_amount),
                                                   PASS("opaque", "vendor.Opaque(x)", forward),
                                                   PASS("times-default", "Mul(x, factor)", forward_times_one),
                                                   PASS("crashes", "Identity(x)", crash_at_rank_3),
                                                   PASS("any-slopes", NULL, merge_slopes), NULL})
