#include "export.h"

/* One length may be -1, for the rest. */
static graft_outcome export_split(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *x = graft_node_input(node, 0), *axis = graft_node_input(node, 1);
    if (graft_tensor_count(graft_value_known(axis)) != 1)
        return graft_decline(match, "its axis is not known");
    int64_t along = graft_tensor_int(graft_value_known(axis), 0);
    const graft_value *lengths = kit_cast(patch, graft_node_input(node, 2), GRAFT_INT64);
    const graft_value *extent = graft_patch_binary(patch, "Gather", graft_patch_unary(patch, "Shape", x),
                                                   graft_patch_ints(patch, KIT_INTS(along)));
    const graft_value *spare = graft_patch_binary(patch, "Sub", extent, graft_patch_unary(patch, "ReduceSum", lengths));
    const graft_value *rest = kit_with_number(patch, "Sub", spare, 1);
    graft_draft *split =
        KIT_DRAFT(patch, "Split", x, kit_where(patch, kit_with_number(patch, "Less", lengths, 0), rest, lengths));
    graft_draft_set_int(split, "axis", along);
    graft_draft_set_output_count(split, graft_node_output_count(node));
    for (int i = 0; i < graft_node_output_count(node); i++)
        graft_patch_replace(patch, graft_node_output(node, i), graft_draft_output(split, i));
    return GRAFT_REWRITTEN;
}

/* Whether the node's mapping lacks only the proof of extents that the file lists. */
static bool awaits_extents(const graft_node *node)
{
    const struct ir_layer *layer = graft_node_origin(node);
    if (!graft_node_fault(node) || !graft_node_is_original(node) ||
        !g_strv_contains(GRAFT_NAMES("Squeeze", "Split"), graft_node_op(node)))
        return false;
    const struct ir_port *input = layer->inputs;
    const graft_value *x = graft_node_input(node, 0);
    bool may_hold = input->assumed.axes && graft_value_rank(x) == input->source->rank;
    for (int axis = 0; may_hold && axis < input->source->rank; axis++)
        may_hold = !(input->assumed.axes >> axis & 1) ||
                   !graft_dim_differ(graft_value_dim(x, axis), graft_dim_of(input->source->dims[axis]));
    return may_hold;
}

/* An ONNX model is not reshaped later, and these two ops fail if the listed extent is wrong. So a copy, which inference
 * takes for the op that it is, cannot give a wrong result. */
static graft_outcome trust_listed_extents(graft_match *match, graft_patch *patch)
{
    for (const graft_node *node = graft_graph_first_node(graft_match_graph(match)); node;
         node = graft_node_next(node)) {
        if (!awaits_extents(node))
            continue;
        graft_draft *copy = graft_patch_copy(patch, node);
        for (int i = 0; i < graft_node_output_count(node); i++)
            graft_patch_replace(patch, graft_node_output(node, i), graft_draft_output(copy, i));
        graft_patch_commit(patch);
    }
    return GRAFT_REWRITTEN;
}

static const graft_pass export_pass = {
    .size = sizeof(graft_pass),
    .name = "openvino-layers",
    .summary = "Converts the layers with bodies or with any number of results to ONNX's ops",
    .promise = GRAFT_PROMISE_EXACT,
    .rules = GRAFT_RULES(GRAFT_RULE(NULL, trust_listed_extents),
                         GRAFT_RULE("openvino.VariadicSplit(_, _, _)[*]", export_split),
                         GRAFT_RULE("openvino.If(...)[*]", export_if), GRAFT_RULE("openvino.Loop(...)[*]", export_loop),
                         GRAFT_RULE("openvino.TensorIterator(...)[*]", export_iterator)),
};

static const graft_pass *const *provide(const graft_host *host G_GNUC_UNUSED, const graft_config *entry G_GNUC_UNUSED,
                                        graft_error **error G_GNUC_UNUSED)
{
    static const graft_pass *const passes[] = {&export_pass, NULL};
    return passes;
}

const graft_provider export_provider = {.size = sizeof(graft_provider), .key = "openvino-layers", .provide = provide};
