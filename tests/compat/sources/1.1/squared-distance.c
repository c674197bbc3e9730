/* An op of your own, and a pass that emits it.
 *   com.example.SquaredDistance(a, b) = the sum of (a - b)^2 over the last axis, for a and b of one shape
 * With its inference, shapes stay known past the op. With its kernel, it folds, evaluates and can be verified. */
#include <graft/kit/op.h>
#include <graft/kit/pass.h>

static void infer(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (rank == GRAFT_UNKNOWN_RANK)
        return;
    if (kit_expect_rank(call, 0, 1, GRAFT_MAX_RANK) && kit_expect_shape(call, 1, rank, dims))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank - 1, dims);
}

/* `infer` has accepted these very tensors. The runtime converts to and from double, so one loop serves all types. */
static void compute(graft_call *call)
{
    const double *a = graft_call_input(call, 0, GRAFT_FLOAT64);
    const double *b = graft_call_input(call, 1, GRAFT_FLOAT64);
    double *distance = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    int64_t width = kit_input_dim(call, 0, -1).size;
    int64_t rows = kit_range_count(call);
    for (int64_t row = 0; row < rows; row++) {
        distance[row] = 0;
        for (int64_t i = row * width; i < (row + 1) * width; i++)
            distance[row] += (a[i] - b[i]) * (a[i] - b[i]);
    }
}

static KIT_OPSET(opset, "com.example", 1,
                 KIT_OP("SquaredDistance", "1 (a: T, b: T) -> (distance: T) T = float|double", 0, infer, compute));

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    const graft_value *a = graft_match_value(match, "a");
    const graft_value *b = graft_match_value(match, "b");
    if (graft_value_dtype(a) != GRAFT_FLOAT32 && graft_value_dtype(a) != GRAFT_FLOAT64)
        return graft_decline(match, "a is neither float nor double");
    if (!kit_same_shape(a, b))
        return graft_decline(match, "a and b may differ in shape");
    /* `axes` is an attribute in some opsets and an input in others. This reads either. */
    graft_ints axes = graft_node_ints(graft_match_root(match), "axes");
    if (axes.count != 1 || (axes.items[0] != -1 && axes.items[0] != graft_value_rank(a) - 1))
        return graft_decline(match, "the sum is not over just the last axis");

    return graft_patch_replace_root(patch, graft_patch_binary(patch, "com.example.SquaredDistance", a, b));
}

static const graft_pass pass = {
    .size = sizeof(graft_pass),
    .name = "squared-distance",
    .summary = "Fuses Sub, Pow and ReduceSum into com.example.SquaredDistance",
    .promise = GRAFT_PROMISE_ROUNDING,
    .rules = GRAFT_RULES(GRAFT_RULE("ReduceSum<keepdims=0>(Pow(Sub(a, b), 2))", fuse)),
    .run_before = GRAFT_NAMES("unroll-power"),
};

GRAFT_PLUGIN(.name = "squared-distance", .version = "1.0", .opsets = (const graft_opset *const[]){&opset, NULL},
             .passes = (const graft_pass *const[]){&pass, NULL})
