/* What each element type is. */
#include "core/base/scanner.h"

#include <float.h>
#include <glib.h>
#include <graft/dtype.h>

enum family { OTHER, INTEGER, FLOAT };

struct facts {
    const char *name;
    int bits;
    enum family family;
    size_t size;
    double lowest, highest, smallest_normal, epsilon;
};

static const struct facts onnx_types[] = {
    [GRAFT_FLOAT32] = {"float", 32, FLOAT, 4, -FLT_MAX, FLT_MAX, FLT_MIN, FLT_EPSILON},
    [GRAFT_UINT8] = {"uint8", 8, INTEGER, 1, 0, UINT8_MAX, 0, 0},
    [GRAFT_INT8] = {"int8", 8, INTEGER, 1, INT8_MIN, INT8_MAX, 0, 0},
    [GRAFT_UINT16] = {"uint16", 16, INTEGER, 2, 0, UINT16_MAX, 0, 0},
    [GRAFT_INT16] = {"int16", 16, INTEGER, 2, INT16_MIN, INT16_MAX, 0, 0},
    [GRAFT_INT32] = {"int32", 32, INTEGER, 4, INT32_MIN, INT32_MAX, 0, 0},
    [GRAFT_INT64] = {"int64", 64, INTEGER, 8, -0x1p63, 0x1p63, 0, 0},
    [GRAFT_STRING] = {"string", 0, OTHER, sizeof(graft_string), 0, 0, 0, 0},
    [GRAFT_BOOL] = {"bool", 8, OTHER, 1, 0, 1, 0, 0},
    [GRAFT_FLOAT16] = {"float16", 16, FLOAT, 2, -65504, 65504, 0x1p-14, 0x1p-10},
    [GRAFT_FLOAT64] = {"double", 64, FLOAT, 8, -DBL_MAX, DBL_MAX, DBL_MIN, DBL_EPSILON},
    [GRAFT_UINT32] = {"uint32", 32, INTEGER, 4, 0, UINT32_MAX, 0, 0},
    [GRAFT_UINT64] = {"uint64", 64, INTEGER, 8, 0, 0x1p64, 0, 0},
    [GRAFT_COMPLEX64] = {"complex64", 64, OTHER, 8, 0, 0, 0, 0},
    [GRAFT_COMPLEX128] = {"complex128", 128, OTHER, 16, 0, 0, 0, 0},
    [GRAFT_BFLOAT16] = {"bfloat16", 16, FLOAT, 2, -0x1.fep127, 0x1.fep127, 0x1p-126, 0x1p-7},
    [GRAFT_FLOAT8E4M3FN] = {"float8e4m3fn", 8, FLOAT, 1, -448, 448, 0x1p-6, 0x1p-3},
    [GRAFT_FLOAT8E4M3FNUZ] = {"float8e4m3fnuz", 8, FLOAT, 1, -240, 240, 0x1p-7, 0x1p-3},
    [GRAFT_FLOAT8E5M2] = {"float8e5m2", 8, FLOAT, 1, -57344, 57344, 0x1p-14, 0x1p-2},
    [GRAFT_FLOAT8E5M2FNUZ] = {"float8e5m2fnuz", 8, FLOAT, 1, -57344, 57344, 0x1p-15, 0x1p-2},
    [GRAFT_UINT4] = {"uint4", 4, INTEGER, 1, 0, 15, 0, 0},
    [GRAFT_INT4] = {"int4", 4, INTEGER, 1, -8, 7, 0, 0},
    [GRAFT_FLOAT4E2M1] = {"float4e2m1", 4, FLOAT, 1, -6, 6, 1, 0.5},
    [GRAFT_FLOAT8E8M0] = {"float8e8m0", 8, FLOAT, 1, 0x1p-127, 0x1p127, 0x1p-127, 1},
    [GRAFT_UINT2] = {"uint2", 2, INTEGER, 1, 0, 3, 0, 0},
    [GRAFT_INT2] = {"int2", 2, INTEGER, 1, -2, 1, 0, 0},
};

/* From GRAFT_UINT1 on. */
static const struct facts further_types[] = {
    {"uint1", 1, INTEGER, 1, 0, 1, 0, 0},
    {"nf4", 4, FLOAT, 1, -1, 1, 0.07958029955625534, 0.25},
    {"uint3", 3, INTEGER, 0, 0, 7, 0, 0},
    {"uint6", 6, INTEGER, 0, 0, 63, 0, 0},
};

enum { ONNX_END = G_N_ELEMENTS(onnx_types), FURTHER_END = GRAFT_UINT1 + G_N_ELEMENTS(further_types) };

static const struct facts *facts_of(graft_dtype dtype)
{
    if (dtype >= GRAFT_UINT1 && dtype < FURTHER_END)
        return &further_types[dtype - GRAFT_UINT1];
    return &onnx_types[dtype > 0 && dtype < ONNX_END ? dtype : GRAFT_UNTYPED];
}

const char *graft_dtype_name(graft_dtype dtype)
{
    return facts_of(dtype)->name;
}

graft_dtype graft_dtype_from_name(const char *name)
{
    for (graft_dtype dtype = 1; name && dtype < FURTHER_END; dtype = dtype + 1 == ONNX_END ? GRAFT_UINT1 : dtype + 1)
        if (same_name(facts_of(dtype)->name, name))
            return dtype;
    return GRAFT_UNTYPED;
}

int graft_dtype_bits(graft_dtype dtype)
{
    return facts_of(dtype)->bits;
}

size_t graft_dtype_size(graft_dtype dtype)
{
    return facts_of(dtype)->size;
}

bool graft_dtype_is_float(graft_dtype dtype)
{
    return facts_of(dtype)->family == FLOAT;
}

bool graft_dtype_is_integer(graft_dtype dtype)
{
    return facts_of(dtype)->family == INTEGER;
}

double graft_dtype_lowest(graft_dtype dtype)
{
    return facts_of(dtype)->lowest;
}

double graft_dtype_highest(graft_dtype dtype)
{
    return facts_of(dtype)->highest;
}

double graft_dtype_smallest_normal(graft_dtype dtype)
{
    return facts_of(dtype)->smallest_normal;
}

double graft_dtype_epsilon(graft_dtype dtype)
{
    return facts_of(dtype)->epsilon;
}
