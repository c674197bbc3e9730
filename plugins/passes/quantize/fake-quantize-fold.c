/* A FakeQuantize of constants becomes integer codes and a dequantization chain: (Cast(codes) - zero point) * scale.
 * Needs finite weights, at most 65536 levels, and output limits that differ. */
#include "plugins/passes/common/common.h"
#include "plugins/passes/common/dequantization.h"
#include "plugins/passes/common/fake-quantize.h"

static graft_outcome store_codes(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    const graft_value *weights = graft_node_input(fq, 0);
    if (!has_constant_inputs(patch, fq))
        return graft_decline(match, "an input is not constant");
    code_grid grid;
    const char *reason = why_not_precise(weights);
    if (reason || (reason = why_not_on_grid(patch, fq, OUTPUT_LIMITS, &grid)) || (reason = why_not_finite(patch, fq)))
        return graft_decline(match, "%s", reason);

    const graft_value *codes = quantize_to_codes(patch, fq, &grid);
    return graft_patch_replace_root(patch,
                                    dequantize(patch, codes, graft_value_dtype(weights), grid.zero_point, grid.scale));
}

GRAFT_PASS_PLUGIN("fake-quantize-fold", .summary = "Stores quantized weights as integers with a dequantization chain",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .rules = GRAFT_RULES(GRAFT_RULE("FakeQuantize(_, _, _, _, _)", store_codes)),
                  .run_before = GRAFT_NAMES("lpt-add", "constant-folding-dequantize"))
