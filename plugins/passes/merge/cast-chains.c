/* Cast(Cast(x)) as one Cast or none, where the type in the middle holds every value of x.
 * Strings and types narrower than 16-bit floats or 8-bit integers have conversions of their own, and are left alone.
 *
 * Less(Cast(i), c) = Less(i, c), and likewise for the other comparisons, where integers are cast to floats for it, and
 * c is an integer that the floats tell from its neighbours.
 *
 * QuantizeLinear(DequantizeLinear(x)) = x, for integers of up to 16 bits with the same float scales and zero points.
 */
#include <graft/kit/pass.h>

#include <math.h>

static bool is_ordinary(graft_dtype dtype)
{
    return dtype == GRAFT_BOOL || (graft_dtype_is_integer(dtype) && graft_dtype_bits(dtype) >= 8) ||
           (graft_dtype_is_float(dtype) && graft_dtype_bits(dtype) >= 16);
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *last = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x");
    graft_dtype from = graft_value_dtype(x), middle = graft_value_dtype(graft_node_input(last, 0));
    graft_dtype to = graft_value_dtype(graft_node_output(last, 0));
    if (!is_ordinary(from) || !is_ordinary(middle) || !is_ordinary(to))
        return graft_decline(match, "a type is not known, or has conversions of its own");
    if (!kit_dtype_holds(middle, from))
        return graft_decline(match, "%s does not hold every %s", graft_dtype_name(middle), graft_dtype_name(from));
    if (graft_dtype_is_integer(from) && graft_dtype_is_float(middle) && graft_dtype_is_integer(to) &&
        !kit_dtype_holds(to, from))
        return graft_decline(match, "out of range, an integer wraps and a float does not");
    /* A constant is left to constant-folding, which knows a quantized weight when it sees one. */
    return graft_patch_replace_root(patch, from == to ? x : kit_cast_node(patch, x, to));
}

static bool is_small_integer(double element, void *unused)
{
    (void)unused;
    return element == floor(element) && fabs(element) < 0x1p24;
}

static graft_outcome compare_integers(graft_match *match, graft_patch *patch)
{
    const graft_node *comparison = graft_match_root(match);
    const graft_value *i = graft_match_value(match, "i"), *c = graft_match_value(match, "c");
    graft_dtype dtype = graft_value_dtype(i);
    if ((dtype != GRAFT_INT32 && dtype != GRAFT_INT64) || graft_value_dtype(c) != GRAFT_FLOAT32)
        return graft_decline(match, "it does not compare an int32 or an int64 as a float");
    if (!graft_dim_is(graft_value_count(c), 1) || !graft_tensor_all(graft_value_constant(c), is_small_integer, NULL))
        return graft_decline(match, "the constant is not one integer below 2^24");
    if (!graft_node_allows(comparison, 0, dtype))
        return graft_decline(match, "the opset does not compare these integers");
    int index = graft_node_input(comparison, 0) == c;
    graft_draft *copy = graft_patch_copy(patch, comparison);
    graft_draft_set_input(copy, index, i);
    graft_draft_set_input(copy, !index, kit_cast(patch, c, dtype));
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

static bool same_numbers(const graft_value *a, const graft_value *b)
{
    const graft_tensor *first = graft_value_constant(a), *second = graft_value_constant(b);
    if (graft_tensor_count(first) == 1 && graft_tensor_count(second) == 1)
        return graft_tensor_float(first, 0) == graft_tensor_float(second, 0);
    return first && second && graft_tensor_equal(first, second);
}

/* One that is left out is 0. */
static bool same_zero_points(const graft_value *a, const graft_value *b)
{
    if (a == b)
        return true;
    return a && b ? same_numbers(a, b) : kit_all_equal_to(a ? a : b, 0);
}

static int64_t quantized_axis(const graft_node *node)
{
    int64_t axis = graft_node_int(node, "axis");
    return axis < 0 && graft_value_rank(graft_node_input(node, 0)) > 0
               ? axis + graft_value_rank(graft_node_input(node, 0))
               : axis;
}

static graft_outcome cancel_requantization(graft_match *match, graft_patch *patch)
{
    const graft_node *quantize = graft_match_root(match), *dequantize = graft_match_node(match, "dequantize");
    const graft_value *x = graft_node_input(dequantize, 0), *scale = graft_node_input(quantize, 1);
    if (!same_numbers(scale, graft_node_input(dequantize, 1)) ||
        !same_zero_points(graft_node_input(quantize, 2), graft_node_input(dequantize, 2)))
        return graft_decline(match, "they do not have the same scale and zero point");
    bool same_parts = quantized_axis(quantize) == quantized_axis(dequantize) &&
                      graft_node_int(quantize, "block_size") == graft_node_int(dequantize, "block_size");
    if (!same_parts && !graft_dim_is(graft_value_count(scale), 1))
        return graft_decline(match, "their scales are for different axes or blocks");
    if (graft_value_dtype(x) != graft_value_dtype(graft_node_output(quantize, 0)))
        return graft_decline(match, "the codes change their type");
    graft_dtype dtype = graft_value_dtype(x);
    if (!graft_dtype_is_integer(dtype) || graft_dtype_bits(dtype) > 16 || !kit_all_within(scale, 1e-30, 1e30) ||
        graft_value_dtype(scale) != GRAFT_FLOAT32 ||
        graft_value_dtype(graft_node_input(dequantize, 1)) != GRAFT_FLOAT32 ||
        graft_value_dtype(graft_node_input(quantize, 0)) != GRAFT_FLOAT32 || graft_node_int(quantize, "precision"))
        return graft_decline(match, "the way through floats may change a value");
    return graft_patch_replace_root(patch, x);
}

GRAFT_PASS_PLUGIN("cast-chains", .summary = "Merges consecutive conversions where no value can change",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Cast(Cast(x):shared)", merge),
                                       GRAFT_RULE("Less|LessOrEqual|Greater|GreaterOrEqual|Equal(Cast(i), c:const)",
                                                  compare_integers),
                                       GRAFT_RULE("QuantizeLinear(dequantize=DequantizeLinear(_, _, _?):shared, _, _?)",
                                                  cancel_requantization)))
