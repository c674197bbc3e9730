/* A FakeQuantize of constants becomes integer codes and a dequantization chain: (Cast(codes) - zero point) * scale.
 * Needs finite weights, at most 65536 levels, and output limits that differ. */
#include "code-grid.h"

static graft_outcome store_codes(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    const graft_value *weights = graft_node_input(fq, 0);
    if (!kit_has_constant_inputs(fq))
        return graft_decline(match, "an input is not constant");
    code_grid grid;
    KIT_DECLINE_ON(match, kit_check_precise(weights));
    KIT_DECLINE_ON(match, read_code_grid(patch, fq, KIT_OUTPUT_LIMITS, &grid));
    KIT_DECLINE_ON(match, check_finite_weights(patch, fq));

    const graft_value *codes = quantize_to_codes(patch, fq, &grid);
    return graft_patch_replace_root(
        patch, kit_dequantize(patch, codes, graft_value_dtype(weights), grid.zero_point, grid.scale));
}

GRAFT_PASS_PLUGIN("fake-quantize-fold", .summary = "Stores quantized weights as integers with a dequantization chain",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .rules = GRAFT_RULES(GRAFT_RULE("FakeQuantize(_, _, _, _, _)", store_codes)),
                  .run_before = GRAFT_NAMES("lpt-add", "constant-folding-dequantize"))
