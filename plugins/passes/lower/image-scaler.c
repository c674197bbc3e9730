/* Lowers three ops that ONNX has dropped, leaving out a Mul by 1 and an Add of 0:
 *   ImageScaler(x) = x * scale + bias[channel]      Affine(x) = x * alpha + beta      Scale(x) = x * scale */
#include <graft/kit/pass.h>

enum { IMAGE_RANK = 4 };

static graft_outcome replace(graft_match *match, graft_patch *patch, const char *scale_name, const graft_value *shift)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_value *scale = kit_wide_scalar(patch, graft_node_float(graft_match_root(match), scale_name));
    if (!kit_all_representable(scale, graft_value_dtype(x)))
        return graft_decline(match, "%s is out of range for the data's type", scale_name);
    return graft_patch_replace_root(patch,
                                    kit_scale_and_shift(patch, x, scale, kit_all_equal_to(shift, 0) ? NULL : shift));
}

static graft_outcome lower_image_scaler(graft_match *match, graft_patch *patch)
{
    graft_floats bias = graft_node_floats(graft_match_root(match), "bias");
    if (bias.count == 0)
        return replace(match, patch, "scale", NULL);

    const graft_value *x = graft_match_value(match, "x");
    if (graft_value_rank(x) != IMAGE_RANK && graft_value_rank(x) != GRAFT_UNKNOWN_RANK)
        return graft_decline(match, "the input is not [N,C,H,W]");
    if (graft_dim_differ(graft_value_dim(x, 1), graft_dim_of(bias.count)))
        return graft_decline(match, "bias does not have one number for each channel");
    return replace(match, patch, "scale", kit_per_channel(patch, kit_wide_vector(patch, bias), IMAGE_RANK));
}

static graft_outcome lower_affine(graft_match *match, graft_patch *patch)
{
    return replace(match, patch, "alpha", kit_wide_scalar(patch, graft_node_float(graft_match_root(match), "beta")));
}

static graft_outcome lower_scale(graft_match *match, graft_patch *patch)
{
    return replace(match, patch, "scale", NULL);
}

GRAFT_PASS_PLUGIN("image-scaler", .summary = "Lowers ImageScaler, Affine and Scale to Mul and Add",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS,
                  .rules = GRAFT_RULES(GRAFT_RULE("ImageScaler(x)", lower_image_scaler),
                                       GRAFT_RULE("Affine(x)", lower_affine), GRAFT_RULE("Scale(x)", lower_scale)),
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
