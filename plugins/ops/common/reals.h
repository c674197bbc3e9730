/* For kernels that compute on whole tensors of doubles. Read the inputs first and take the output last: a NULL output
 * then covers every reason to stop. */
#ifndef GRAFT_OPS_COMMON_REALS_H
#define GRAFT_OPS_COMMON_REALS_H

#include "plugins/ops/common/op.h"

/* The number of elements, or INT64_MAX if that overflows, so that asking for such memory fails. */
int64_t element_count(graft_ints shape);

/* All elements of an input. NULL if it is omitted or the call has failed. */
const double *real_input(graft_call *call, int input);

/* A copy of an input, broadcast to `shape`; zeros if it is omitted. A vector runs along `vector_axis`, which counts
 * from the end if negative, so -1 is NumPy's rule. Fails the call if the input does not fit. */
double *spread_input(graft_call *call, int input, graft_ints shape, int vector_axis);
/* The same into `spread`, which it returns unless the call has failed. */
double *spread_input_to(graft_call *call, int input, graft_ints shape, int vector_axis, double *spread);

/* An output of eight-byte elements, set to 0. NULL if it is omitted or empty, or the call has failed. */
void *zeroed_output(graft_call *call, int output, graft_dtype wide);
/* The same for an output of doubles. */
double *real_output(graft_call *call, int output);
/* Copies a finished result to an output, if the node has it. */
void store_output(graft_call *call, int output, const double *values);
/* Zeroed scratch memory for a tensor of eight-byte elements. */
void *scratch_tensor(graft_call *call, graft_ints shape);

/* An input less its zero point, which lies along `axis` if it is a vector. */
const double *centred_input(graft_call *call, int input, int zero_point, int axis);
/* Output 0 as integer sums, which wrap to its type. */
void store_integer_sums(graft_call *call, const double *sums);
/* Output 0 of a QLinear op: the sums, of this shape, rescaled by inputs 1, 4 and 6 and moved by input 7. */
void store_requantized(graft_call *call, const double *sums, graft_ints shape, int first_axis, int second_axis);

/* The nearest number of that float type. */
double rounded_to(graft_dtype dtype, double number);
/* Replaces `count` elements, `step` apart, with their softmax or its logarithm. */
void softmax_line(double *line, int64_t count, int64_t step, bool logarithm);
/* The weight of cubic convolution with coefficient `a` at a distance. */
double cubic_weight(double distance, double a);

#endif
