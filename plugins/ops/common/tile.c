#include "plugins/ops/common/tile.h"

#define UNROLLED _Pragma("GCC unroll 8")
#define PLAIN(a, b, c) ((a) * (b) + (c))

// clang-format off
/* The sums of `height` rows by `width` vectors stay in registers. */
#define TILE_ADDER(name, lanes, height, width, multiply_add)                                                           \
    static void name(int64_t rows, int64_t columns, int64_t depth, tile_terms *a, tile_row *b, tile_row *c)            \
    {                                                                                                                  \
        typedef double vector __attribute__((vector_size((lanes) * sizeof(double)), aligned(8), may_alias));           \
        for (int64_t row = 0; row < rows; row += (height))                                                             \
            for (int64_t column = 0; column < columns; column += (int64_t)(width) * (lanes)) {                         \
                vector sums[height][width];                                                                            \
                UNROLLED for (int i = 0; i < (height); i++)                                                            \
                    UNROLLED for (int j = 0; j < (width); j++)                                                         \
                        sums[i][j] = ((vector *)&c[row + i][column])[j];                                               \
                for (int64_t k = 0; k < depth; k++)                                                                    \
                    UNROLLED for (int i = 0; i < (height); i++)                                                        \
                        UNROLLED for (int j = 0; j < (width); j++)                                                     \
                            sums[i][j] = multiply_add(a[row + i][k], ((vector *)&b[k][column])[j], sums[i][j]);        \
                UNROLLED for (int i = 0; i < (height); i++)                                                            \
                    UNROLLED for (int j = 0; j < (width); j++)                                                         \
                        ((vector *)&c[row + i][column])[j] = sums[i][j];                                               \
            }                                                                                                          \
    }

GRAFT_PER_CPU TILE_ADDER(add_plain, 4, 4, 2, PLAIN)

#ifdef __x86_64__
#include <immintrin.h>

#define FUSED_4(a, b, c) _mm256_fmadd_pd(_mm256_set1_pd(a), b, c)
#define FUSED_8(a, b, c) _mm512_fmadd_pd(_mm512_set1_pd(a), b, c)
__attribute__((target("avx2,fma"))) TILE_ADDER(add_avx2, 4, 4, 2, FUSED_4)
__attribute__((target("avx512f"))) TILE_ADDER(add_avx512_whole, 8, 8, 2, FUSED_8)
__attribute__((target("avx512f"))) TILE_ADDER(add_avx512_narrow, 8, 8, 1, FUSED_8)
__attribute__((target("avx512f"))) TILE_ADDER(add_avx512_flat, 8, 2, 2, FUSED_8)

static void add_avx512(int64_t rows, int64_t columns, int64_t depth, tile_terms *a, tile_row *b, tile_row *c)
{
    if (rows <= 2)
        add_avx512_flat(rows, columns, depth, a, b, c);
    else if (columns <= TILE_COLUMNS / 2)
        add_avx512_narrow(rows, columns, depth, a, b, c);
    else
        add_avx512_whole(rows, columns, depth, a, b, c);
}
#endif
// clang-format on

tile_adder *fastest_tile_adder(bool holds_floats)
{
#ifdef __x86_64__
    if (holds_floats && __builtin_cpu_supports("avx512f"))
        return add_avx512;
    if (holds_floats && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return add_avx2;
#endif
    (void)holds_floats;
    return add_plain;
}
