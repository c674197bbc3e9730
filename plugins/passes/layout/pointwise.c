/* A MatMul of channels-last images with a constant matrix is a 1x1 Conv of the same images with channels first. */
#include "region.h"

#include <string.h>

bool becomes_convolution(const struct member *member)
{
    static const int64_t channels_first[] = {0, 3, 1, 2};
    const graft_value *x = graft_node_input(member->node, 0), *weights = graft_node_input(member->node, 1);
    if (member->order.rank != 4 || memcmp(member->order.from, channels_first, sizeof channels_first) != 0 ||
        !graft_node_is(member->node, "MatMul") || graft_value_rank(weights) != 2)
        return false;
    /* Runtimes convolve no empty image, and only these types. */
    bool has_pixels = graft_dim_at_most(graft_dim_of(1), graft_value_dim(x, 1)) &&
                      graft_dim_at_most(graft_dim_of(1), graft_value_dim(x, 2));
    bool has_type = graft_value_dtype(x) == GRAFT_FLOAT32 || graft_value_dtype(x) == GRAFT_FLOAT16;
    return has_pixels && has_type && graft_tensor_count(graft_value_constant(weights)) > 0 &&
           graft_value_use_count(weights) == 1;
}

graft_draft *draft_convolution(graft_patch *patch, const graft_node *matmul)
{
    const graft_value *weights = graft_node_input(matmul, 1);
    const graft_value *rows = kit_transpose(patch, weights, &(kit_permutation){2, {1, 0}});
    const graft_value *filters =
        kit_reshape(patch, rows, KIT_INTS(graft_value_dim(weights, 1).size, graft_value_dim(weights, 0).size, 1, 1));
    graft_draft *draft = KIT_DRAFT(patch, "Conv", NULL, filters);
    graft_draft_set_ints(draft, "kernel_shape", KIT_INTS(1, 1));
    return draft;
}
