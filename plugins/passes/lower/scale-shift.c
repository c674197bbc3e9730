/* ScaleShift(x, scale, shift; axis) = x * scale + shift, with the axes of both operands starting at `axis`.
 * A Mul by ones and an Add of zeros are left out. Needs known ranks. */
#include <graft/kit/pass.h>

static graft_outcome lower_scale_shift(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_value *scale = graft_match_value(match, "scale");
    const graft_value *shift = graft_match_value(match, "shift");
    int rank = graft_value_rank(x);
    if (rank < 0 || (scale && graft_value_rank(scale) < 0) || (shift && graft_value_rank(shift) < 0))
        return graft_decline(match, "a rank is unknown");

    int axis = (int)graft_node_int(graft_match_root(match), "axis");
    if (axis < 0)
        axis += rank;
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, x, kit_align_at(patch, scale, axis, rank),
                                                               kit_align_at(patch, shift, axis, rank)));
}

GRAFT_PASS_PLUGIN("scale-shift", .summary = "Lowers ScaleShift, Caffe's Scale layer, to Mul and Add",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS,
                  .rules = GRAFT_RULES(GRAFT_RULE("graft.legacy.ScaleShift(x, scale?, shift?)", lower_scale_shift)),
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
