/* Computes quantized weights into plain float constants, with the ops' own rounding: a DequantizeLinear of constants
 * (or of a QuantizeLinear of constants), a FakeQuantize of constants, and the chain Cast, [Sub], Mul on stored codes.
 * Weights grow, and runtimes no longer see that they were quantized. */
#include <graft/kit/pass.h>

static graft_outcome fold_quantization(graft_match *match, graft_patch *patch)
{
    if (!kit_has_constant_inputs(graft_match_root(match)))
        return graft_decline(match, "an input is not constant");
    return graft_patch_replace_root(patch, kit_fold_node(patch, graft_match_root(match)));
}

static graft_outcome fold_round_trip(graft_match *match, graft_patch *patch)
{
    graft_draft *dequantized = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(dequantized, 0, kit_fold_node(patch, graft_match_node(match, "quantize")));
    return graft_patch_replace_root(patch, graft_draft_fold(dequantized, 0));
}

static graft_outcome fold_chain(graft_match *match, graft_patch *patch)
{
    kit_dequantization chain = kit_read_dequantization(patch, graft_node_output(graft_match_root(match), 0));
    graft_dtype stored = graft_value_dtype(chain.data);
    bool holds_codes = graft_dtype_is_integer(stored) || graft_dtype_bits(stored) <= 8;
    if (!chain.converted || !holds_codes || !graft_value_constant(chain.data))
        return graft_decline(match, "it does not dequantize stored codes");
    const graft_value *converted = kit_fold_cast(patch, chain.converted);
    return graft_patch_replace_root(
        patch, kit_dequantize(patch, converted, graft_value_dtype(converted), chain.shift, chain.scale));
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("DequantizeLinear|FakeQuantize(...)", fold_quantization),
    GRAFT_RULE("DequantizeLinear(quantize=QuantizeLinear(_:const, _:const, _:const?):shared, _:const, _:const?)",
               fold_round_trip),
    GRAFT_RULE("Mul(Cast|Sub(...):shared, _)", fold_chain),
    NULL,
};

GRAFT_PASS_PLUGIN("constant-folding-dequantize", .summary = "Folds quantized weights into float constants",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS, .rules = rules,
                  .run_after = GRAFT_NAMES("lpt-add"), .run_before = GRAFT_NAMES("mul-quantize-fuse"))
