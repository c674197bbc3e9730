/* Conv(Pad(x)) = Conv<pads>(x), and likewise for ConvInteger, QLinearConv, AveragePool, LpPool and MaxPool.
 *
 * The Pad must add a constant to the spatial axes alone, and crop nothing. That constant is 0, or the zero point of
 * quantized data, which a quantizer in between makes of 0. For MaxPool it must lose against every element. A pool must
 * not round up or dilate, and each of its windows must reach x. */
#include <graft/kit/pass.h>

#include <math.h>
#include <string.h>

/* Adds the Pad's amounts to `pads`, which has the beginnings of the spatial axes and then their ends. */
static kit_refusal add_spatial_pads(const graft_node *pad, bool pools, int rank, int64_t *pads)
{
    kit_padding added;
    if (!kit_read_padding(pad, rank, &added))
        return "the Pad crops, or is too large";
    for (int axis = 0; axis < rank; axis++) {
        if (!added.before[axis] && !added.after[axis])
            continue;
        if (axis < 2)
            return "the Pad adds to the batch or the channels";
        /* Runtimes refuse to pool an empty image, however it is padded. */
        graft_dim extent = graft_value_dim(graft_node_input(pad, 0), axis);
        if (pools ? !graft_dim_at_most(graft_dim_of(1), extent) : graft_dim_is(extent, 0))
            return "there may be nothing but padding";
        pads[axis - 2] += added.before[axis];
        pads[axis - 2 + rank - 2] += added.after[axis];
    }
    return NULL;
}

/* Whether the quantizer turns 0 into this zero point everywhere. A dynamic one always has 0 within its range. */
static bool has_zero_point(const graft_node *quantizer, const graft_value *zero_point)
{
    if (graft_node_is(quantizer, "DynamicQuantizeLinear"))
        return zero_point && zero_point == graft_node_output(quantizer, 2);
    const graft_value *scale = graft_node_input(quantizer, 1);
    return zero_point == graft_node_input(quantizer, 2) && graft_dim_is(graft_value_count(scale), 1) &&
           kit_all_positive(scale);
}

static bool is_neutral(const graft_node *window, const graft_node *pad, const graft_node *quantizer)
{
    const graft_value *x = graft_node_input(pad, 0), *zero_point = graft_node_operand(window, "x_zero_point");
    if (quantizer)
        return graft_node_float(pad, "constant_value") == 0 && has_zero_point(quantizer, zero_point);
    if (zero_point && zero_point == graft_node_operand(pad, "constant_value"))
        return true;
    double filler = graft_node_float(pad, "constant_value");
    if (zero_point)
        return kit_all_equal_to(zero_point, filler);
    if (!graft_node_is(window, "MaxPool"))
        return filler == 0;
    /* The Abs of the lowest integer is that integer. */
    const char *never_negative = graft_dtype_is_float(graft_value_dtype(x)) ? "Relu|Abs|Sigmoid" : "Relu";
    return filler == -INFINITY || (filler <= 0 && graft_node_is(graft_value_producer(x), never_negative));
}

static kit_refusal check_poolable(const graft_node *pool, graft_ints pads)
{
    graft_ints kernel = graft_node_ints(pool, "kernel_shape");
    if (graft_node_int(pool, "ceil_mode") || !kit_ints_all_equal_to(graft_node_ints(pool, "dilations"), 1))
        return "the pool rounds up or dilates";
    if (graft_node_is(pool, "AveragePool") && !graft_node_int(pool, "count_include_pad") &&
        !kit_ints_all_equal_to(graft_node_ints(pool, "pads"), 0))
        return "the average counts one padding and not the other";
    for (int64_t i = 0; i < pads.count; i++)
        if (2 * kernel.count != pads.count || pads.items[i] >= kernel.items[i % kernel.count])
            return "a window would lie wholly in the padding";
    return NULL;
}

/* Has the draft of a convolution read `x` through a copy of the quantizer. */
static void quantize_unpadded(graft_patch *patch, graft_draft *fused, const graft_node *quantizer, const graft_value *x)
{
    enum { ZERO_POINT = 2 }; /* among the outputs of DynamicQuantizeLinear, and the inputs of ConvInteger */
    graft_draft *copy = graft_patch_copy(patch, quantizer);
    graft_draft_set_input(copy, 0, x);
    graft_draft_set_input(fused, 0, graft_draft_output(copy, 0));
    if (!graft_node_is(quantizer, "DynamicQuantizeLinear"))
        return;
    graft_draft_set_input(fused, ZERO_POINT, graft_draft_output(copy, ZERO_POINT));
    for (int i = 1; i <= ZERO_POINT; i++)
        if (graft_value_use_count(graft_node_output(quantizer, i)))
            graft_patch_replace(patch, graft_node_output(quantizer, i), graft_draft_output(copy, i));
}

/* `quantizer` stands between the Pad and the root, or is NULL. */
static graft_outcome absorb_past(graft_match *match, graft_patch *patch, const graft_node *quantizer)
{
    const graft_node *window = graft_match_root(match), *pad = graft_match_node(match, "pad");
    const graft_value *x = graft_match_value(match, "x");
    int rank = graft_value_rank(x) >= 0 ? graft_value_rank(x) : graft_value_rank(graft_node_output(window, 0));
    const char *mode = graft_node_string(window, "auto_pad");
    if (strcmp(graft_node_string(pad, "mode"), "constant") != 0 || !is_neutral(window, pad, quantizer))
        return graft_decline(match, "the Pad fills with something else than the window does");
    graft_ints own = graft_node_ints(window, "pads");
    if (strcmp(mode, "NOTSET") != 0 && (strcmp(mode, "VALID") != 0 || !kit_ints_all_equal_to(own, 0)))
        return graft_decline(match, "auto_pad is %s", mode);
    if (rank < 3)
        return graft_decline(match, "the rank is not known");

    int64_t pads[2 * GRAFT_MAX_RANK] = {0};
    graft_ints all = {pads, (int64_t)2 * (rank - 2)};
    for (int64_t i = 0; i < own.count && i < all.count; i++) {
        pads[i] = own.items[i];
        if (pads[i] < 0 || pads[i] > INT32_MAX)
            return graft_decline(match, "the window's own pads are out of range");
    }
    bool pools = graft_node_is(window, "AveragePool|LpPool|MaxPool");
    KIT_DECLINE_ON(match, add_spatial_pads(pad, pools, rank, pads));
    if (pools)
        KIT_DECLINE_ON(match, check_poolable(window, all));

    graft_draft *fused = graft_patch_copy(patch, window);
    graft_draft_set_input(fused, 0, x);
    if (quantizer)
        quantize_unpadded(patch, fused, quantizer, x);
    graft_draft_set_attr(fused, "auto_pad", NULL);
    graft_draft_set_ints(fused, "pads", all);
    if (graft_node_is(window, "AveragePool"))
        graft_draft_set_int(fused, "count_include_pad", 1);
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

static graft_outcome absorb(graft_match *match, graft_patch *patch)
{
    return absorb_past(match, patch, NULL);
}

static graft_outcome absorb_past_quantizer(graft_match *match, graft_patch *patch)
{
    if (!kit_only_reader(graft_match_value(match, "q")))
        return graft_decline(match, "the padded codes have another reader");
    return absorb_past(match, patch, graft_match_node(match, "q"));
}

GRAFT_PASS_PLUGIN(
    "pad-window-fuse", .summary = "Moves a Pad into the Conv or pool after it", .promise = GRAFT_PROMISE_ROUNDING,
    .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
    .rules = GRAFT_RULES(
        GRAFT_RULE("Conv|ConvInteger|QLinearConv|AveragePool|LpPool|MaxPool(pad=Pad(x, ...):shared, ...)", absorb),
        GRAFT_RULE("ConvInteger(q=QuantizeLinear|DynamicQuantizeLinear(pad=Pad(x, ...):shared, ...):shared, ...) | "
                   "QLinearConv(q=QuantizeLinear(pad=Pad(x, ...):shared, ...), ...)",
                   absorb_past_quantizer)))
