/* Moves the scales of a convolution's data and weights to after it, with one for each output channel n:
 *   Conv(sx * (x - zx), sw * (w - zw), b)  =  sx * sw[n] * Conv(x - zx, w - zw, b / (sx * sw[n]))
 * The shifts stay, since padding must mean 0. Needs scales that are the same for all terms of a sum: sx may differ only
 * between groups, and sw between output channels. Needs a constant bias, and no ties in what reads the result. */
#include "lpt-product.h"

/* Both scales are seen with three axes: the groups, then a group's channels in the order that the weights have. */
struct channels {
    int64_t extents[3];
    int summed_axis;
    bool has_group_axis;
};

static bool read_channels(const graft_node *conv, struct channels *channels)
{
    const graft_value *weights = graft_node_input(conv, 1);
    bool has_group_axis = graft_node_is(conv, "GroupConvolution|GroupConvolutionBackpropData");
    int64_t groups = has_group_axis ? graft_value_dim(weights, 0).size : graft_node_int(conv, "group");
    if (groups < 1)
        return false;
    *channels = (struct channels){
        .extents = {groups,
                    has_group_axis ? graft_value_dim(weights, 1).size : graft_value_dim(weights, 0).size / groups,
                    graft_value_dim(weights, 1 + has_group_axis).size},
        .summed_axis = graft_node_is(conv, "Conv|GroupConvolution") ? 2 : 1,
        .has_group_axis = has_group_axis,
    };
    return channels->extents[1] > 0 && channels->extents[2] > 0;
}

/* The scale in that shape, without the summed axis. NULL if it varies along that, or has more elements. */
static const graft_value *outside_sum(graft_patch *patch, const graft_value *scale, const int64_t shape[3],
                                      int summed_axis)
{
    if (!graft_dim_is(graft_value_count(scale), shape[0] * shape[1] * shape[2]))
        return NULL;
    scale = kit_reshape(patch, scale, (graft_ints){shape, 3});
    const graft_value *most = kit_over_axes(patch, "ReduceMax", scale, KIT_INTS(summed_axis));
    return kit_all_equal_to(graft_patch_binary(patch, "Sub", scale, most), 0) ? most : NULL;
}

static const graft_value *data_scale(graft_patch *patch, const kit_dequantization *x, const struct channels *channels)
{
    if (graft_value_rank(x->scale) == 0)
        return x->scale;
    if (kit_varying_axis(x->scale, graft_value_rank(x->data)) != 1)
        return NULL;
    int64_t shape[] = {channels->extents[0], 1, 1};
    shape[channels->summed_axis] = channels->extents[channels->summed_axis];
    return outside_sum(patch, x->scale, shape, channels->summed_axis);
}

static const graft_value *weight_scale(graft_patch *patch, const kit_dequantization *w, const struct channels *channels)
{
    const graft_value *scale = lpt_with_rank(patch, w->scale, graft_value_rank(w->data));
    int64_t shape[3];
    for (int axis = 0; axis < 3; axis++) {
        int own = channels->has_group_axis ? axis : axis / 2;
        shape[axis] = graft_dim_is(graft_value_dim(scale, own), 1) ? 1 : channels->extents[axis];
    }
    return outside_sum(patch, scale, shape, channels->summed_axis);
}

static graft_outcome move_scales(graft_match *match, graft_patch *patch)
{
    const graft_node *conv = graft_match_root(match);
    lpt_advise_of_speed(match);
    kit_dequantization factors[2];
    KIT_DECLINE_ON(match, lpt_read_factors(match, patch, factors));
    if (!lpt_holds_codes(factors[0].data))
        return graft_decline(match, "only weights are quantized");
    struct channels channels;
    if (!read_channels(conv, &channels))
        return graft_decline(match, "the numbers of channels are not known");
    const graft_value *sx = data_scale(patch, &factors[0], &channels),
                      *sw = weight_scale(patch, &factors[1], &channels);
    if (!sx)
        return graft_decline(match, "the scale of the data varies within a group");
    if (!sw)
        return graft_decline(match, "the scale of the weights varies within an output channel");

    channels.extents[channels.summed_axis] = 1;
    const graft_value *shape = graft_patch_ints(patch, (graft_ints){channels.extents, 3});
    const graft_value *each = graft_patch_binary(patch, "Expand", graft_patch_binary(patch, "Mul", sx, sw), shape);
    const graft_value *scale = kit_collapse_uniform(patch, kit_as_vector(patch, each));
    int rank = graft_value_rank(factors[1].data) - channels.has_group_axis;
    return lpt_replace_product(match, patch, factors, kit_per_channel(patch, scale, rank), scale);
}

GRAFT_PASS_PLUGIN("lpt-conv", .summary = "Moves dequantization from before a convolution to after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES,
                  .rules = GRAFT_RULES(GRAFT_RULE(LPT_CONV_OPS "(...)", move_scales)))
