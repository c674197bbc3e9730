#include "fake-quantize.h"

#include "broadcast.h"
#include "dequantization.h"
#include "elements.h"
#include "nodes.h"
#include "values.h"

#include <float.h>
#include <math.h>
#include <string.h>

const char *why_not_readable(graft_patch *patch, const graft_node *fq, limit_side side, limits *pair)
{
    if (strcmp(graft_node_string(fq, "auto_broadcast"), "numpy") != 0)
        return "the limits do not broadcast";
    pair->low = widen(patch, constant_behind_cast(patch, graft_node_input(fq, (int)side)));
    pair->high = widen(patch, constant_behind_cast(patch, graft_node_input(fq, (int)side + 1)));
    return all_finite(pair->low) && all_finite(pair->high) ? NULL : "the limits are not finite constants";
}

void set_limits(graft_patch *patch, graft_draft *copy, const graft_node *fq, limit_side side, limits pair)
{
    graft_draft_set_input(copy, (int)side, round_like(patch, pair.low, graft_node_input(fq, 0)));
    graft_draft_set_input(copy, (int)side + 1, round_like(patch, pair.high, graft_node_input(fq, 0)));
}

const char *why_not_precise(const graft_value *data)
{
    graft_dtype dtype = graft_value_dtype(data);
    return dtype == GRAFT_FLOAT32 || dtype == GRAFT_FLOAT64 ? NULL : "the type is not a float of 32 bits or more";
}

const char *why_not_absorbable(const graft_node *root, const graft_value *c, const graft_value *x)
{
    if (!fits_channels(c, x))
        return "the constant may enlarge the data";
    if (all_same(c))
        return NULL;
    int axis = varying_axis(c, graft_value_rank(x));
    if (axis != 0 && axis != 1)
        return "the constant varies along an axis other than 0 or 1";
    return is_read_by(graft_node_output(root, 0), "Concat") ? "a Concat needs the limits uniform" : NULL;
}

static const graft_value *width_sign(graft_patch *patch, const graft_value *low, const graft_value *high)
{
    return graft_patch_unary(patch, "Sign", graft_patch_binary(patch, "Sub", widen(patch, high), widen(patch, low)));
}

static const graft_value *rounding_error(graft_patch *patch, const graft_value *wide, const graft_value *like)
{
    const graft_value *rounded = widen(patch, round_like(patch, wide, like));
    return graft_patch_unary(patch, "Abs", graft_patch_binary(patch, "Sub", rounded, wide));
}

const char *why_not_usable(graft_patch *patch, const graft_node *fq, limits old, limits moved)
{
    const graft_value *x = graft_node_input(fq, 0);
    const graft_value *old_sign = width_sign(patch, old.low, old.high);
    if (!all_within(old_sign, 0, 1))
        return "the input limits are reversed";
    graft_dtype dtype = graft_value_dtype(x);
    const graft_value *width = graft_patch_binary(patch, "Sub", moved.high, moved.low);
    if (!all_representable(moved.low, dtype) || !all_representable(moved.high, dtype) ||
        !all_representable(width, dtype))
        return "the new limits overflow or underflow";
    const graft_value *sign = width_sign(patch, round_like(patch, moved.low, x), round_like(patch, moved.high, x));
    if (!all_equal_to(graft_patch_binary(patch, "Sub", sign, old_sign), 0))
        return "the new limits round to one";

    /* Rounding a limit shifts every level. Only a tiny part of the range keeps the values that this moves rare. */
    const graft_value *error =
        graft_patch_binary(patch, "Add", rounding_error(patch, moved.low, x), rounding_error(patch, moved.high, x));
    const graft_value *allowed = with_number(patch, "Mul", width, 2e-5);
    const graft_value *slack = graft_patch_binary(patch, "Sub", allowed, graft_patch_binary(patch, "Mul", error, sign));
    return all_within(slack, 0, DBL_MAX) ? NULL : "the new limits are too far from 0 for their distance";
}

static bool is_nearly_whole(double element, void *data)
{
    (void)data;
    return fabs(element - rint(element)) <= 4 * FLT_EPSILON * fmax(1, fabs(element));
}

const graft_value *as_whole_numbers(graft_patch *patch, const graft_value *wide)
{
    const graft_tensor *tensor = graft_value_constant(wide);
    return tensor && graft_tensor_all(tensor, is_nearly_whole, NULL) ? graft_patch_unary(patch, "Round", wide) : NULL;
}

/* The grid with unsigned codes. */
static const char *why_not_counted(graft_patch *patch, const graft_node *fq, limit_side side, code_grid *grid)
{
    limits pair;
    const char *reason = why_not_readable(patch, fq, side, &pair);
    if (reason)
        return reason;
    const graft_value *width = graft_patch_binary(patch, "Sub", pair.high, pair.low);
    grid->scale = with_number(patch, "Div", width, (double)graft_node_int(fq, "levels") - 1);
    if (!all_normal(grid->scale) || !all_representable(grid->scale, graft_value_dtype(graft_node_input(fq, 0))))
        return "the step between levels is zero or out of range";

    const graft_value *zero = graft_patch_unary(patch, "Neg", graft_patch_binary(patch, "Div", pair.low, grid->scale));
    const graft_value *whole = as_whole_numbers(patch, zero);
    grid->zero_point = whole ? whole : zero;
    grid->has_whole_zero_point = whole != NULL;
    return NULL;
}

const char *why_not_on_grid(graft_patch *patch, const graft_node *fq, limit_side side, code_grid *grid)
{
    int64_t levels = graft_node_int(fq, "levels");
    if (levels > 65536)
        return "the codes need more than 16 bits";
    code_grid output;
    const char *reason = why_not_counted(patch, fq, OUTPUT_LIMITS, &output);
    if (reason || (reason = why_not_counted(patch, fq, side, grid)))
        return reason;

    double middle = floor((double)levels / 2);
    bool is_signed = all_equal_to(output.zero_point, middle);
    double first = is_signed ? -middle : 0;
    if (levels <= 256)
        grid->dtype = is_signed ? GRAFT_INT8 : GRAFT_UINT8;
    else
        grid->dtype = is_signed ? GRAFT_INT16 : GRAFT_UINT16;
    grid->codes = (limits){wide_scalar(patch, first), wide_scalar(patch, first + (double)levels - 1)};
    grid->zero_point = with_number(patch, "Add", grid->zero_point, first);
    grid->has_whole_zero_point =
        grid->has_whole_zero_point &&
        all_within(grid->zero_point, graft_dtype_lowest(grid->dtype), graft_dtype_highest(grid->dtype));
    return NULL;
}

const char *why_not_finite(graft_patch *patch, const graft_node *fq)
{
    for (int index = 0; index < OUTPUT_LIMITS; index++)
        if (!all_finite(constant_behind_cast(patch, graft_node_input(fq, index))))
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
    bool folds = has_constant_inputs(patch, fq);
    graft_draft *copy = graft_patch_copy(patch, fq);
    for (int index = 0; folds && index < OUTPUT_LIMITS; index++)
        graft_draft_set_input(copy, index, constant_behind_cast(patch, graft_node_input(fq, index)));
    set_limits(patch, copy, fq, OUTPUT_LIMITS, output->codes);

    const graft_value *codes = folds ? graft_draft_fold(copy, 0) : graft_draft_output(copy, 0);
    if (folds || !yields_whole_codes(graft_value_dtype(codes), graft_node_int(fq, "levels") - 1))
        codes = graft_patch_unary(patch, "Round", codes);
    return cast_to(patch, codes, output->dtype);
}

limits swap_where_negative(graft_patch *patch, const graft_value *m, limits pair)
{
    const graft_value *negative = with_number(patch, "Less", m, 0);
    return (limits){choose(patch, negative, pair.high, pair.low), choose(patch, negative, pair.low, pair.high)};
}
