#include "plugins/ops/common/op.h"

#include <glib.h>
#include <math.h>

double agreed_total_limit(graft_dtype dtype)
{
    return fmin(graft_dtype_highest(dtype), 0x1p53);
}

static bool is_number(double element, void *data G_GNUC_UNUSED)
{
    return !isnan(element);
}

void dispute_nan(graft_call *call, int input)
{
    const graft_tensor *tensor = kit_input_tensor(call, input);
    if (graft_dtype_is_float(graft_tensor_dtype(tensor)) && !graft_tensor_all(tensor, is_number, NULL))
        graft_call_dispute(call, "runtimes differ on a NaN in input %d", input);
}

bool charge_for_sorting(graft_call *call, int64_t count, int64_t width)
{
    return graft_call_charge(call, (double)count * g_bit_storage((gulong)count) * (double)(CALL_WORK + width));
}

bool check_flag(graft_call *call, const char *name)
{
    int64_t flag = graft_node_int(graft_call_node(call), name);
    if (flag != 0 && flag != 1)
        graft_call_fail(call, "%s must be 0 or 1", name);
    return !graft_call_failed(call);
}
