/* Drops a quantizer that gives back the codes that were dequantized for it:
 *   QuantizeLinear(s * (x - z), s, z)  =  x
 * The same goes for a FakeQuantize with the Cast of its codes. Needs 8-bit codes, and single numbers on both sides. */
#include "lpt.h"

enum { CODE_COUNT = 256 };

/* Whether the quantizer gives each code back, even from this far beside it. */
static bool returns_codes(graft_patch *patch, const graft_node *quantizer, const kit_dequantization *chain,
                          double offset)
{
    double numbers[CODE_COUNT];
    for (int i = 0; i < CODE_COUNT; i++)
        numbers[i] = graft_dtype_lowest(graft_value_dtype(chain->data)) + i;
    int rank = graft_value_rank(chain->data);
    const graft_value *codes = kit_wide_vector(patch, (graft_floats){numbers, CODE_COUNT});
    codes = lpt_with_rank(patch, codes, rank > 2 ? rank : 2);
    const graft_value *beside = kit_round_like(patch, kit_with_number(patch, "Add", codes, offset), chain->value);

    graft_draft *copy = graft_patch_copy(patch, quantizer);
    graft_draft_set_input(copy, 0,
                          kit_dequantize(patch, beside, graft_value_dtype(beside), chain->shift, chain->scale));
    const graft_value *result = kit_widen(patch, graft_draft_fold(copy, 0));
    return kit_all_equal_to(graft_patch_binary(patch, "Sub", result, codes), 0);
}

static bool has_single_numbers(const graft_node *quantizer, const kit_dequantization *chain)
{
    for (int index = 1; index < graft_node_input_count(quantizer); index++) {
        const graft_value *operand = graft_node_input(quantizer, index);
        if (operand && (!graft_value_constant(operand) || !graft_dim_is(graft_value_count(operand), 1)))
            return false;
    }
    return graft_value_rank(chain->scale) == 0 && graft_value_rank(chain->shift) <= 0;
}

static graft_outcome drop_quantizer(graft_match *match, graft_patch *patch)
{
    const graft_node *quantizer = graft_match_node(match, "quantizer");
    const graft_value *result = graft_node_output(graft_match_root(match), 0);
    kit_dequantization chain;
    KIT_DECLINE_ON(match, lpt_read_chain(patch, graft_node_input(quantizer, 0), &chain));
    graft_dtype dtype = graft_value_dtype(chain.data);
    if (dtype != graft_value_dtype(result) || graft_dtype_bits(dtype) != 8)
        return graft_decline(match, "the codes are not of one 8-bit type");
    if (!has_single_numbers(quantizer, &chain))
        return graft_decline(match, "a scale, a shift or a limit is not one number");
    /* With room on both sides, no runtime's rounding gives another code. */
    if (!returns_codes(patch, quantizer, &chain, -0.25) || !returns_codes(patch, quantizer, &chain, 0.25))
        return graft_decline(match, "it changes a code");
    return graft_patch_replace_root(patch, chain.data);
}

GRAFT_PASS_PLUGIN("lpt-requantize", .summary = "Drops a quantizer that changes no code", .promise = GRAFT_PROMISE_EXACT,
                  .rules = GRAFT_RULES(GRAFT_RULE("quantizer=QuantizeLinear(...)", drop_quantizer),
                                       GRAFT_RULE("Cast(quantizer=FakeQuantize(...))", drop_quantizer)))
