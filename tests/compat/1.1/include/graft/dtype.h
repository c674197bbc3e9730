/* Element types, and how elements lie in memory.
 *
 * In a buffer that graft reads or fills, each element takes graft_dtype_size bytes. An element narrower than a byte
 * takes a whole one and fills its low bits; a string is a graft_string. Only files hold packed elements.
 */
#ifndef GRAFT_DTYPE_H
#define GRAFT_DTYPE_H

#include <graft/base.h>

/* Below 1024 the numbers are ONNX's. A number that is not listed passes through, but its elements cannot be read. */
typedef int32_t graft_dtype;
enum {
    GRAFT_UNTYPED = 0,
    GRAFT_FLOAT32 = 1,
    GRAFT_UINT8 = 2,
    GRAFT_INT8 = 3,
    GRAFT_UINT16 = 4,
    GRAFT_INT16 = 5,
    GRAFT_INT32 = 6,
    GRAFT_INT64 = 7,
    GRAFT_STRING = 8,
    GRAFT_BOOL = 9,
    GRAFT_FLOAT16 = 10,
    GRAFT_FLOAT64 = 11,
    GRAFT_UINT32 = 12,
    GRAFT_UINT64 = 13,
    GRAFT_COMPLEX64 = 14,
    GRAFT_COMPLEX128 = 15,
    GRAFT_BFLOAT16 = 16,
    GRAFT_FLOAT8E4M3FN = 17,
    GRAFT_FLOAT8E4M3FNUZ = 18,
    GRAFT_FLOAT8E5M2 = 19,
    GRAFT_FLOAT8E5M2FNUZ = 20,
    GRAFT_UINT4 = 21,
    GRAFT_INT4 = 22,
    GRAFT_FLOAT4E2M1 = 23,
    GRAFT_FLOAT8E8M0 = 24,
    GRAFT_UINT2 = 25,
    GRAFT_INT2 = 26,
    GRAFT_UINT1 = 1024, /* packed with the first element in the highest bit; all others start at the lowest */
    GRAFT_NF4 = 1025,
    GRAFT_UINT3 = 1026, /* carried, but not readable */
    GRAFT_UINT6 = 1027, /* carried, but not readable */
};

/* Names are those of ONNX's text syntax: "float", "double", "int64". NULL or GRAFT_UNTYPED if there is none. */
GRAFT_API const char *graft_dtype_name(graft_dtype dtype);
GRAFT_API graft_dtype graft_dtype_from_name(const char *name);

/* Bits per element in a file (0 for strings), and bytes per element in a buffer (0 if not readable). */
GRAFT_API int graft_dtype_bits(graft_dtype dtype);
GRAFT_API size_t graft_dtype_size(graft_dtype dtype);

/* Bool, string and complex types are neither float nor integer. */
GRAFT_API bool graft_dtype_is_float(graft_dtype dtype);
GRAFT_API bool graft_dtype_is_integer(graft_dtype dtype);

/* The finite range, and for floats the smallest positive normal number and the gap above 1 (0 for the others). */
GRAFT_API double graft_dtype_lowest(graft_dtype dtype);
GRAFT_API double graft_dtype_highest(graft_dtype dtype);
GRAFT_API double graft_dtype_smallest_normal(graft_dtype dtype);
GRAFT_API double graft_dtype_epsilon(graft_dtype dtype);

/* Converts between float, integer and bool types, or copies within any one type; false for other pairs.
 * Floats round once, to nearest even; past the range they become infinite, else NaN, else the largest value, as the
 * type allows. Floats to integers truncate and saturate, with NaN as 0. Integers to integers wrap. */
GRAFT_API bool graft_dtype_convert(graft_dtype from, const void *source, graft_dtype to, void *target, int64_t count);

#endif
