/* Gemm(Transpose(a), b) = Gemm<transA>(a, b), and likewise for b, and for a MatMul of two matrices.
 * Needs floats that are not quantized, and a Transpose that does swap the axes.
 *
 * Gemm(Flatten(Transpose(x)), w) = Gemm(Flatten(x), w'), where w' has its rows in the order of x, as before the dense
 * layer of a channels-last network. Needs constant weights of its own, and static axes but for the first, which stays.
 */
#include "steps.h"

static graft_outcome absorb(graft_match *match, graft_patch *patch, int index, const char *flag)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    bool is_gemm = graft_node_is(node, "Gemm");
    if (graft_value_rank(a) != 2 || graft_value_rank(b) != 2 || !graft_dtype_is_float(graft_value_dtype(a)))
        return graft_decline(match, "the operands are not known to be float matrices");
    graft_ints perm = graft_node_ints(graft_match_node(match, "transpose"), "perm");
    if (perm.count && perm.items[0] != 1)
        return graft_decline(match, "the Transpose swaps nothing");
    if (is_dequantized(a) || is_dequantized(b))
        return graft_decline(match, "runtimes know it as a quantized product");

    graft_draft *gemm = is_gemm ? graft_patch_copy(patch, node) : KIT_DRAFT(patch, "Gemm", a, b);
    graft_draft_set_input(gemm, index, graft_match_value(match, "x"));
    graft_draft_set_int(gemm, flag, !(is_gemm && graft_node_int(node, flag)));
    return graft_patch_replace_root(patch, graft_draft_output(gemm, 0));
}

static graft_outcome absorb_left(graft_match *match, graft_patch *patch)
{
    return absorb(match, patch, 0, "transA");
}

static graft_outcome absorb_right(graft_match *match, graft_patch *patch)
{
    return absorb(match, patch, 1, "transB");
}

/* The weights for rows that are flattened from the Transpose's input. `depth_axis` is the one that meets those. */
static const graft_value *reorder_weights(graft_patch *patch, const graft_value *weights, int depth_axis,
                                          const graft_value *transposed, const kit_permutation *order)
{
    int64_t extents[GRAFT_MAX_RANK];
    kit_permutation inverse = {.rank = order->rank};
    int columns = depth_axis ? 0 : order->rank - 1, shift = depth_axis - 1;
    extents[columns] = graft_value_dim(weights, !depth_axis).size;
    inverse.from[columns] = columns;
    for (int axis = 1; axis < order->rank; axis++) {
        extents[axis + shift] = graft_value_dim(transposed, axis).size;
        inverse.from[order->from[axis] + shift] = axis + shift;
    }
    const graft_value *blocks = kit_reshape(patch, weights, (graft_ints){extents, order->rank});
    return kit_reshape(patch, kit_transpose(patch, blocks, &inverse),
                       graft_tensor_shape(graft_value_constant(weights)));
}

static graft_outcome absorb_flattened(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match), *transpose = graft_match_node(match, "transpose");
    const graft_value *rows = graft_node_input(node, 0), *weights = graft_node_input(node, 1);
    const graft_value *transposed = graft_node_output(transpose, 0);
    bool is_gemm = graft_node_is(node, "Gemm");
    kit_permutation order;
    if (!kit_read_permutation(transpose, &order) || order.rank < 3 || order.from[0] != 0)
        return graft_decline(match, "the Transpose moves the first axis");
    if (graft_value_rank(rows) != 2 || graft_value_rank(weights) != 2 || (is_gemm && graft_node_int(node, "transA")))
        return graft_decline(match, "it is no product of rows and a matrix");
    int depth_axis = is_gemm && graft_node_int(node, "transB");
    graft_dim depth = graft_dim_of(1);
    for (int axis = 1; axis < order.rank; axis++)
        depth = graft_dim_mul(depth, graft_value_dim(transposed, axis));
    if (!graft_tensor_count(graft_value_constant(weights)) ||
        !graft_dim_equal(depth, graft_value_dim(weights, depth_axis)))
        return graft_decline(match, "a row is not all axes but the first");
    if (graft_value_use_count(weights) > 1)
        return graft_decline(match, "the weights are shared, and a copy would enlarge the file");
    KIT_DECLINE_ON(match, kit_check_no_discrete_reader(match, graft_node_output(node, 0)));

    graft_draft *product = graft_patch_copy(patch, node);
    graft_draft_set_input(product, 0, graft_patch_unary(patch, "Flatten", graft_node_input(transpose, 0)));
    graft_draft_set_input(product, 1, reorder_weights(patch, weights, depth_axis, transposed, &order));
    return graft_patch_replace_root(patch, graft_draft_output(product, 0));
}

GRAFT_PASS_PLUGIN(
    "transpose-gemm-fuse", .summary = "Moves a Transpose into the product of matrices after it",
    .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
    .run_after = GRAFT_NAMES("constant-folding"),
    .rules = GRAFT_RULES(GRAFT_RULE("Gemm|MatMul(transpose=Transpose(x):shared, _, _?)", absorb_left),
                         GRAFT_RULE("Gemm|MatMul(_, transpose=Transpose(x):shared, _?)", absorb_right),
                         GRAFT_RULE("Gemm|MatMul(Reshape|Flatten(transpose=Transpose(_), ...), _:const, _?)",
                                    absorb_flattened)))
