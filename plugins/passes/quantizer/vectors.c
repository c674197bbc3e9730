#include "vectors.h"

#include <glib.h>

/* A tile of the result stays in twelve registers, a panel of b in the first cache, and a slab of a in the second.
 * A BLAS library would be no faster with AVX2, and its sums would differ from one processor to the next. */
enum { LANES = 8, TILE_ROWS = 6, TILE_COLUMNS = 2 * LANES, DEPTH = 256, SLAB_ROWS = 32 * TILE_ROWS };

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));

static inline __attribute__((always_inline)) void multiply_tile(float tile[TILE_ROWS][TILE_COLUMNS], const float *a,
                                                                const float *b, int64_t depth)
{
    vector left[TILE_ROWS] = {0}, right[TILE_ROWS] = {0};
    for (int64_t k = 0; k < depth; k++, a += TILE_ROWS, b += TILE_COLUMNS) {
#pragma GCC unroll 6
        for (int i = 0; i < TILE_ROWS; i++) {
            left[i] += a[i] * ((const vector *)b)[0];
            right[i] += a[i] * ((const vector *)b)[1];
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < TILE_ROWS; i++) {
        ((vector *)tile[i])[0] = left[i];
        ((vector *)tile[i])[1] = right[i];
    }
}

static inline __attribute__((always_inline)) void add_row(float *restrict to, const float *restrict from, int64_t count)
{
    if (count < TILE_COLUMNS) {
        for (int64_t j = 0; j < count; j++)
            to[j] += from[j];
        return;
    }
    ((vector *)to)[0] += ((const vector *)from)[0];
    ((vector *)to)[1] += ((const vector *)from)[1];
}

GRAFT_PER_CPU static void add_slab(float *c, int64_t c_stride, const float *slab, const float *b, int64_t b_stride,
                                   int64_t m, int64_t n, int64_t depth, bool is_upper)
{
    _Alignas(64) float panel[DEPTH * TILE_COLUMNS], tile[TILE_ROWS][TILE_COLUMNS];
    for (int64_t column = 0; column < n; column += TILE_COLUMNS) {
        int64_t width = MIN(n - column, TILE_COLUMNS), rows = is_upper ? MIN(m, column + width) : m;
        memset(panel, 0, sizeof panel);
        for (int64_t k = 0; k < depth; k++)
            add_row(panel + k * TILE_COLUMNS, b + k * b_stride + column, width);
        for (int64_t row = 0; row < rows; row += TILE_ROWS) {
            multiply_tile(tile, slab + row * depth, panel, depth);
            for (int64_t i = 0; i < MIN(m - row, TILE_ROWS); i++)
                add_row(c + (row + i) * c_stride + column, tile[i], width);
        }
    }
}

void add_product(float *c, int64_t c_stride, float factor, struct strided a, const float *b, int64_t b_stride,
                 int64_t m, int64_t n, int64_t depth, bool is_upper)
{
    g_autofree float *slab = g_new(float, (size_t)MIN(m + TILE_ROWS, SLAB_ROWS) * DEPTH);
    for (int64_t start = 0; start < depth; start += DEPTH)
        for (int64_t first = 0; first < m; first += SLAB_ROWS) {
            int64_t length = MIN(depth - start, DEPTH), rows = MIN(m - first, SLAB_ROWS), skipped = is_upper * first;
            const float *from = a.at + first * a.down + start * a.across;
            float *to = slab;
            for (int64_t row = 0; row < rows; row += TILE_ROWS)
                for (int64_t k = 0; k < length; k++)
                    for (int64_t i = row; i < row + TILE_ROWS; i++)
                        *to++ = i < rows ? factor * from[i * a.down + k * a.across] : 0;
            add_slab(c + first * c_stride + skipped, c_stride, slab, b + start * b_stride + skipped, b_stride, rows,
                     n - skipped, length, is_upper);
        }
}

GRAFT_PER_CPU void widen_by_columns(struct span *spans, const float *matrix, int64_t rows, int64_t columns,
                                    int64_t stride)
{
    /* The two ends are kept apart, so that a vector holds one kind. */
    enum { WIDTH = 512 };
    uint32_t lows[WIDTH];
    int32_t highs[WIDTH];
    for (int64_t first = 0; first < columns; first += WIDTH) {
        int64_t width = MIN(columns - first, WIDTH);
        for (int64_t j = 0; j < width; j++) {
            lows[j] = spans[first + j].low;
            highs[j] = spans[first + j].high;
        }
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < width; j++) {
                struct span span = widened((struct span){lows[j], highs[j]}, matrix[i * stride + first + j]);
                lows[j] = span.low;
                highs[j] = span.high;
            }
        for (int64_t j = 0; j < width; j++)
            spans[first + j] = (struct span){lows[j], highs[j]};
    }
}

void transpose(float *to, const float *from, int64_t rows, int64_t columns)
{
    for (int64_t first = 0; first < rows; first += LANES)
        for (int64_t j = 0; j < columns; j++)
            for (int64_t i = first; i < MIN(rows, first + LANES); i++)
                to[j * rows + i] = from[i * columns + j];
}
