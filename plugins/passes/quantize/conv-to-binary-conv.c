/* A Conv of two-level data with weights of -1 and +1 becomes a BinaryConvolution, with one bit for each weight.
 *
 * BinaryConvolution reads a bit b as s = 2b - 1. So, with S the sum of each output channel's weights:
 *   data of 0 and 1     Conv = (BinaryConvolution + S) / 2, and a zero in the padding is s = -1
 *   data of -1 and 1    Conv = BinaryConvolution of the same data as 0 and 1, and the padding adds nothing
 * The convolution must be over two axes, in one group, in float. Only OpenVINO IR can hold the result.
 */
#include <graft/kit/pass.h>

#include <string.h>

/* These weights start in the lowest bit of each byte, where any other uint1 tensor starts in the highest. */
static const graft_value *pack(graft_match *match, graft_patch *patch, const graft_tensor *weights)
{
    int64_t count = graft_tensor_count(weights);
    int8_t *signs = graft_match_scratch(match, count, 1);
    uint8_t *bits = graft_match_scratch(match, count, 1);
    if (!signs || !bits || !graft_tensor_read(weights, 0, count, GRAFT_INT8, signs))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        bits[i ^ 7] = signs[i] > 0;
    return graft_patch_tensor(patch, GRAFT_UINT1, graft_tensor_shape(weights), GRAFT_UINT8, bits);
}

static void set_pair(graft_draft *draft, const char *name, graft_ints list, int first, int64_t fallback)
{
    int64_t pair[] = {fallback, fallback};
    for (int i = 0; i < 2 && first + i < list.count; i++)
        pair[i] = list.items[first + i];
    graft_draft_set_ints(draft, name, (graft_ints){pair, 2});
}

static void copy_window(graft_draft *draft, const graft_node *conv)
{
    const char *mode = graft_node_string(conv, "auto_pad");
    set_pair(draft, "strides", graft_node_ints(conv, "strides"), 0, 1);
    set_pair(draft, "dilations", graft_node_ints(conv, "dilations"), 0, 1);
    set_pair(draft, "pads_begin", graft_node_ints(conv, "pads"), 0, 0);
    set_pair(draft, "pads_end", graft_node_ints(conv, "pads"), 2, 0);
    if (strcmp(mode, "NOTSET") != 0)
        graft_draft_set_string(draft, "auto_pad", mode);
}

/* A copy, since other nodes may read the signs. */
static const graft_value *as_bits(graft_patch *patch, const graft_node *binarizer)
{
    const graft_value *low = graft_node_input(binarizer, 3);
    graft_draft *copy = graft_patch_copy(patch, binarizer);
    graft_draft_set_input(copy, 3, kit_with_number(patch, "Add", low, 1));
    return graft_draft_output(copy, 0);
}

static const graft_value *channel_sums(graft_patch *patch, const graft_value *weights)
{
    return kit_per_channel(patch, kit_as_vector(patch, kit_over_axes(patch, "ReduceSum", weights, KIT_INTS(1, 2, 3))),
                           4);
}

static graft_outcome use_bits(graft_match *match, graft_patch *patch)
{
    const graft_node *conv = graft_match_root(match), *binarizer = graft_match_node(match, "binarizer");
    const graft_value *weights = graft_match_value(match, "w"), *low = graft_match_value(match, "low");
    bool gives_bits = kit_all_equal_to(low, 0);
    if (graft_node_int(binarizer, "levels") != 2)
        return graft_decline(match, "the input has more than two levels");
    if (!kit_all_equal_to(graft_match_value(match, "high"), 1) || !(gives_bits || kit_all_equal_to(low, -1)))
        return graft_decline(match, "the input's levels are neither 0 and 1 nor -1 and 1");
    if (graft_value_rank(weights) != 4 || graft_node_int(conv, "group") != 1 ||
        graft_value_dtype(weights) != GRAFT_FLOAT32)
        return graft_decline(match, "it is not a float convolution over two axes in one group");
    if (graft_value_dim(weights, 1).size % 8 != 0)
        return graft_decline(match, "the input channels do not fill whole bytes, which OpenVINO's CPU device needs");
    if (!kit_all_equal_to(graft_patch_unary(patch, "Abs", weights), 1))
        return graft_decline(match, "not every weight is -1 or +1");
    const graft_value *packed = pack(match, patch, graft_value_constant(weights));
    if (!packed)
        return graft_decline(match, "the weights cannot be packed");

    const graft_value *bits = gives_bits ? graft_node_input(conv, 0) : as_bits(patch, binarizer);
    graft_draft *binary = KIT_DRAFT(patch, "BinaryConvolution", bits, packed);
    copy_window(binary, conv);
    graft_draft_set_float(binary, "pad_value", gives_bits ? -1 : 0);
    const graft_value *y = graft_draft_output(binary, 0);
    if (gives_bits)
        y = kit_with_number(patch, "Mul", graft_patch_binary(patch, "Add", y, channel_sums(patch, weights)), 0.5);
    const graft_value *bias = kit_per_channel(patch, graft_node_input(conv, 2), 4);
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, y, NULL, bias));
}

GRAFT_PASS_PLUGIN("conv-to-binary-conv", .summary = "Turns a Conv of two-level data and signs into a BinaryConvolution",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .rules = GRAFT_RULES(GRAFT_RULE(
                      "Conv(binarizer=FakeQuantize(_, _, _, low:const, high:const):shared, w:const, b:const?)",
                      use_bits)))
