/* An input takes its channels on the last axis in place of axis 1: new(x) = old(Transpose(x)), from [N,H,W,C] to
 * [N,C,H,W] for an image. It keeps its name and its place, and must have a known rank of at least 3. */
#include "chosen-input.h"

static kit_refusal check_transposable(const graft_value *input)
{
    if (graft_type_rank(graft_value_declared_type(input)) < 3)
        return "has no axis after its channels";
    if (graft_value_stored(input))
        return "has a default";
    return graft_value_is_output(input) ? "is also an output" : NULL;
}

static const graft_type *with_channels_last(const graft_model *model, const graft_type *type)
{
    int rank = graft_type_rank(type);
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank - 1; axis++)
        dims[axis] = graft_type_dims(type)[axis ? axis + 1 : 0];
    dims[rank - 1] = graft_type_dims(type)[1];
    return graft_type_tensor(model, graft_type_dtype(type), rank, dims);
}

static const graft_value *with_channels_first(graft_patch *patch, const graft_value *x)
{
    kit_permutation order = {graft_value_rank(x), {0, graft_value_rank(x) - 1}};
    for (int axis = 2; axis < order.rank; axis++)
        order.from[axis] = axis - 1;
    return kit_transpose(patch, x, &order);
}

static graft_outcome move_channels(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    const graft_value *old = chosen_input(match);
    if (!old)
        return GRAFT_FAILED;
    const graft_type *type = graft_value_declared_type(old);
    kit_refusal reason = check_transposable(old);
    if (reason)
        return graft_fail(match, "the input '%s', which is %s, %s", graft_value_name(old), graft_type_text(type),
                          reason);

    int count = graft_graph_input_count(graph);
    const graft_value *input = graft_patch_add_input(patch, with_channels_last(graft_graph_model(graph), type));
    if (!graft_patch_commit(patch))
        return GRAFT_DECLINED;
    if (graft_value_use_count(old)) {
        graft_patch_replace(patch, old, with_channels_first(patch, input));
        if (!graft_patch_insist(patch, "the input cannot be transposed"))
            return GRAFT_FAILED;
    }
    g_autofree const graft_value **inputs = g_new(const graft_value *, count);
    for (int i = 0; i < count; i++)
        inputs[i] = graft_graph_input(graph, i) == old ? input : graft_graph_input(graph, i);
    graft_patch_set_inputs(patch, inputs, count);
    graft_patch_rename(patch, old, "");
    graft_patch_rename(patch, input, graft_value_name(old));
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("channels-last", .summary = "Makes an input take its channels on the last axis, as NHWC for NCHW",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL, .flags = GRAFT_PASS_ONCE,
                  .options = GRAFT_OPTIONS(INPUT_OPTION), .rules = GRAFT_RULES(GRAFT_RULE(NULL, move_channels)),
                  .run_after = GRAFT_NAMES("input-scale", "reverse-channels"),
                  .run_before = GRAFT_NAMES("common-subexpressions"))
