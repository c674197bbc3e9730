#include "lpt-product.h"

#include <string.h>

static bool is_activation(const kit_dequantization *factor)
{
    const graft_value *stored = factor->data;
    if (graft_node_is(graft_value_producer(stored), "Transpose|" KIT_RESHAPE_OPS))
        stored = graft_node_input(graft_value_producer(stored), 0);
    return lpt_holds_codes(factor->data) && !graft_value_constant(stored);
}

kit_refusal lpt_read_factors(graft_match *match, graft_patch *patch, kit_dequantization factors[2])
{
    kit_refusal reason = kit_check_precise(graft_node_output(graft_match_root(match), 0));
    if (reason)
        return reason;
    for (int index = 0; index < 2; index++) {
        const graft_value *input = graft_node_input(graft_match_root(match), index);
        bool moves = !lpt_read_chain(patch, input, &factors[index]) && lpt_holds_codes(factors[index].data);
        if (!moves || (graft_node_is(graft_match_root(match), "Mul") && lpt_is_broadcast(match, &factors[index])))
            factors[index] = (kit_dequantization){.value = input, .data = input, .scale = kit_wide_scalar(patch, 1)};
    }
    if (factors[0].data == factors[0].value && factors[1].data == factors[1].value)
        return "there is no scale of codes to move";
    /* Runtimes have kernels of their own for float data with quantized weights. */
    return is_activation(&factors[0]) || is_activation(&factors[1]) ? NULL : "only weights are quantized";
}

static kit_refusal divide_bias(graft_patch *patch, const graft_value *bias, const graft_value *scale,
                               const graft_value **divided)
{
    /* PyTorch's exporter stores equal biases once, behind an Identity. */
    if (graft_node_is(graft_value_producer(bias), "Identity"))
        bias = graft_node_input(graft_value_producer(bias), 0);
    kit_dequantization chain = kit_read_dequantization(patch, bias);
    const graft_value *stored = kit_widen(patch, kit_fold_cast(patch, chain.data));
    if (!stored)
        return "the bias is not constant";
    const graft_value *wide = kit_dequantize(patch, stored, GRAFT_FLOAT64, chain.shift, chain.scale);
    const graft_value *steps = graft_patch_binary(patch, "Div", wide, scale);
    if (!kit_all_representable(steps, graft_value_dtype(bias)))
        return "the new bias is out of range";
    /* An int32 bias has the product of the scales as its own, and so gives its codes back. */
    const graft_value *whole = kit_round_if_whole(patch, steps);
    bool is_stored = whole && kit_all_equal_to(graft_patch_binary(patch, "Sub", whole, stored), 0);
    *divided = kit_round_like(patch, is_stored ? whole : steps, bias);
    return NULL;
}

graft_outcome lpt_replace_product(graft_match *match, graft_patch *patch, const kit_dequantization factors[2],
                                  const graft_value *scale, const graft_value *bias_scale)
{
    const graft_value *bias = graft_node_input(graft_match_root(match), 2);
    KIT_DECLINE_ON(match, lpt_check_constants(match, NULL, scale));
    KIT_DECLINE_ON(match, lpt_check_ties(match, patch, NULL, scale, LPT_TRIED_CODES));
    if (bias)
        KIT_DECLINE_ON(match, divide_bias(patch, bias, bias_scale, &bias));

    graft_draft *product = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(product, 0, lpt_unscaled(patch, &factors[0]));
    graft_draft_set_input(product, 1, lpt_unscaled(patch, &factors[1]));
    if (bias)
        graft_draft_set_input(product, 2, bias);
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, graft_draft_output(product, 0), scale, NULL));
}

void lpt_advise_of_speed(graft_match *match)
{
    const char *target = graft_config_text(graft_match_target_setting(match, "name"));
    const graft_node *layer = graft_match_root(match);
    bool reads_codes = lpt_holds_codes(graft_node_input(layer, 0)) && lpt_holds_codes(graft_node_input(layer, 1));
    if (reads_codes && (!target || strcmp(target, "default") == 0))
        graft_advise(match, "ONNX Runtime and OpenVINO will run these layers in float; --target onnxruntime or "
                            "--target openvino keeps their integer kernels");
}
