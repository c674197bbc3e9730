/* FakeQuantize: snaps x to one of `levels` steps between the input limits, and maps them onto the output limits. */
#include "openvino.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { X, INPUT_LOW, INPUT_HIGH, OUTPUT_LOW, OUTPUT_HIGH, OPERANDS };

static bool enlarges(const graft_value *limit, const graft_value *x)
{
    if (graft_value_rank(x) < 0)
        return false;
    if (graft_value_rank(limit) > graft_value_rank(x))
        return true;
    for (int axis = -1; axis >= -graft_value_rank(limit); axis--) {
        graft_dim extent = graft_value_dim(limit, axis);
        if (graft_dim_differ(extent, graft_dim_of(1)) && graft_dim_differ(extent, graft_value_dim(x, axis)))
            return true;
    }
    return false;
}

static void infer_fake_quantize(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const char *broadcast = graft_node_string(node, "auto_broadcast");
    if (graft_node_knows(node, "levels") && graft_node_int(node, "levels") < 2)
        graft_call_fail(call, "levels is %" PRId64 ", but must be 2 or more", graft_node_int(node, "levels"));
    if (strcmp(broadcast, "numpy") != 0 && strcmp(broadcast, "none") != 0)
        graft_call_fail(call, "auto_broadcast is '%s', not numpy or none", broadcast);
    for (int i = INPUT_LOW; i < OPERANDS; i++)
        if (enlarges(kit_input(call, i), kit_input(call, X)))
            graft_call_fail(call, "input %d does not broadcast to the shape of the data", i);
    kit_infer_like_input(call);
}

/* A result can move by a whole step with one rounding, so all but double round to float after each operation. */
static double rounded(double number, bool is_double)
{
    return is_double ? number : (float)number;
}

static double quantize(const double *const *in, int64_t i, double steps, bool is_double)
{
    double x = in[X][i], low = in[INPUT_LOW][i], high = in[INPUT_HIGH][i];
    if (x <= fmin(low, high))
        return in[OUTPUT_LOW][i];
    if (x > fmax(low, high))
        return in[OUTPUT_HIGH][i];
    double share = rounded(rounded(x - low, is_double) / rounded(high - low, is_double), is_double);
    double snapped = rounded(nearbyint(rounded(share * steps, is_double)) / steps, is_double);
    return rounded(snapped * rounded(in[OUTPUT_HIGH][i] - in[OUTPUT_LOW][i], is_double), is_double) + in[OUTPUT_LOW][i];
}

static void compute_fake_quantize(graft_call *call)
{
    const double *in[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        in[i] = kit_read_broadcast(call, i, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    int64_t first, count;
    graft_call_range(call, &first, &count);
    double steps = (double)(graft_node_int(graft_call_node(call), "levels") - 1);
    bool is_double = graft_value_dtype(kit_input(call, X)) == GRAFT_FLOAT64;
    for (int64_t i = 0; i < count; i++)
        y[i] = quantize(in, i, steps, is_double);
}

OPENVINO_TABLE(quantize_ops, KIT_OP("FakeQuantize",
                                    "1 (X: T, input_low: T, input_high: T, output_low: T, output_high: T)"
                                    " <levels: int, auto_broadcast: string = \"numpy\"> -> (Y: T) T = " FLOATS,
                                    GRAFT_OP_ELEMENTWISE | GRAFT_OP_QUANTIZATION | GRAFT_OP_THRESHOLD |
                                        GRAFT_OP_BY_RANGE | GRAFT_OP_NEVER_FAILS,
                                    infer_fake_quantize, .compute = compute_fake_quantize, .known_as = "FakeQuantize"));
