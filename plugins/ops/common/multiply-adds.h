/* Counting multiply-adds, for `count_multiply_adds`. A product with padding or behind a mask counts like any other. */
#ifndef OPS_COMMON_MULTIPLY_ADDS_H
#define OPS_COMMON_MULTIPLY_ADDS_H

#include <graft/op.h>

/* The elements of output 0. */
graft_dim result_count(graft_call *call);
/* The product of the value's extents from this axis on. */
graft_dim extents_from(const graft_value *value, int first_axis);

/* A matrix product whose first factor is input 0, with its last two axes swapped or not. */
graft_dim count_product(graft_call *call, bool is_transposed);
/* Whole callbacks: for a first factor that is not transposed, and for one that `transA` may transpose. */
graft_dim count_matmul(graft_call *call);
graft_dim count_gemm(graft_call *call);
/* A recurrent layer. Input 0 starts with the steps and the batch, and `weights` is followed by the recurrent ones. */
graft_dim count_steps(graft_call *call, int weights);
/* Each query is multiplied with each key, and then weights each value. */
graft_dim count_attention(graft_dim queries, graft_dim keys, graft_dim key_size, graft_dim value_size);

#endif
