#include "plugins/ops/common/multiply-adds.h"

#include <graft/kit/infer.h>

graft_dim result_count(graft_call *call)
{
    return graft_value_count(graft_node_output(graft_call_node(call), 0));
}

graft_dim extents_from(const graft_value *value, int first_axis)
{
    graft_dim product = graft_value_dim(value, first_axis);
    for (int axis = first_axis + 1; axis < graft_value_rank(value); axis++)
        product = graft_dim_mul(product, graft_value_dim(value, axis));
    return product;
}

graft_dim count_product(graft_call *call, bool is_transposed)
{
    return graft_dim_mul(result_count(call), kit_input_dim(call, 0, is_transposed ? -2 : -1));
}

graft_dim count_matmul(graft_call *call)
{
    return count_product(call, false);
}

graft_dim count_gemm(graft_call *call)
{
    return count_product(call, graft_node_int(graft_call_node(call), "transA"));
}

graft_dim count_steps(graft_call *call, int weights)
{
    graft_dim steps = graft_dim_mul(kit_input_dim(call, 0, 0), kit_input_dim(call, 0, 1));
    return graft_dim_mul(steps, graft_dim_add(graft_value_count(kit_input(call, weights)),
                                              graft_value_count(kit_input(call, weights + 1))));
}

graft_dim count_attention(graft_dim queries, graft_dim keys, graft_dim key_size, graft_dim value_size)
{
    return graft_dim_mul(graft_dim_mul(queries, keys), graft_dim_add(key_size, value_size));
}
