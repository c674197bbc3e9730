/* GroupConvolution(x, w[G, O, I, ...]) = Conv<group=G>(x, w[G * O, I, ...]) for constant weights.
 * G is the number of groups, each of which has O output and I input channels.
 *
 * The IR reader does this for weights that the file stores. This is for those that folding makes, so that the passes
 * for Conv see them too.
 */
#include <graft/kit/pass.h>

#include <glib.h>

static void copy_list(graft_draft *draft, const graft_node *node, const char *name)
{
    if (graft_node_ints(node, name).count)
        graft_draft_set_ints(draft, name, graft_node_ints(node, name));
}

static void copy_padding(graft_draft *draft, const graft_node *node, int64_t rank)
{
    g_autofree char *mode = g_ascii_strup(graft_node_string(node, "auto_pad"), -1);
    if (strcmp(mode, "EXPLICIT") != 0 && strcmp(mode, "NOTSET") != 0) {
        graft_draft_set_string(draft, "auto_pad", mode);
        return;
    }
    graft_ints before = graft_node_ints(node, "pads_begin"), after = graft_node_ints(node, "pads_end");
    int64_t pads[2 * GRAFT_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        pads[i] = i < before.count ? before.items[i] : 0;
        pads[rank + i] = i < after.count ? after.items[i] : 0;
    }
    graft_draft_set_ints(draft, "pads", (graft_ints){pads, 2 * rank});
}

static graft_outcome merge_groups(graft_match *match, graft_patch *patch)
{
    const graft_node *grouped = graft_match_root(match);
    graft_ints shape = graft_tensor_shape(graft_match_tensor(match, "w"));
    if (graft_value_rank(graft_match_value(match, "x")) < 0)
        return graft_decline(match, "the rank of the data is not known");
    int64_t merged[GRAFT_MAX_RANK] = {shape.items[0] * shape.items[1]};
    for (int axis = 2; axis < shape.count; axis++)
        merged[axis - 1] = shape.items[axis];
    const graft_value *weights =
        kit_reshape(patch, graft_match_value(match, "w"), (graft_ints){merged, shape.count - 1});

    graft_draft *conv = KIT_DRAFT(patch, "Conv", graft_match_value(match, "x"), weights);
    graft_draft_set_int(conv, "group", shape.items[0]);
    copy_list(conv, grouped, "strides");
    copy_list(conv, grouped, "dilations");
    copy_padding(conv, grouped, shape.count - 3);
    return graft_patch_replace_root(patch, graft_draft_output(conv, 0));
}

GRAFT_PASS_PLUGIN("group-convolution",
                  .summary = "Shows OpenVINO's GroupConvolution as a Conv once its weights are constant",
                  .promise = GRAFT_PROMISE_EXACT,
                  .rules = GRAFT_RULES(GRAFT_RULE("GroupConvolution(x, w:const)", merge_groups)))
