/* What the bundled operator sets share: table rows, shapes, and the operands of kernels. */
#ifndef GRAFT_OPS_COMMON_OP_H
#define GRAFT_OPS_COMMON_OP_H

#include "plugins/ops/common/walk.h"

#include <graft/op.h>

/* Compiles a hot loop once for each kind of processor. */
#ifdef __x86_64__
#define PER_CPU __attribute__((target_clones("avx2", "default")))
#else
#define PER_CPU
#endif

#define KEEPS_TIES GRAFT_OP_KEEPS_TIES
#define APPROXIMATES (GRAFT_OP_KEEPS_TIES | GRAFT_OP_APPROXIMATES)

/* One row of a table of ops. The fields that follow are `infer`, `compute` and `data`, as far as the op has them. */
#define OP_ROW(type_, signature_, flags_, ...)                                                                         \
    &(const graft_op)                                                                                                  \
    {                                                                                                                  \
        .size = sizeof(graft_op), .flags = (flags_), .type = (type_), .signature = (signature_), .infer = __VA_ARGS__  \
    }

/* Defines the operator set `name` from rows. */
#define OP_TABLE(name, domain_, newest_, ...)                                                                          \
    const graft_opset name = {.size = sizeof(graft_opset),                                                             \
                              .newest = (newest_),                                                                     \
                              .domain = (domain_),                                                                     \
                              .ops = (const graft_op *const[]){__VA_ARGS__, NULL}}

/* Inference */

const graft_value *call_input(const graft_call *call, int input);

void set_shape_like(graft_call *call, int output, graft_dtype dtype, const graft_value *value);
/* Whole `infer` callbacks: output 0 has the shape of input 0, or the one that all inputs broadcast to. */
void infer_like_input(graft_call *call);
void infer_broadcast(graft_call *call);

/* The shape that all inputs broadcast to; false if the call has failed. */
bool broadcast_inputs(graft_call *call, int *rank, graft_dim *dims);
/* Widens `dims`, which has room for GRAFT_MAX_RANK, by NumPy's rule. Start with rank 0. An unknown rank on either side
 * gives an unknown one. Fails the call and returns false if two extents clash. */
bool broadcast_dims(graft_call *call, int *rank, graft_dim *dims, int other_rank, const graft_dim *other);

/* The axis counted from the front. Fails the call and returns -1 if it is outside [-rank, rank). */
int normalize_axis(graft_call *call, int64_t axis, int rank);
/* Fills `rank` marks. Fails the call and returns false if an axis is out of range or comes twice. */
bool mark_axes(graft_call *call, graft_ints axes, int rank, bool *marks);

/* Kernels */

/* For graft_call_charge: a step of a plain loop, and one that calls a function such as pow or a comparison. */
enum { STEP_WORK = 4, CALL_WORK = 32 };

/* NULL, or an empty shape, for an omitted input. */
const graft_tensor *input_tensor(const graft_call *call, int input);
graft_ints input_shape(const graft_call *call, int input);
/* The product of the extents of axes `from` up to, but not including, `to`. */
int64_t shape_product(graft_ints shape, int64_t from, int64_t to);
/* The type to compute in: double for floats, uint64 for itself, int64 for other integers and bool, else `dtype`. */
graft_dtype wide_dtype(graft_dtype dtype);

/* Charges for sorting `count` items, each of `width` elements. False if the call has failed. */
bool charge_for_sorting(graft_call *call, int64_t count, int64_t width);

/* Some runtimes add and multiply integers along an axis as doubles, and saturate. Up to this total, all agree. */
double agreed_total_limit(graft_dtype dtype);
/* For ops that compare or take a maximum, where runtimes treat NaN each in their own way. */
void dispute_nan(graft_call *call, int input);

/* `count` elements of an input from `first` on, in scratch memory. */
void *read_span(graft_call *call, int input, graft_dtype as, int64_t first, int64_t count);
/* How many elements graft_call_range asks for. */
int64_t range_count(const graft_call *call);
/* The elements of an input that line up with graft_call_range of output 0, one for each, after broadcasting. Reads
 * only the part of the input that the range needs. NULL if the input is omitted or the call has failed. */
const void *read_broadcast(graft_call *call, int input, graft_dtype as);
/* The same, with the input seen in shape `from` and the output in shape `to`; the element counts must be theirs. */
const void *read_broadcast_as(graft_call *call, int input, graft_dtype as, graft_ints from, graft_ints to);
/* The same for any walk over the output whose first operand is the input. */
const void *read_along(graft_call *call, int input, graft_dtype as, walk *w);

#endif
