#include "plugins/ops/common/product.h"
#include "plugins/ops/common/op.h"

#include <glib.h>
#include <string.h>

/* A tile of the result fits in registers, a panel of b in the first cache, and a block of a in the second. */
enum { LANES = 4, TILE_ROWS = 4, TILE_COLUMNS = 2 * LANES, BLOCK_DEPTH = 256, BLOCK_ROWS = 128 };

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));
typedef double strip[TILE_COLUMNS];

static matrix from(matrix whole, int64_t row, int64_t column)
{
    whole.data += row * whole.row_step + column * whole.column_step;
    return whole;
}

GRAFT_PER_CPU static void add_tile(int64_t depth, const double *const *rows, int64_t step, strip *panel, strip *tile)
{
    lanes left[TILE_ROWS], right[TILE_ROWS];
#pragma GCC unroll 4
    for (int i = 0; i < TILE_ROWS; i++) {
        left[i] = *(lanes *)tile[i];
        right[i] = *(lanes *)(tile[i] + LANES);
    }
    for (int64_t k = 0; k < depth; k++) {
#pragma GCC unroll 4
        for (int i = 0; i < TILE_ROWS; i++) {
            left[i] += rows[i][k * step] * *(lanes *)panel[k];
            right[i] += rows[i][k * step] * *(lanes *)(panel[k] + LANES);
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < TILE_ROWS; i++) {
        *(lanes *)tile[i] = left[i];
        *(lanes *)(tile[i] + LANES) = right[i];
    }
}

/* At most TILE_COLUMNS columns and BLOCK_DEPTH terms. Tiles at an edge repeat the last row and column. */
static void add_panel(product_size size, matrix a, matrix b, double *c, int64_t c_step)
{
    strip panel[BLOCK_DEPTH];
    for (int64_t k = 0; k < size.depth; k++)
        for (int j = 0; j < TILE_COLUMNS; j++)
            panel[k][j] = *from(b, k, MIN(j, size.columns - 1)).data;

    size_t width = size.columns * sizeof(double);
    for (int64_t first = 0; first < size.rows; first += TILE_ROWS) {
        int64_t height = MIN(TILE_ROWS, size.rows - first);
        const double *rows[TILE_ROWS];
        strip tile[TILE_ROWS] = {{0}};
        for (int i = 0; i < TILE_ROWS; i++)
            rows[i] = from(a, first + MIN(i, height - 1), 0).data;
        for (int i = 0; i < height; i++)
            memcpy(tile[i], c + (first + i) * c_step, width);
        add_tile(size.depth, rows, a.column_step, panel, tile);
        for (int i = 0; i < height; i++)
            memcpy(c + (first + i) * c_step, tile[i], width);
    }
}

/* Tiles are computed whole, four terms to a unit of work, and packing a panel costs as much as a few more rows. */
static double tiled_work(product_size size)
{
    enum { TERMS_PER_UNIT = 4, PACKING_ROWS = 8, TILE_SETUP_TERMS = 8 };
    return (double)(size.rows + TILE_ROWS + PACKING_ROWS) * (double)(size.columns + TILE_COLUMNS) *
           (double)(size.depth + TILE_SETUP_TERMS) / TERMS_PER_UNIT;
}

void add_product(graft_call *call, product_size size, matrix a, matrix b, double *c, int64_t c_step)
{
    if (size.rows == 0 || size.columns == 0 || !graft_call_charge(call, tiled_work(size)))
        return;
    for (int64_t k = 0; k < size.depth; k += BLOCK_DEPTH)
        for (int64_t i = 0; i < size.rows; i += BLOCK_ROWS)
            for (int64_t j = 0; j < size.columns; j += TILE_COLUMNS) {
                product_size part = {MIN(BLOCK_ROWS, size.rows - i), MIN(TILE_COLUMNS, size.columns - j),
                                     MIN(BLOCK_DEPTH, size.depth - k)};
                add_panel(part, from(a, i, k), from(b, k, j), c + i * c_step + j, c_step);
            }
}

void add_wide_product(graft_call *call, graft_dtype wide, product_size size, const void *a, bool a_transposed,
                      const void *b, bool b_transposed, void *c)
{
    matrix left = a_transposed ? (matrix){a, 1, size.rows} : (matrix){a, size.depth, 1};
    matrix right = b_transposed ? (matrix){b, 1, size.depth} : (matrix){b, size.columns, 1};
    if (wide == GRAFT_FLOAT64) {
        add_product(call, size, left, right, c, size.columns);
        return;
    }
    if (!graft_call_charge(call, (double)size.rows * (double)size.depth * (double)(size.columns + 1)))
        return;
    const uint64_t *x = a, *y = b;
    uint64_t *sum = c;
    for (int64_t i = 0; i < size.rows; i++)
        for (int64_t k = 0; k < size.depth; k++)
            for (int64_t j = 0; j < size.columns; j++)
                sum[i * size.columns + j] +=
                    x[i * left.row_step + k * left.column_step] * y[k * right.row_step + j * right.column_step];
}
