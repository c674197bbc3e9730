/* Moves the scale of a dequantization from before an Add to after it, where later passes can push it on.
 *
 * A dequantization is SC * (X - SH), with the codes X, a constant shift SH and a constant scale SC. With two of them,
 * the "empty" one (e), which must be 8-bit, keeps only its Cast, and the "full" one (f) takes the rest:
 *   SCf * (Xf - SHf) + SCe * (Xe - SHe)  =  SCe * (SCf / SCe * (Xf - (SHf + SCe * SHe / SCf)) + Xe)
 * With a constant b:
 *   SC * (X - SH) + b  =  SC * (X - (SH - b / SC))
 * Needs scales that are normal numbers, new constants that the type can hold, and no ties in what reads the sum. */
#include <graft/kit/pass.h>

enum { CODE_COUNT = 256 };

static bool is_empty(const kit_dequantization *chain)
{
    return chain->data == chain->value;
}

static bool is_low_precision(const kit_dequantization *chain)
{
    return graft_value_dtype(chain->data) == GRAFT_UINT8 || graft_value_dtype(chain->data) == GRAFT_INT8;
}

static bool is_per_channel(const graft_value *c, int rank)
{
    return !c || kit_varying_axis(c, rank) == KIT_NO_AXIS || kit_varying_axis(c, rank) == 1;
}

static const graft_value *or_number(graft_patch *patch, const graft_value *c, double absent)
{
    return c ? c : kit_wide_scalar(patch, absent);
}

static const graft_value *converted_data(const kit_dequantization *chain)
{
    return chain->converted ? chain->converted : chain->data;
}

/* The quantizer that gives the chain's data, perhaps through the Cast that makes integers of its codes. */
static const graft_node *quantizer_of(const kit_dequantization *chain)
{
    const graft_node *node = graft_value_producer(chain->data);
    if (graft_node_is(node, "Cast"))
        node = graft_value_producer(graft_node_input(node, 0));
    return graft_node_is(node, "FakeQuantize|QuantizeLinear") ? node : NULL;
}

static bool is_private_layer(const graft_value *value)
{
    return graft_value_use_count(value) == 1 &&
           graft_node_is(graft_value_producer(value), "Conv|GroupConvolution|MatMul|Gemm");
}

static bool follows_layer(const graft_node *quantizer)
{
    const graft_value *x = graft_node_input(quantizer, 0);
    const graft_node *bias = graft_value_producer(x);
    if (graft_node_is(bias, "Add") && graft_value_use_count(x) == 1)
        return is_private_layer(graft_node_input(bias, 0)) || is_private_layer(graft_node_input(bias, 1));
    return is_private_layer(x);
}

static bool has_one_position(const graft_value *data)
{
    int rank = graft_value_rank(data);
    for (int axis = rank > 2 ? 2 : rank - 1; axis < rank; axis++)
        if (!graft_dim_is(graft_value_dim(data, axis), 1))
            return false;
    return true;
}

/* How well a branch is suited to keep the float arithmetic, the weightiest test first. Only speed depends on it. */
static int fitness_as_full(const kit_dequantization *chain)
{
    const graft_node *quantizer = quantizer_of(chain);
    const bool tests[] = {
        !is_low_precision(chain),       quantizer != NULL,
        quantizer && !chain->is_shared, quantizer && follows_layer(quantizer),
        has_one_position(chain->data),
    };
    int fitness = 0;
    for (size_t index = 0; index < sizeof tests / sizeof *tests; index++)
        fitness = 2 * fitness + tests[index];
    return fitness;
}

/* The new constants of the full branch must suit its type. In 16 bits, it can also overflow where the sum did not. */
static kit_refusal check_rescaled_range(graft_patch *patch, const kit_dequantization *full, const graft_value *shift,
                                        const graft_value *scale)
{
    static const char out_of_range[] = "the rescaled input would overflow or underflow";
    graft_dtype dtype = graft_value_dtype(full->value);
    if (!kit_all_representable(scale, dtype) || !kit_all_representable(shift, dtype))
        return out_of_range;
    if (graft_dtype_bits(dtype) >= 32)
        return NULL;
    if (!is_low_precision(full))
        return out_of_range;
    const graft_value *reach = kit_with_number(patch, "Add", graft_patch_unary(patch, "Abs", shift), CODE_COUNT);
    double room = graft_dtype_highest(dtype) - CODE_COUNT;
    return kit_all_within(graft_patch_binary(patch, "Mul", reach, scale), -room, room) ? NULL : out_of_range;
}

static graft_outcome move_past_activation(graft_match *match, graft_patch *patch, const kit_dequantization chains[2])
{
    int full_index = fitness_as_full(&chains[1]) > fitness_as_full(&chains[0]);
    const kit_dequantization *full = &chains[full_index], *empty = &chains[1 - full_index];
    if (!is_low_precision(empty))
        return graft_decline(match, "neither input is dequantized from 8 bits");
    if (!empty->scale && !empty->shift)
        return graft_decline(match, "one input is already raw codes");

    graft_dtype dtype = graft_value_dtype(full->value);
    const graft_value *full_scale = or_number(patch, full->scale, 1), *empty_scale = or_number(patch, empty->scale, 1);
    const graft_value *offset = graft_patch_binary(patch, "Mul", empty_scale, or_number(patch, empty->shift, 0));
    const graft_value *shift = graft_patch_binary(patch, "Add", or_number(patch, full->shift, 0),
                                                  graft_patch_binary(patch, "Div", offset, full_scale));
    const graft_value *scale = graft_patch_binary(patch, "Div", full_scale, empty_scale);
    KIT_DECLINE_ON(match, check_rescaled_range(patch, full, shift, scale));

    graft_draft *add = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(add, full_index, kit_dequantize(patch, converted_data(full), dtype, shift, scale));
    graft_draft_set_input(add, 1 - full_index, kit_dequantize(patch, converted_data(empty), dtype, NULL, NULL));
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, graft_draft_output(add, 0), empty->scale, NULL));
}

/* The chain's DequantizeLinear with another zero point; NULL if it has no such node, or that cannot hold `shift`. */
static const graft_value *with_zero_point(graft_patch *patch, const kit_dequantization *chain, const graft_value *shift)
{
    const graft_node *node = graft_value_producer(chain->value);
    graft_dtype dtype = graft_value_dtype(chain->data);
    if (!graft_node_is(node, "DequantizeLinear") || !graft_dtype_is_integer(dtype))
        return NULL;
    const graft_value *whole = kit_round_if_whole(patch, shift), *zero_point;
    if (!kit_all_within(whole, graft_dtype_lowest(dtype), graft_dtype_highest(dtype)) ||
        kit_shape_like_scale(patch, node, whole, chain->data, &zero_point))
        return NULL;

    const graft_value *zeros = kit_with_number(patch, "Mul", kit_widen(patch, graft_node_input(node, 1)), 0);
    graft_draft *copy = graft_patch_copy(patch, node);
    graft_draft_set_operand(copy, "x_zero_point",
                            kit_cast(patch, graft_patch_binary(patch, "Add", zeros, zero_point), dtype));
    return graft_draft_output(copy, 0);
}

static const graft_value *folded(graft_patch *patch, const kit_dequantization *constant)
{
    graft_dtype dtype = graft_value_dtype(constant->value);
    return kit_dequantize(patch, kit_cast(patch, constant->data, dtype), dtype, constant->shift, constant->scale);
}

static graft_outcome move_past_constant(graft_match *match, graft_patch *patch, const kit_dequantization *chain,
                                        const kit_dequantization *constant)
{
    graft_dtype dtype = graft_value_dtype(chain->value);
    const graft_value *b = kit_widen(patch, folded(patch, constant));
    if (!kit_all_finite(b))
        return graft_decline(match, "the constant is not finite");
    const graft_value *steps = graft_patch_binary(patch, "Div", b, chain->scale);
    const graft_value *shift = graft_patch_binary(patch, "Sub", or_number(patch, chain->shift, 0), steps);
    if (!kit_all_representable(shift, dtype))
        return graft_decline(match, "the new shift would overflow or underflow");

    const graft_value *result = with_zero_point(patch, chain, shift);
    if (result)
        return graft_patch_replace_root(patch, result);
    if (!chain->shift && !chain->converted && kit_takes_bias(chain->data))
        result = kit_scale_and_shift(patch, kit_scale_and_shift(patch, chain->data, NULL, steps), chain->scale, NULL);
    else
        result = kit_dequantize(patch, converted_data(chain), dtype, shift, chain->scale);
    return graft_patch_replace_root(patch, result);
}

/* With no scale to move, all that is left to do is to compute a quantized constant. */
static graft_outcome fold_constant(graft_match *match, graft_patch *patch, const kit_dequantization *constant,
                                   int index)
{
    if (!constant->scale || constant->is_shared || !is_low_precision(constant))
        return graft_decline(match, "there is no scale to move");
    graft_draft *add = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(add, index, folded(patch, constant));
    return graft_patch_replace_root(patch, graft_draft_output(add, 0));
}

static kit_refusal check_ties(graft_match *match, graft_patch *patch, const kit_dequantization chains[2])
{
    const graft_node *reader = graft_match_discrete_reader(match, graft_node_output(graft_match_root(match), 0));
    if (reader && !graft_node_has_trait(reader, GRAFT_OP_QUANTIZATION))
        return "the sum decides something discrete";
    kit_dequantization terms[2] = {chains[0], chains[1]};
    for (int i = 0; i < 2; i++)
        if (graft_value_constant(chains[i].data))
            terms[i] = (kit_dequantization){.data = kit_widen(patch, folded(patch, &chains[i]))};
    return kit_check_sum_avoids_ties(terms, kit_read_quantizer(patch, reader));
}

static graft_outcome move_dequantization(graft_match *match, graft_patch *patch)
{
    const graft_node *add = graft_match_root(match);
    const kit_dequantization chains[] = {kit_read_dequantization(patch, graft_node_input(add, 0)),
                                         kit_read_dequantization(patch, graft_node_input(add, 1))};
    if (is_empty(&chains[0]) && is_empty(&chains[1]))
        return graft_decline(match, "neither input is dequantized");
    int rank = graft_value_rank(graft_node_output(add, 0));
    if (rank < 2 || rank > 5)
        return graft_decline(match, "the rank is not known to be 2 to 5");
    for (int index = 0; index < 2; index++) {
        const kit_dequantization *chain = &chains[index];
        if (graft_value_constant(chain->data))
            continue;
        if (!is_per_channel(chain->scale, rank) || (index == 0 && !is_per_channel(chain->shift, rank)))
            return graft_decline(match, "the dequantization is neither per tensor nor per channel");
        if (chain->scale && !kit_all_normal(kit_round_like(patch, chain->scale, chain->value)))
            return graft_decline(match, "a scale is zero, subnormal or not finite");
    }

    KIT_DECLINE_ON(match, check_ties(match, patch, chains));

    int constant = graft_value_constant(chains[0].data) ? 0 : 1;
    if (!graft_value_constant(chains[constant].data))
        return move_past_activation(match, patch, chains);
    const kit_dequantization *other = &chains[1 - constant];
    if (graft_value_constant(other->data))
        return graft_decline(match, "both inputs are constant");
    return other->scale ? move_past_constant(match, patch, other, &chains[constant])
                        : fold_constant(match, patch, &chains[constant], constant);
}

GRAFT_PASS_PLUGIN("lpt-add", .summary = "Moves dequantization from before an Add to after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES,
                  .rules = GRAFT_RULES(GRAFT_RULE("Add(...)", move_dequantization)),
                  .run_before = GRAFT_NAMES("constant-folding-dequantize", "mul-quantize-fuse"))
