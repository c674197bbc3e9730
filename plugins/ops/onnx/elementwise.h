/* What the elementwise families share: exact integers, and rules for symbolic contents. */
#ifndef GRAFT_OPS_ONNX_ELEMENTWISE_H
#define GRAFT_OPS_ONNX_ELEMENTWISE_H

#include "plugins/ops/onnx/onnx.h"

/* Flags of graft/op.h for elementwise ops, short enough for a table. */
#define MAPS (GRAFT_OP_ELEMENTWISE | GRAFT_OP_BY_RANGE)
#define ALWAYS_MAPS (MAPS | GRAFT_OP_NEVER_FAILS)
#define COMMUTES (ALWAYS_MAPS | GRAFT_OP_COMMUTATIVE)
#define COMPARES (ALWAYS_MAPS | GRAFT_OP_THRESHOLD)
#define MAPS_FLOATS (MAPS | GRAFT_OP_NEVER_FAILS_ON_FLOATS)

/* Holds any int64 or uint64, so that one function serves both. Storing one in 64 bits wraps. */
typedef __int128 integer;

/* An element that was read as `wide`, which is int64 or uint64. */
static inline integer integer_at(const void *elements, graft_dtype wide, int64_t index)
{
    int64_t bits = ((const int64_t *)elements)[index];
    return wide == GRAFT_UINT64 ? (integer)(uint64_t)bits : bits;
}

/* One element of the result from the same element of each input; that of an omitted input is unknown. */
typedef graft_dim item_rule(graft_call *call, const graft_dim *items, int count);

/* As kit_infer_broadcast, for a result of type `dtype`, whose symbolic contents follow `rule` unless that is NULL. */
void infer_with_items(graft_call *call, graft_dtype dtype, item_rule *rule);
/* The item as `dtype` holds it, or unknown. In int32 a size n is n - 2^32 * ((n + 2^31) / 2^32). */
graft_dim item_within(graft_dim item, graft_dtype dtype);
/* That n again, for an operand that gives a shape. TensorFlow's exports compute all shapes in int32, and cannot work on
 * axes that overflow it. */
graft_dim without_wrap_around(graft_dim item);
/* Whether graft_value_item gives the true values of this type. */
bool has_items(graft_dtype dtype);

/* Reads an attribute that names an element type: GRAFT_UNTYPED if it is absent or not known. */
graft_dtype dtype_attribute(graft_call *call, const char *name);

/* Whether the type is a float of 8 bits. */
static inline bool is_float8(graft_dtype dtype)
{
    return graft_dtype_is_float(dtype) && graft_dtype_bits(dtype) == 8;
}

/* `x` within the bounds. NaN stays, and crossed bounds give `high`. */
static inline double clamp(double x, double low, double high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* Whether the item is proven not to be negative. */
static inline bool is_natural(graft_dim item)
{
    return graft_dim_at_most(graft_dim_of(0), item);
}

#endif
