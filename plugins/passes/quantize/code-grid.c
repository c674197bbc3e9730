#include "code-grid.h"

#include <math.h>

/* The grid with unsigned codes. */
static kit_refusal read_unsigned_grid(graft_patch *patch, const graft_node *fq, kit_limit_side side, code_grid *grid)
{
    kit_limits pair;
    kit_refusal reason = kit_read_limits(patch, fq, side, &pair);
    if (reason)
        return reason;
    const graft_value *width = graft_patch_binary(patch, "Sub", pair.high, pair.low);
    grid->scale = kit_with_number(patch, "Div", width, (double)graft_node_int(fq, "levels") - 1);
    if (!kit_all_normal(grid->scale) || !kit_all_representable(grid->scale, graft_value_dtype(graft_node_input(fq, 0))))
        return "the step between levels is zero or out of range";

    const graft_value *zero = graft_patch_unary(patch, "Neg", graft_patch_binary(patch, "Div", pair.low, grid->scale));
    const graft_value *whole = kit_round_if_whole(patch, zero);
    grid->zero_point = whole ? whole : zero;
    grid->has_whole_zero_point = whole != NULL;
    return NULL;
}

kit_refusal read_code_grid(graft_patch *patch, const graft_node *fq, kit_limit_side side, code_grid *grid)
{
    int64_t levels = graft_node_int(fq, "levels");
    if (levels > 65536)
        return "the codes need more than 16 bits";
    code_grid output;
    kit_refusal reason = read_unsigned_grid(patch, fq, KIT_OUTPUT_LIMITS, &output);
    if (!reason)
        reason = read_unsigned_grid(patch, fq, side, grid);
    if (reason)
        return reason;

    double middle = floor((double)levels / 2);
    bool is_signed = kit_all_equal_to(output.zero_point, middle);
    double first = is_signed ? -middle : 0;
    if (levels <= 256)
        grid->dtype = is_signed ? GRAFT_INT8 : GRAFT_UINT8;
    else
        grid->dtype = is_signed ? GRAFT_INT16 : GRAFT_UINT16;
    grid->codes = (kit_limits){kit_wide_scalar(patch, first), kit_wide_scalar(patch, first + (double)levels - 1)};
    grid->zero_point = kit_with_number(patch, "Add", grid->zero_point, first);
    grid->has_whole_zero_point =
        grid->has_whole_zero_point &&
        kit_all_within(grid->zero_point, graft_dtype_lowest(grid->dtype), graft_dtype_highest(grid->dtype));
    return NULL;
}

kit_refusal check_finite_weights(graft_patch *patch, const graft_node *fq)
{
    for (int index = 0; index < KIT_OUTPUT_LIMITS; index++)
        if (!kit_all_finite(kit_fold_cast(patch, graft_node_input(fq, index))))
            return "the weights or their limits are not finite";
    return NULL;
}

/* The op's last step is k / steps * steps. If that can fall short of k, a Cast would truncate it to k - 1. */
static bool yields_whole_codes(graft_dtype dtype, int64_t steps)
{
    for (int64_t k = 0; k <= steps; k++) {
        double code = dtype == GRAFT_FLOAT64 ? (double)k / (double)steps * (double)steps
                                             : (double)((float)k / (float)steps * (float)steps);
        if (code != (double)k)
            return false;
    }
    return true;
}

const graft_value *quantize_to_codes(graft_patch *patch, const graft_node *fq, const code_grid *output)
{
    bool folds = kit_has_constant_inputs(fq);
    graft_draft *copy = graft_patch_copy(patch, fq);
    for (int index = 0; folds && index < KIT_OUTPUT_LIMITS; index++)
        graft_draft_set_input(copy, index, kit_fold_cast(patch, graft_node_input(fq, index)));
    kit_set_limits(patch, copy, fq, KIT_OUTPUT_LIMITS, output->codes);

    const graft_value *codes = folds ? graft_draft_fold(copy, 0) : graft_draft_output(copy, 0);
    if (folds || !yields_whole_codes(graft_value_dtype(codes), graft_node_int(fq, "levels") - 1))
        codes = graft_patch_unary(patch, "Round", codes);
    return kit_cast(patch, codes, output->dtype);
}
