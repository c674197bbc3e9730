/* An op of your own, and a pass that emits it. The header graft/op.h describes signatures, inference and kernels.
 *   custom.my_pass.Lerp(a, b, weight) = a + weight * (b - a), with broadcasting */
#include <graft/kit/op.h>
#include <graft/kit/pass.h>

/* With GRAFT_OP_BY_RANGE a call computes one range of the result, so a large constant is never in memory whole.
 * The inputs are read as double and the result is converted back, so this one loop serves every type. */
static void compute_lerp(graft_call *call)
{
    const double *a = kit_read_broadcast(call, 0, GRAFT_FLOAT64);
    const double *b = kit_read_broadcast(call, 1, GRAFT_FLOAT64);
    const double *weight = kit_read_broadcast(call, 2, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    int64_t count = kit_range_count(call);
    for (int64_t i = 0; i < count; i++)
        y[i] = a[i] + weight[i] * (b[i] - a[i]);
}

static KIT_OPSET(ops, "custom.my_pass", 1,
                 KIT_OP("Lerp", "1 (a: T, b: T, weight: T) -> (y: T) T = float|double",
                        GRAFT_OP_ELEMENTWISE | GRAFT_OP_KEEPS_TIES | GRAFT_OP_BY_RANGE | GRAFT_OP_NEVER_FAILS,
                        kit_infer_broadcast, compute_lerp));

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    const graft_value *a = graft_match_value(match, "a");
    const graft_value *b = graft_match_value(match, "b");
    const graft_value *weight = graft_match_value(match, "weight");
    if (graft_value_dtype(a) != GRAFT_FLOAT32 && graft_value_dtype(a) != GRAFT_FLOAT64)
        return graft_decline(match, "a is neither float nor double");

    graft_draft *lerp = KIT_DRAFT(patch, "custom.my_pass.Lerp", a, b, weight);
    return graft_patch_replace_root(patch, graft_draft_output(lerp, 0));
}

static const graft_pass pass = {
    .size = sizeof(graft_pass),
    .name = "my-pass",
    .summary = "Fuses Sub, Mul and Add into Lerp",
    .promise = GRAFT_PROMISE_ROUNDING,
    .rules = GRAFT_RULES(GRAFT_RULE("Add(a, Mul(weight, Sub(b, a)))", fuse)),
};

GRAFT_PLUGIN(.name = "my-pass", .opsets = (const graft_opset *const[]){&ops, NULL},
             .passes = (const graft_pass *const[]){&pass, NULL})
