/* Moves a quantizer from after a Concat to before it, where it can take in each part's own scale:
 *   Q(Concat(a, b))  =  Concat(Q(a), Q(b))
 * Q is a QuantizeLinear or a FakeQuantize with single numbers. No part may be quantized already. */
#include <graft/kit/pass.h>

static graft_outcome quantize_parts(graft_match *match, graft_patch *patch)
{
    const graft_node *quantizer = graft_match_root(match), *concat = graft_match_node(match, "concat");
    if (graft_node_is(quantizer, "QuantizeLinear") && graft_node_int(quantizer, "block_size"))
        return graft_decline(match, "the quantizer is not one for the whole tensor");
    for (int index = 1; index < graft_node_input_count(quantizer); index++) {
        const graft_value *operand = graft_node_input(quantizer, index);
        if (operand && !graft_dim_is(graft_value_count(operand), 1))
            return graft_decline(match, "the quantizer is not one for the whole tensor");
    }
    if (!graft_node_allows(concat, 0, graft_value_dtype(graft_node_output(quantizer, 0))))
        return graft_decline(match, "Concat does not take these codes");

    graft_draft *joined = graft_patch_copy(patch, concat);
    for (int index = 0; index < graft_node_input_count(concat); index++) {
        const graft_value *part = graft_node_input(concat, index);
        kit_dequantization chain = kit_read_dequantization(patch, part);
        if (graft_node_is(graft_value_producer(part), "DequantizeLinear|FakeQuantize") ||
            (chain.scale && chain.converted))
            return graft_decline(match, "a part is quantized already");
        graft_draft *copy = graft_patch_copy(patch, quantizer);
        graft_draft_set_input(copy, 0, part);
        graft_draft_set_input(joined, index, graft_draft_output(copy, 0));
    }
    return graft_patch_replace_root(patch, graft_draft_output(joined, 0));
}

GRAFT_PASS_PLUGIN("lpt-concat-quantize", .summary = "Moves a quantizer from after a Concat to before it",
                  .promise = GRAFT_PROMISE_EXACT,
                  .rules = GRAFT_RULES(GRAFT_RULE("QuantizeLinear|FakeQuantize(concat=Concat(...), ...)",
                                                  quantize_parts)),
                  .run_before = GRAFT_NAMES("fake-quantize-decompose"))
