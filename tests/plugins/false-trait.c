/* An op that claims to be elementwise, and reverses its elements. */
#include <graft/kit/op.h>

static void compute(graft_call *call)
{
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    int64_t count = kit_range_count(call);
    for (int64_t i = 0; !graft_call_failed(call) && i < count; i++)
        y[i] = x[count - 1 - i];
}

static KIT_OPSET(opset, "test", 1,
                 KIT_OP("Reverse", "1 (x: float) -> (y: float)", GRAFT_OP_ELEMENTWISE, kit_infer_like_input, compute));

GRAFT_PLUGIN(.name = "false-trait", .opsets = (const graft_opset *const[]){&opset, NULL})
