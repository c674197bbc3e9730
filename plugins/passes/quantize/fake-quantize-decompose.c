/* The FakeQuantize of an activation becomes one that yields integer codes, and a dequantization chain:
 *   (Cast(Cast(FakeQuantize(x, low, high, first code, last code), integer), float) - zero point) * scale
 * Needs at most 65536 levels, and constant output limits that differ. */
#include "code-grid.h"
#include "lpt.h"

#include <string.h>

static graft_outcome split_off_dequantization(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    const graft_value *x = graft_node_input(fq, 0);
    if (kit_fold_cast(patch, x))
        return graft_decline(match, "it quantizes a constant");
    const char *scope = graft_config_text(graft_match_option(match, "scope"));
    if (strcmp(scope, "add") == 0 && !kit_is_read_by(graft_node_output(fq, 0), "Add"))
        return graft_decline(match, "no Add reads it");
    if (strcmp(scope, "lpt") == 0 && !kit_is_read_by(graft_node_output(fq, 0), LPT_OPS))
        return graft_decline(match, "no reader could use the codes");
    code_grid grid;
    KIT_DECLINE_ON(match, kit_check_precise(x));
    KIT_DECLINE_ON(match, read_code_grid(patch, fq, KIT_OUTPUT_LIMITS, &grid));
    if (kit_all_equal_to(grid.scale, 1) && kit_all_equal_to(grid.zero_point, 0))
        return graft_decline(match, "it already yields codes");

    const graft_value *codes = quantize_to_codes(patch, fq, &grid);
    return graft_patch_replace_root(patch,
                                    kit_dequantize(patch, codes, graft_value_dtype(x), grid.zero_point, grid.scale));
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "scope", .type = GRAFT_OPTION_STRING, .fallback = "all",
                 .choices = GRAFT_NAMES("all", "add", "lpt"),
                 .summary =
                     "Split every FakeQuantize, those that an Add reads, or those before any op of an lpt- pass"),
    NULL,
};

GRAFT_PASS_PLUGIN("fake-quantize-decompose",
                  .summary = "Splits an activation's FakeQuantize into integer codes and a dequantization chain",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_LOWERS, .options = options,
                  .rules = GRAFT_RULES(GRAFT_RULE("FakeQuantize(_, _, _, _, _)", split_off_dequantization)),
                  .run_before = GRAFT_NAMES("lpt-add"))
