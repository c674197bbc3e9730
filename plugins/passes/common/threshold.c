#include "threshold.h"

#include "values.h"

#include <float.h>
#include <math.h>

/* The last float that lies on the same side of a binarizer's threshold as minus infinity does. */
static float last_float_below(float threshold, float c, bool divides)
{
    /* The neighbours of 0 are subnormal, and runtimes may flush those. */
    if (threshold == 0)
        return c > 0 ? 0 : -FLT_MIN;
    float x = divides ? threshold * c : threshold / c;
    for (int step = 0; step < 4; step++)
        x = nextafterf(x, INFINITY);
    for (int step = 0; step < 8 && ((divides ? x / c : x * c) <= threshold) != (c > 0); step++)
        x = nextafterf(x, -INFINITY);
    return x;
}

const graft_value *exact_threshold(graft_match *match, graft_patch *patch, const graft_value *threshold,
                                   const graft_node *mul, const graft_value *c)
{
    const graft_value *zeros = with_number(patch, "Mul", graft_patch_binary(patch, "Mul", threshold, c), 0);
    const graft_tensor *thresholds = graft_value_constant(graft_patch_binary(patch, "Add", threshold, zeros));
    const graft_tensor *constants = graft_value_constant(graft_patch_binary(patch, "Add", c, zeros));
    bool divides = graft_node_is(mul, "Div");
    float *found = graft_match_scratch(match, graft_tensor_count(thresholds), sizeof(float));
    for (int64_t i = 0; found && i < graft_tensor_count(thresholds); i++)
        found[i] = last_float_below(graft_tensor_float(thresholds, i), graft_tensor_float(constants, i), divides);
    return graft_patch_tensor(patch, GRAFT_FLOAT64, graft_tensor_shape(thresholds), GRAFT_FLOAT32, found);
}
