/* The result is cut into blocks, which are jobs for threads. Each copies its operands into the order in which its tiles
 * read them, as doubles, so the tiles know nothing of strides, types, windows or edges. */
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/op.h"
#include "plugins/ops/common/tile.h"

#include <glib.h>
#include <graft/parallel.h>
#include <string.h>

/* A block's sums and its part of b fit in the second cache. */
enum { BLOCK_ROWS = 256, BLOCK_COLUMNS = 160, CACHE_LINE = 64 };
/* Less work than this is done before a thread has started. */
enum { THREAD_WORK = 1 << 20 };

typedef struct plan {
    const products *products;
    tile_adder *add_tile;
    int64_t row_blocks, column_blocks; /* in each product */
} plan;

/* Where each of a tile's columns lies. */
typedef struct panel {
    int64_t width;
    int64_t b[TILE_COLUMNS], c[TILE_COLUMNS];
} panel;

typedef struct block {
    matrix a, b;
    double *c;
    int64_t rows, panel_count;
    panel panels[BLOCK_COLUMNS / TILE_COLUMNS];
} block;

factors input_factors(graft_call *call, int input)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, input));
    bool are_floats = graft_dtype_is_float(dtype) && dtype != GRAFT_FLOAT64;
    return (factors){graft_call_input(call, input, are_floats ? GRAFT_FLOAT32 : kit_wide_dtype(dtype)), are_floats};
}

static int64_t parts_of(int64_t whole, int64_t part)
{
    return (whole + part - 1) / part;
}

#define INLINE static inline __attribute__((always_inline))

INLINE double factor_at(const void *data, bool are_floats, int64_t index)
{
    return are_floats ? ((const float *)data)[index] : ((const double *)data)[index];
}

/* Takes `width` columns, which are at `at` in each of the rows. */
INLINE void gather_as(const void *restrict from, bool are_floats, const int64_t *restrict rows, int64_t depth,
                      const int64_t *restrict at, int width, double *restrict to)
{
    for (int64_t k = 0; k < depth; k++, to += TILE_COLUMNS)
#pragma GCC unroll 4
        for (int j = 0; j < width; j++)
            to[j] = factor_at(from, are_floats, rows[k] + at[j]);
}

INLINE void copy_run_as(const void *restrict from, bool are_floats, const int64_t *restrict rows, int64_t depth,
                        int64_t at, int width, double *restrict to)
{
    for (int64_t k = 0; k < depth; k++, to += TILE_COLUMNS)
        for (int j = 0; j < width; j++)
            to[j] = factor_at(from, are_floats, rows[k] + at + j);
}

INLINE bool is_run(const int64_t *at, int width)
{
    bool follows = true;
    for (int j = 1; j < width; j++)
        follows &= at[j] == at[0] + j;
    return follows;
}

/* Neighbours are copied as vectors: all columns at once, or else each few. */
INLINE void copy_panel_as(const void *from, bool are_floats, const int64_t *rows, int64_t depth, const int64_t *at,
                          double *to)
{
    enum { FEW = 4 };
    if (is_run(at, TILE_COLUMNS)) {
        copy_run_as(from, are_floats, rows, depth, *at, TILE_COLUMNS, to);
        return;
    }
    for (int j = 0; j < TILE_COLUMNS; j += FEW) {
        if (is_run(at + j, FEW))
            copy_run_as(from, are_floats, rows, depth, at[j], FEW, to + j);
        else
            gather_as(from, are_floats, rows, depth, at + j, FEW, to + j);
    }
}

GRAFT_PER_CPU static void copy_panels(const products *p, const block *block, int64_t first, int64_t depth, tile_row *to)
{
    int64_t rows[TILE_DEPTH];
    for (int64_t k = 0; k < depth; k++)
        rows[k] = p->unfolding ? p->unfolding->b_rows[first + k] : (first + k) * block->b.row_step;
    for (int64_t j = 0; j < block->panel_count; j++, to += depth) {
        if (block->b.elements.are_floats)
            copy_panel_as(block->b.elements.data, true, rows, depth, block->panels[j].b, (double *)to);
        else
            copy_panel_as(block->b.elements.data, false, rows, depth, block->panels[j].b, (double *)to);
    }
}

INLINE void copy_terms_as(const void *restrict from, bool are_floats, int64_t step, int64_t depth, double *restrict to)
{
    if (step == 1)
        for (int64_t k = 0; k < depth; k++)
            to[k] = factor_at(from, are_floats, k);
    else
        for (int64_t k = 0; k < depth; k++)
            to[k] = factor_at(from, are_floats, k * step);
}

/* Rows past the last are zeros. */
GRAFT_PER_CPU static void copy_rows(matrix a, int64_t start, int64_t rows, int64_t depth, tile_terms *to)
{
    for (int64_t i = 0; i < rows; i++) {
        const void *from = factors_from(a.elements, start + i * a.row_step).data;
        if (a.elements.are_floats)
            copy_terms_as(from, true, a.column_step, depth, to[i]);
        else
            copy_terms_as(from, false, a.column_step, depth, to[i]);
    }
    for (int64_t i = rows; i < TILE_ROWS; i++)
        memset(to[i], 0, depth * sizeof(double));
}

/* Weights come from far, in pieces too short for the processor to foresee. */
INLINE void fetch_row(matrix a, int64_t start, int64_t depth)
{
    const char *from = factors_from(a.elements, start).data, *end = factors_from(a.elements, start + depth).data;
    for (; a.column_step == 1 && from < end; from += CACHE_LINE)
        __builtin_prefetch(from);
}

/* Columns past the last repeat it. */
static void place_panel(const products *p, int64_t first, panel *panel)
{
    const unfolding *u = p->unfolding;
    panel->width = MIN(p->size.columns - first, TILE_COLUMNS);
    for (int j = 0; j < TILE_COLUMNS; j++) {
        int64_t column = first + MIN(j, panel->width - 1);
        panel->b[j] = u ? u->b_columns[column] : column * p->b.column_step;
        panel->c[j] = u ? u->c_columns[column] : column;
    }
}

/* The blocks of a product share its tiles evenly. */
static void place_block(const plan *plan, int64_t index, block *block)
{
    const products *p = plan->products;
    int64_t across = index % plan->column_blocks, down = index / plan->column_blocks % plan->row_blocks;
    int64_t product = index / plan->column_blocks / plan->row_blocks;
    int64_t strips = parts_of(p->size.rows, TILE_ROWS), panels = parts_of(p->size.columns, TILE_COLUMNS);
    int64_t first_row = strips * down / plan->row_blocks * TILE_ROWS;
    int64_t first_panel = panels * across / plan->column_blocks;
    block->rows = MIN(strips * (down + 1) / plan->row_blocks * TILE_ROWS, p->size.rows) - first_row;
    block->panel_count = panels * (across + 1) / plan->column_blocks - first_panel;
    block->a = p->a;
    block->b = p->b;
    block->a.elements = factors_from(p->a.elements, product * p->steps.a + first_row * p->a.row_step);
    block->b.elements = factors_from(p->b.elements, product * p->steps.b);
    block->c = p->c + product * p->steps.c + first_row * p->c_step;
    for (int64_t i = 0; i < block->panel_count; i++)
        place_panel(p, (first_panel + i) * TILE_COLUMNS, &block->panels[i]);
}

/* Between c and a tile. What the tile has beyond c stays as it is. */
GRAFT_PER_CPU static void move_sums(double *restrict c, int64_t c_step, int64_t rows, const panel *panel,
                                    tile_row *restrict tile, bool stores)
{
    bool is_whole = panel->width == TILE_COLUMNS && panel->c[TILE_COLUMNS - 1] == panel->c[0] + TILE_COLUMNS - 1;
    for (int64_t i = 0; i < rows; i++, c += c_step) {
        if (is_whole && stores)
            for (int j = 0; j < TILE_COLUMNS; j++)
                c[panel->c[0] + j] = tile[i][j];
        else if (is_whole)
            for (int j = 0; j < TILE_COLUMNS; j++)
                tile[i][j] = c[panel->c[0] + j];
        else if (stores)
            for (int j = 0; j < panel->width; j++)
                c[panel->c[j]] = tile[i][j];
        else
            for (int j = 0; j < panel->width; j++)
                tile[i][j] = c[panel->c[j]];
    }
}

static void add_block(void *data, int64_t index)
{
    const plan *plan = data;
    const products *p = plan->products;
    block block;
    place_block(plan, index, &block);
    /* Sums that take several steps along the depth each keep a tile of their own. */
    bool is_deep = p->size.depth > TILE_DEPTH;
    int64_t b_rows = MIN(p->size.depth, TILE_DEPTH) * block.panel_count;
    int64_t sum_rows = (is_deep ? parts_of(block.rows, TILE_ROWS) * block.panel_count : 1) * TILE_ROWS;
    g_autofree char *memory = g_malloc((b_rows + sum_rows) * sizeof(tile_row) + CACHE_LINE);
    tile_row *b = (tile_row *)(memory + -(uintptr_t)memory % CACHE_LINE);
    tile_row *sums = memset(b + b_rows, 0, sum_rows * sizeof(tile_row));
    _Alignas(CACHE_LINE) tile_terms a[TILE_ROWS];
    for (int64_t k = 0; k < p->size.depth; k += TILE_DEPTH) {
        int64_t depth = MIN(p->size.depth - k, TILE_DEPTH);
        copy_panels(p, &block, k, depth, b);
        for (int64_t row = 0; row < block.rows; row += TILE_ROWS) {
            int64_t rows = MIN(block.rows - row, TILE_ROWS);
            copy_rows(block.a, row * block.a.row_step + k * block.a.column_step, rows, depth, a);
            for (int64_t j = 0; j < block.panel_count; j++) {
                tile_row *tile = is_deep ? sums + row * block.panel_count + j * TILE_ROWS : sums;
                for (int64_t i = row + TILE_ROWS + j; i < MIN(row + 2 * TILE_ROWS, block.rows); i += block.panel_count)
                    fetch_row(block.a, i * block.a.row_step + k * block.a.column_step, depth);
                if (k == 0)
                    move_sums(block.c + row * p->c_step, p->c_step, rows, &block.panels[j], tile, false);
                plan->add_tile(rows, block.panels[j].width, depth, a, b + j * depth, tile);
                if (k + depth == p->size.depth)
                    move_sums(block.c + row * p->c_step, p->c_step, rows, &block.panels[j], tile, true);
            }
        }
    }
}

/* A few blocks are cut further, until all threads get as many. */
static void share_out(plan *plan, int threads)
{
    const products *p = plan->products;
    int64_t strips = parts_of(p->size.rows, TILE_ROWS), panels = parts_of(p->size.columns, TILE_COLUMNS);
    for (;;) {
        int64_t blocks = p->count * plan->row_blocks * plan->column_blocks;
        if (blocks % threads == 0 || blocks > 4 * (int64_t)threads)
            return;
        if (strips / plan->row_blocks > 2 * panels / plan->column_blocks)
            plan->row_blocks++;
        else if (plan->column_blocks < panels)
            plan->column_blocks++;
        else
            return;
    }
}

/* Four terms are a unit of work. Edges, and copying the operands, cost as much as a few more rows, columns and terms.
 */
static double work_of(product_size size)
{
    enum { TERMS_PER_UNIT = 4, MORE_ROWS = 12, MORE_COLUMNS = 8, MORE_TERMS = 8 };
    return (double)(size.rows + MORE_ROWS) * (double)(size.columns + MORE_COLUMNS) * (double)(size.depth + MORE_TERMS) /
           TERMS_PER_UNIT;
}

void add_products(graft_call *call, const products *p)
{
    double work = (double)p->count * work_of(p->size);
    if (p->size.rows == 0 || p->size.columns == 0 || !graft_call_charge(call, work) || p->size.depth == 0)
        return;
    plan plan = {.products = p,
                 .add_tile = fastest_tile_adder(p->a.elements.are_floats && p->b.elements.are_floats),
                 .row_blocks = parts_of(p->size.rows, BLOCK_ROWS),
                 .column_blocks = parts_of(p->size.columns, BLOCK_COLUMNS)};
    if (work >= THREAD_WORK) {
        share_out(&plan, graft_thread_count());
        graft_parallel_for(p->count * plan.row_blocks * plan.column_blocks, add_block, &plan);
        return;
    }
    for (int64_t i = 0; i < p->count * plan.row_blocks * plan.column_blocks; i++)
        add_block(&plan, i);
}

void add_product(graft_call *call, product_size size, matrix a, matrix b, double *c, int64_t c_step)
{
    add_products(call, &(products){.size = size, .a = a, .b = b, .c = c, .c_step = c_step, .count = 1});
}

products dense_products(product_size size, factors a, factors b, double *c, int64_t count)
{
    return (products){.size = size,
                      .a = {a, size.depth, 1},
                      .b = {b, size.columns, 1},
                      .c = c,
                      .c_step = size.columns,
                      .count = count,
                      .steps = {size.rows * size.depth, size.depth * size.columns, size.rows * size.columns}};
}

static void add_integer_product(product_size size, matrix a, matrix b, uint64_t *c, int64_t c_step)
{
    const uint64_t *x = a.elements.data, *y = b.elements.data;
    for (int64_t i = 0; i < size.rows; i++)
        for (int64_t k = 0; k < size.depth; k++)
            for (int64_t j = 0; j < size.columns; j++)
                c[i * c_step + j] += x[i * a.row_step + k * a.column_step] * y[k * b.row_step + j * b.column_step];
}

void add_wide_products(graft_call *call, graft_dtype wide, const products *p)
{
    if (wide == GRAFT_FLOAT64) {
        add_products(call, p);
        return;
    }
    double work = (double)p->size.rows * (double)p->size.depth * (double)(p->size.columns + 1);
    for (int64_t i = 0; i < p->count && graft_call_charge(call, work); i++) {
        matrix a = p->a, b = p->b;
        a.elements = factors_from(a.elements, i * p->steps.a);
        b.elements = factors_from(b.elements, i * p->steps.b);
        add_integer_product(p->size, a, b, (uint64_t *)p->c + i * p->steps.c, p->c_step);
    }
}
