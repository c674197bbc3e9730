/* Ops that permute axes. */
#include "plugins/ops/onnx/moving.h"

/* A square of this many elements a side stays in the cache while it is transposed. */
enum { TILE = 32, FEW = 64, BAND_BYTES = 256 << 10 };

/* The target's rows are the source's columns. Steps are in elements. */
struct plane {
    int64_t rows, columns, source_step, target_step;
};

/* Four by four words at a time, in vector registers. */
static void transpose_words(char *restrict y, const char *restrict x, struct plane plane, int64_t top, int64_t left)
{
    typedef uint32_t words __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t pairs __attribute__((vector_size(16), aligned(1), may_alias));
    for (int64_t row = top; row < top + TILE; row += 4)
        for (int64_t column = left; column < left + TILE; column += 4) {
            const char *from = x + (column * plane.source_step + row) * 4;
            char *to = y + (row * plane.target_step + column) * 4;
            words a = *(const words *)from, b = *(const words *)(from + plane.source_step * 4);
            words c = *(const words *)(from + plane.source_step * 8),
                  d = *(const words *)(from + plane.source_step * 12);
            /* Each line takes from two vectors, which is one instruction. */
            words ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
            words cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
            *(pairs *)to = (pairs){((pairs)ab_low)[0], ((pairs)cd_low)[0]};
            *(pairs *)(to + plane.target_step * 4) = (pairs){((pairs)ab_low)[1], ((pairs)cd_low)[1]};
            *(pairs *)(to + plane.target_step * 8) = (pairs){((pairs)ab_high)[0], ((pairs)cd_high)[0]};
            *(pairs *)(to + plane.target_step * 12) = (pairs){((pairs)ab_high)[1], ((pairs)cd_high)[1]};
        }
}

/* Eight by eight halfwords: three rounds of interleaving the upper rows with the lower. */
static void transpose_halves(char *restrict y, const char *restrict x, struct plane plane, int64_t top, int64_t left)
{
    typedef uint16_t halves __attribute__((vector_size(16), aligned(1), may_alias));
    for (int64_t row = top; row < top + TILE; row += 8)
        for (int64_t column = left; column < left + TILE; column += 8) {
            halves lines[4][8];
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++)
                lines[0][i] = *(const halves *)(x + ((column + i) * plane.source_step + row) * 2);
#pragma GCC unroll 12
            for (int step = 0; step < 12; step++) {
                int round = step / 4, i = step % 4;
                halves a = lines[round][i], b = lines[round][i + 4];
                lines[round + 1][2 * i] = (halves){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
                lines[round + 1][2 * i + 1] = (halves){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
            }
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++)
                *(halves *)(y + ((row + i) * plane.target_step + column) * 2) = lines[3][i];
        }
}

static inline void transpose_sized(char *restrict y, const char *restrict x, struct plane plane, size_t size)
{
    for (int64_t top = 0; top < plane.rows; top += TILE) {
        for (int64_t left = 0; left < plane.columns; left += TILE) {
            int64_t bottom = MIN(top + TILE, plane.rows), right = MIN(left + TILE, plane.columns);
            if ((size == 4 || size == 2) && bottom - top == TILE && right - left == TILE) {
                (size == 4 ? transpose_words : transpose_halves)(y, x, plane, top, left);
                continue;
            }
            for (int64_t row = top; row < bottom; row++)
                for (int64_t column = left; column < right; column++)
                    memcpy(y + (row * plane.target_step + column) * size, x + (column * plane.source_step + row) * size,
                           size);
        }
    }
}

/* A constant size makes each copy one move. */
static void transpose_plane(char *y, const char *x, struct plane plane, size_t size)
{
    if (size == 1)
        transpose_sized(y, x, plane, 1);
    else if (size == 2)
        transpose_sized(y, x, plane, 2);
    else if (size == 4)
        transpose_sized(y, x, plane, 4);
    else if (size == 8)
        transpose_sized(y, x, plane, 8);
    else
        transpose_sized(y, x, plane, size);
}

/* A walk over the permuted shape, with offsets into the input and then into the output. */
static void start_permuted_walk(kit_walk *w, graft_ints shape, const int *order)
{
    int64_t dense[GRAFT_MAX_RANK], extents[GRAFT_MAX_RANK], strides[GRAFT_MAX_RANK];
    kit_dense_strides(shape, dense);
    for (int axis = 0; axis < shape.count; axis++) {
        extents[axis] = shape.items[order[axis]];
        strides[axis] = dense[order[axis]];
    }
    graft_ints permuted = {extents, shape.count};
    kit_walk_start(w, permuted);
    kit_walk_add_strided(w, 0, strides);
    kit_walk_add_broadcast(w, permuted);
}

static void read_input(graft_call *call, int64_t first, int64_t count, void *buffer)
{
    const graft_tensor *input = graft_value_constant(graft_node_input(graft_call_node(call), 0));
    ENSURE(call, graft_tensor_read(input, first, count, output_dtype(call), buffer), "its input cannot be read");
}

static void pick_elements(graft_call *call, const kit_walk *w, int64_t first, int64_t count, char *y)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t at = 0, rest = first + i;
        for (int axis = w->rank; axis-- > 0; rest /= w->shape[axis])
            at += rest % w->shape[axis] * w->strides[0][axis];
        read_input(call, at, 1, y + i * graft_dtype_size(output_dtype(call)));
    }
}

/* The part of the input that a slab comes from: `runs` runs of `length` elements, `step` apart. */
struct source {
    int64_t first, runs, length, step;
};

static void read_runs(graft_call *call, struct source source, int64_t first_run, int64_t runs, char *buffer)
{
    size_t run_bytes = source.length * graft_dtype_size(output_dtype(call));
    if (source.length == source.step)
        read_input(call, source.first + first_run * source.step, runs * source.length, buffer);
    for (int64_t i = 0; source.length != source.step && i < runs; i++)
        read_input(call, source.first + (first_run + i) * source.step, source.length, buffer + i * run_bytes);
}

/* A plain matrix, which is what weights are, is read a band of rows at a time and never held whole. */
static void transpose_matrix(graft_call *call, struct source source, char *y)
{
    size_t size = graft_dtype_size(output_dtype(call));
    int64_t band_rows = MIN(source.runs, MAX(BAND_BYTES / (source.length * (int64_t)size) / TILE, 1) * TILE);
    char *band = graft_call_scratch(call, band_rows * source.length, size);
    for (int64_t done = 0; done < source.runs && !graft_call_failed(call); done += band_rows) {
        int64_t rows = MIN(band_rows, source.runs - done);
        read_runs(call, source, done, rows, band);
        transpose_plane(y + done * size, band, (struct plane){source.length, rows, source.length, source.runs}, size);
    }
}

/* Narrows `shape` to the part of the input that the range of the output comes from. */
static struct source narrow(int64_t *shape, int rank, const int *order, int64_t first, int64_t count)
{
    int64_t total = kit_shape_product((graft_ints){shape, rank}, 0, rank);
    int place = 0;
    while (shape[order[place]] == 1)
        place++;
    int axis = order[place];
    int64_t inner = kit_shape_product((graft_ints){shape, rank}, axis + 1, rank), per_step = total / shape[axis];
    struct source source = {first / per_step * inner, per_step / inner, count / per_step * inner, shape[axis] * inner};
    shape[axis] = count / per_step;
    return source;
}

static void permute_source(graft_call *call, kit_walk *w, struct source source, char *y)
{
    size_t size = graft_dtype_size(output_dtype(call));
    int last = w->rank - 1, dense = 0;
    while (dense < last && w->strides[0][dense] != 1)
        dense++;
    if (w->rank == 2 && dense == 0 && w->shape[0] == source.length) {
        transpose_matrix(call, source, y);
        return;
    }
    int64_t count = source.runs * source.length;
    char *x = graft_call_scratch(call, count, size);
    if (!x)
        return;
    read_runs(call, source, 0, source.runs, x);
    struct plane plane = {dense == last ? 1 : w->shape[dense], w->shape[last], w->strides[0][last],
                          w->strides[1][dense]};
    w->shape[dense] = 1;
    w->shape[last] = 1;
    for (int64_t done = 0; done < count; done += plane.rows * plane.columns, kit_walk_next(w)) {
        if (dense == last)
            memcpy(y + w->at[1] * size, x + w->at[0] * size, plane.columns * size);
        else
            transpose_plane(y + w->at[1] * size, x + w->at[0] * size, plane, size);
    }
}

/* Permutes input 0, seen in `shape`. */
static void permute(graft_call *call, graft_ints shape, const int *order)
{
    char *y = graft_call_output(call, 0, output_dtype(call));
    int64_t first, count, part[GRAFT_MAX_RANK];
    graft_call_range(call, &first, &count);
    if (!y || count == 0)
        return;
    kit_walk w;
    if (count <= FEW) {
        start_permuted_walk(&w, shape, order);
        pick_elements(call, &w, first, count, y);
        return;
    }
    memcpy(part, shape.items, shape.count * sizeof *part);
    struct source source = narrow(part, (int)shape.count, order, first, count);
    start_permuted_walk(&w, (graft_ints){part, shape.count}, order);
    kit_walk_coalesce(&w);
    permute_source(call, &w, source, y);
}

static bool read_order(graft_call *call, int rank, int *order)
{
    graft_ints perm = graft_node_ints(graft_call_node(call), "perm");
    bool marks[GRAFT_MAX_RANK];
    if (!ENSURE(call, rank <= GRAFT_MAX_RANK && (perm.count == 0 || perm.count == rank),
                "perm does not fit the rank") ||
        !kit_mark_axes(call, perm, rank, marks))
        return false;
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = perm.count ? (int)perm.items[axis] : rank - 1 - axis;
        if (!ENSURE(call, order[axis] >= 0, "perm has a negative axis"))
            return false;
    }
    return true;
}

static void infer_transpose(graft_call *call)
{
    struct dims input = dims_of_input(call, 0);
    if (input.count < 0 && graft_node_has(graft_call_node(call), "perm"))
        input = unknown_dims(dims_of_list(call, "perm").count);
    int order[GRAFT_MAX_RANK] = {0};
    if (input.count < 0 || !read_order(call, input.count, order))
        return;
    struct dims shape = {.count = input.count};
    for (int axis = 0; axis < input.count; axis++)
        shape.at[axis] = input.at[order[axis]];
    set_dims(call, 0, &shape);
    int64_t count = item_count(call, &shape), extents[GRAFT_MAX_RANK];
    if (count && static_extents(&input, extents)) {
        kit_walk w;
        start_permuted_walk(&w, (graft_ints){extents, input.count}, order);
        set_items_along(call, 0, &w, count);
    }
}

static void compute_transpose(graft_call *call)
{
    int order[GRAFT_MAX_RANK] = {0};
    if (read_order(call, (int)kit_input_shape(call, 0).count, order))
        permute(call, kit_input_shape(call, 0), order);
}

static graft_dim rescale(graft_call *call, graft_dim extent, int64_t factor, bool grows)
{
    if (grows)
        return graft_dim_mul(extent, graft_dim_of(factor));
    if (!ENSURE(call, extent.size % factor == 0, "%" PRId64 " is no multiple of %" PRId64, extent.size, factor))
        return graft_dim_unknown();
    return graft_dim_div(extent, graft_dim_of(factor));
}

static void infer_blocks(graft_call *call, bool to_space)
{
    struct dims shape = dims_of_input(call, 0);
    int64_t block = graft_node_int(graft_call_node(call), "blocksize");
    if (shape.count < 0)
        shape = unknown_dims(4);
    if (!ENSURE(call, shape.count == 4, "the input does not have 4 axes") ||
        !ENSURE(call, block > 0 && block <= INT32_MAX, "blocksize is %" PRId64, block))
        return;
    shape.at[1] = rescale(call, shape.at[1], block * block, !to_space);
    for (int axis = 2; axis < 4; axis++)
        shape.at[axis] = rescale(call, shape.at[axis], block, to_space);
    set_dims(call, 0, &shape);
}

static void infer_depth_to_space(graft_call *call)
{
    const char *mode = graft_node_string(graft_call_node(call), "mode");
    if (ENSURE(call, g_str_equal(mode, "DCR") || g_str_equal(mode, "CRD"), "mode \"%s\" is not known", mode))
        infer_blocks(call, true);
}

static void compute_depth_to_space(graft_call *call)
{
    const int64_t *x = kit_input_shape(call, 0).items;
    int64_t block = graft_node_int(graft_call_node(call), "blocksize"), depth = x[1] / (block * block);
    if (g_str_equal(graft_node_string(graft_call_node(call), "mode"), "DCR"))
        permute(call, (graft_ints){(int64_t[]){x[0], block, block, depth, x[2], x[3]}, 6}, (int[]){0, 3, 4, 1, 5, 2});
    else
        permute(call, (graft_ints){(int64_t[]){x[0], depth, block, block, x[2], x[3]}, 6}, (int[]){0, 1, 4, 2, 5, 3});
}

static void infer_space_to_depth(graft_call *call)
{
    infer_blocks(call, false);
}

static void compute_space_to_depth(graft_call *call)
{
    const int64_t *x = kit_input_shape(call, 0).items;
    int64_t block = graft_node_int(graft_call_node(call), "blocksize");
    int64_t shape[] = {x[0], x[1], x[2] / block, block, x[3] / block, block};
    permute(call, (graft_ints){shape, 6}, (int[]){0, 3, 5, 1, 2, 4});
}

// clang-format off
FAMILY(transpose,
    OP(Transpose,    COPIES | GRAFT_OP_BY_SLAB,                  infer_transpose,      compute_transpose,
       .is_default = is_transpose_default),
    OP(DepthToSpace, GRAFT_OP_MOVES_DATA | GRAFT_OP_NEVER_FAILS, infer_depth_to_space, compute_depth_to_space),
    OP(SpaceToDepth, GRAFT_OP_MOVES_DATA | GRAFT_OP_NEVER_FAILS, infer_space_to_depth, compute_space_to_depth));
