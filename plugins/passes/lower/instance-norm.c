/* InstanceNormalization(x, scale, bias) = (x - mean) / sqrt(variance + epsilon) * scale[channel] + bias[channel],
 * with mean and variance over axes 2 and up. Needs a known rank of at least 3.
 * ONNX's MeanVarianceNormalization is no target: it has no epsilon. */
#include <graft/kit/pass.h>

#include <string.h>

static const graft_value *normalize_by_reductions(graft_patch *patch, const graft_value *x, graft_ints axes,
                                                  double epsilon)
{
    const graft_value *precise = kit_at_least_float(patch, x);
    const graft_value *centered =
        graft_patch_binary(patch, "Sub", precise, kit_over_axes(patch, "ReduceMean", precise, axes));
    const graft_value *variance =
        kit_over_axes(patch, "ReduceMean", graft_patch_binary(patch, "Mul", centered, centered), axes);
    const graft_value *deviation = graft_patch_unary(patch, "Sqrt", kit_with_number(patch, "Add", variance, epsilon));
    return kit_round_like(patch, graft_patch_binary(patch, "Div", centered, deviation), x);
}

static const graft_value *normalize_by_mvn(graft_patch *patch, const graft_value *x, graft_ints axes, double epsilon)
{
    graft_draft *mvn = KIT_DRAFT(patch, "MVN", x);
    graft_draft_set_ints(mvn, "axes", axes);
    graft_draft_set_int(mvn, "normalize_variance", 1);
    graft_draft_set_float(mvn, "eps", epsilon);
    graft_draft_set_string(mvn, "eps_mode", "INSIDE_SQRT");
    return graft_draft_output(mvn, 0);
}

static graft_outcome lower_instance_norm(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_value *scale = graft_match_value(match, "scale");
    const graft_value *bias = graft_match_value(match, "bias");
    int rank = graft_value_rank(x);
    if (rank < 3)
        return graft_decline(match, "the rank is unknown or below 3");
    if (graft_value_rank(scale) != 1 || graft_value_rank(bias) != 1)
        return graft_decline(match, "scale and bias are not known to be vectors");

    int64_t spatial[GRAFT_MAX_RANK];
    for (int axis = 2; axis < rank; axis++)
        spatial[axis - 2] = axis;
    graft_ints axes = {spatial, rank - 2};
    double epsilon = graft_node_float(graft_match_root(match), "epsilon");
    bool to_mvn = strcmp(graft_config_text(graft_match_option(match, "target")), "mvn") == 0;
    const graft_value *normal = (to_mvn ? normalize_by_mvn : normalize_by_reductions)(patch, x, axes, epsilon);
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, normal, kit_per_channel(patch, scale, rank),
                                                               kit_per_channel(patch, bias, rank)));
}

static const graft_option target = {
    .size = sizeof(graft_option),
    .name = "target",
    .type = GRAFT_OPTION_STRING,
    .fallback = "reduce",
    .choices = GRAFT_NAMES("reduce", "mvn"),
    .summary = "Normalize with ReduceMean and arithmetic, or with OpenVINO's MVN",
};

GRAFT_PASS_PLUGIN("instance-norm", .summary = "Lowers InstanceNormalization to a normalization, Mul and Add",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_LOWERS, .options = GRAFT_OPTIONS(&target),
                  .rules = GRAFT_RULES(GRAFT_RULE("InstanceNormalization(x, scale, bias)", lower_instance_norm)),
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
