/* Bakes preprocessing into a model: new(x) = old((x - mean) / scale / global-scale), as an Add and a Mul.
 * `mean` and `scale` hold one number, or one for each channel. An integer input is scaled where the model casts it to
 * float. Since a model that silently lacks its preprocessing is wrong, what cannot be done fails rather than declines.
 */
#include "chosen-input.h"

#include <math.h>

static const graft_value *option_numbers(graft_match *match, graft_patch *patch, const char *name)
{
    const graft_config *list = graft_match_option(match, name);
    int count = graft_config_count(list);
    double *numbers = graft_match_scratch(match, count, sizeof(double));
    for (int index = 0; numbers && index < count; index++)
        numbers[index] = graft_config_float(graft_config_item(list, index));
    return count == 1 && numbers ? kit_wide_scalar(patch, numbers[0])
                                 : kit_wide_vector(patch, (graft_floats){numbers, count});
}

static int channel_count(graft_match *match)
{
    int means = graft_config_count(graft_match_option(match, "mean"));
    return means > 1 ? means : graft_config_count(graft_match_option(match, "scale"));
}

static kit_refusal stage_scaling(graft_match *match, graft_patch *patch, const graft_value *x, int axis)
{
    int rank = graft_value_rank(x);
    const graft_value *mean = kit_align_at(patch, option_numbers(match, patch, "mean"), axis, rank);
    const graft_value *scale = kit_align_at(patch, option_numbers(match, patch, "scale"), axis, rank);
    scale = kit_with_number(patch, "Mul", scale, graft_config_float(graft_match_option(match, "global-scale")));
    const graft_value *factor = graft_patch_unary(patch, "Reciprocal", scale);
    if (!kit_all_representable(factor, graft_value_dtype(x)) || !kit_all_representable(mean, graft_value_dtype(x)))
        return "has a type that cannot hold the mean or 1 / scale";

    const graft_value *centered = kit_scale_and_shift(patch, x, NULL, graft_patch_unary(patch, "Neg", mean));
    const graft_value *scaled = kit_scale_and_shift(patch, centered, factor, NULL);
    if (scaled != x)
        graft_patch_replace(patch, x, scaled);
    return NULL;
}

static kit_refusal stage_input(graft_match *match, graft_patch *patch, const graft_value *input)
{
    int axis = 0;
    kit_refusal reason = channel_count(match) > 1 ? find_channel_axis(match, input, channel_count(match), &axis) : NULL;
    if (reason)
        return reason;
    if (graft_value_is_output(input))
        return "is also an output";
    if (graft_dtype_is_float(graft_value_dtype(input)))
        return stage_scaling(match, patch, input, axis);

    for (const graft_use *use = graft_value_first_use(input); use && !reason; use = graft_use_next(use)) {
        const graft_node *user = graft_use_node(use);
        if (graft_node_is(user, "Shape|Size"))
            continue;
        const graft_value *converted = graft_node_output(user, 0);
        if (!graft_node_is(user, "Cast") || !graft_dtype_is_float(graft_value_dtype(converted)))
            return "is not float, and is read by something other than a Cast to float";
        reason = stage_scaling(match, patch, converted, axis);
    }
    return reason;
}

static bool all_give(const graft_config *numbers, double factor, double product)
{
    for (int index = 0; index < graft_config_count(numbers); index++)
        if (graft_config_float(graft_config_item(numbers, index)) * factor != product)
            return false;
    return true;
}

static bool changes_nothing(graft_match *match)
{
    double global = graft_config_float(graft_match_option(match, "global-scale"));
    return all_give(graft_match_option(match, "mean"), 1, 0) && all_give(graft_match_option(match, "scale"), global, 1);
}

static graft_outcome scale_input(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return graft_decline(match, "it is not the main graph");
    if (changes_nothing(match))
        return graft_decline(match, "the mean is 0 and the scale is 1");
    const graft_value *input = chosen_input(match);
    if (!input)
        return GRAFT_FAILED;
    if (graft_value_use_count(input) == 0)
        return graft_decline(match, "nothing reads the input");

    kit_refusal reason = stage_input(match, patch, input);
    if (!reason && !graft_patch_commit(patch))
        reason = "cannot be scaled in this model; --explain shows why";
    return reason ? graft_fail(match, "the input '%s' %s", graft_value_name(input), reason) : GRAFT_REWRITTEN;
}

static bool validate_numbers(const graft_config *list, bool divides, graft_error **error)
{
    if (graft_config_count(list) == 0)
        return graft_config_fail(list, 0, error, "give at least one number");
    for (int index = 0; index < graft_config_count(list); index++) {
        const graft_config *item = graft_config_item(list, index);
        if (divides ? !isnormal(graft_config_float(item)) : !isfinite(graft_config_float(item)))
            return graft_config_fail(item, 0, error, "%s",
                                     divides ? "a scale must be finite and not 0" : "a mean must be finite");
    }
    return true;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *mean = graft_config_get(options, "mean"), *scale = graft_config_get(options, "scale");
    const graft_config *global = graft_config_get(options, "global-scale");
    if (!validate_numbers(mean, false, error) || !validate_numbers(scale, true, error))
        return false;
    if (!isnormal(graft_config_float(global)))
        return graft_config_fail(global, 0, error, "a scale must be finite and not 0");
    int means = graft_config_count(mean), scales = graft_config_count(scale);
    return means == 1 || scales == 1 || means == scales ||
           graft_config_fail(scale, 0, error, "there are %d scales for %d means", scales, means);
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "mean", .type = GRAFT_OPTION_FLOAT | GRAFT_OPTION_LIST, .fallback = "[0]",
                 .summary = "Subtracted first: one number, or one for each channel"),
    GRAFT_OPTION(.name = "scale", .type = GRAFT_OPTION_FLOAT | GRAFT_OPTION_LIST, .fallback = "[1]",
                 .summary = "The divisor: one number, or one for each channel"),
    GRAFT_OPTION(.name = "global-scale", .type = GRAFT_OPTION_FLOAT, .fallback = "1",
                 .summary = "A last divisor, for all channels"),
    LAYOUT_OPTION,
    INPUT_OPTION,
    NULL,
};

GRAFT_PASS_PLUGIN("input-scale", .summary = "Bakes (x - mean) / scale into an input",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL, .flags = GRAFT_PASS_ONCE, .options = options,
                  .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, scale_input)))
