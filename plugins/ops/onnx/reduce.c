/* Reductions, ArgMax and ArgMin, and running sums and products. */
#include "plugins/ops/onnx/elementwise.h"

#include <math.h>

typedef enum fold { SUM, PRODUCT, MAXIMUM, MINIMUM } fold;

typedef struct reduction {
    fold fold;
    bool absolute, squared;   /* what is done to each element first */
    bool averaged;            /* and to the total */
    double (*last)(double x); /* with it, integers go through double */
} reduction;

static double fold_reals(fold how, double total, double x)
{
    if (how == SUM || how == PRODUCT)
        return how == SUM ? total + x : total * x;
    bool is_beyond = how == MAXIMUM ? x > total : x < total;
    return isnan(x) || is_beyond ? x : total;
}

static uint64_t fold_integers(fold how, integer total, integer x)
{
    if (how == SUM || how == PRODUCT)
        return how == SUM ? (uint64_t)total + (uint64_t)x : (uint64_t)total * (uint64_t)x;
    bool is_beyond = how == MAXIMUM ? x > total : x < total;
    return (uint64_t)(is_beyond ? x : total);
}

static double real_identity(fold how)
{
    return (const double[]){[SUM] = 0, [PRODUCT] = 1, [MAXIMUM] = -INFINITY, [MINIMUM] = INFINITY}[how];
}

static uint64_t integer_identity(fold how, graft_dtype dtype)
{
    if (how == MAXIMUM)
        return (uint64_t)(int64_t)graft_dtype_lowest(dtype);
    if (how == MINIMUM && dtype != GRAFT_BOOL)
        return UINT64_MAX >> (64 - graft_dtype_bits(dtype) + (graft_dtype_lowest(dtype) < 0));
    return how != SUM;
}

static bool has_no_axes(graft_call *call)
{
    return graft_dim_is(graft_value_count(kit_input(call, 1)), 0);
}

static bool find_reduced_axes(graft_call *call, int rank, bool *reduced)
{
    const graft_node *node = graft_call_node(call);
    graft_ints axes = has_no_axes(call) ? (graft_ints){0} : graft_node_ints(node, "axes");
    bool all = axes.count == 0 && !graft_node_int(node, "noop_with_empty_axes");
    for (int axis = 0; axis < rank; axis++)
        reduced[axis] = all;
    for (int64_t i = 0; i < axes.count; i++) {
        int axis = kit_normalize_axis(call, axes.items[i], rank);
        if (axis < 0)
            return false;
        reduced[axis] = true;
    }
    return true;
}

static void set_reduced_shape(graft_call *call, const bool *reduced)
{
    const graft_value *x = kit_input(call, 0);
    bool keep = graft_node_int(graft_call_node(call), "keepdims");
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < graft_value_rank(x); axis++)
        if (keep || !reduced[axis])
            dims[rank++] = reduced[axis] ? graft_dim_of(1) : graft_value_dim(x, axis);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

/* Without keepdims even the rank is open, since the list may name an axis twice. */
static void infer_with_unknown_axes(graft_call *call)
{
    const graft_value *x = kit_input(call, 0);
    int rank = graft_value_rank(x);
    graft_dim dims[GRAFT_MAX_RANK];
    bool keep = graft_node_int(graft_call_node(call), "keepdims");
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = keep && graft_dim_is(graft_value_dim(x, axis), 1) ? graft_dim_of(1) : graft_dim_unknown();
    if (keep)
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
    else if (rank > 0 && graft_dim_is(graft_value_count(kit_input(call, 1)), 1))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank - 1, dims);
}

/* The total of a short list, such as the product of a shape. */
static void reduce_items(graft_call *call, const reduction *op)
{
    static graft_dim (*const folds[])(graft_dim, graft_dim) = {graft_dim_add, graft_dim_mul, graft_dim_max,
                                                               graft_dim_min};
    const graft_value *x = kit_input(call, 0);
    graft_dim count = graft_value_count(x);
    if (op->absolute || op->squared || op->averaged || op->last || !has_items(graft_value_dtype(x)) ||
        !graft_dim_is_static(count) || count.size == 0 || count.size > GRAFT_MAX_ITEMS)
        return;
    for (int64_t i = 0; op->fold <= PRODUCT && i < count.size; i++)
        if (fabs((double)graft_value_item(x, i).size) > agreed_total_limit(graft_value_dtype(x)))
            return;
    graft_dim total = graft_value_item(x, 0);
    for (int64_t i = 1; i < count.size; i++)
        total = folds[op->fold](total, graft_value_item(x, i));
    total = item_within(total, graft_value_dtype(x));
    graft_call_set_items(call, 0, &total, 1);
}

static void infer_reduce(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    int rank = graft_value_rank(kit_input(call, 0));
    bool reduced[GRAFT_MAX_RANK];
    if (!check_flag(call, "keepdims") || !check_flag(call, "noop_with_empty_axes"))
        return;
    if (!graft_node_knows(node, "axes") && !has_no_axes(call)) {
        infer_with_unknown_axes(call);
    } else if (rank < 0) {
        if (!graft_node_has(node, "axes") && !graft_node_int(node, "keepdims") &&
            !graft_node_int(node, "noop_with_empty_axes"))
            graft_call_set_shape(call, 0, GRAFT_UNTYPED, 0, NULL);
    } else if (find_reduced_axes(call, rank, reduced)) {
        set_reduced_shape(call, reduced);
        bool to_one = true;
        for (int axis = 0; axis < rank; axis++)
            to_one &= reduced[axis] || graft_dim_is(graft_value_dim(kit_input(call, 0), axis), 1);
        if (to_one)
            reduce_items(call, graft_call_data(call));
    }
}

/* Walks the input, with the offset of each element's total as operand 0. */
static void walk_to_totals(graft_call *call, kit_walk *w)
{
    graft_ints shape = kit_input_shape(call, 0);
    bool reduced[GRAFT_MAX_RANK];
    int64_t kept[GRAFT_MAX_RANK];
    find_reduced_axes(call, (int)shape.count, reduced);
    for (int axis = 0; axis < shape.count; axis++)
        kept[axis] = reduced[axis] ? 1 : shape.items[axis];
    kit_walk_start(w, shape);
    kit_walk_add_broadcast(w, (graft_ints){kept, shape.count});
}

static double real_term(const reduction *op, double x)
{
    if (op->squared)
        return x * x;
    return op->absolute ? fabs(x) : x;
}

static void reduce_reals(graft_call *call, const reduction *op, const double *x, double *y)
{
    int64_t count = graft_tensor_count(kit_input_tensor(call, 0)), totals = kit_range_count(call);
    kit_walk w;
    walk_to_totals(call, &w);
    for (int64_t i = 0; i < totals; i++)
        y[i] = real_identity(op->fold);
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
        y[w.at[0]] = fold_reals(op->fold, y[w.at[0]], real_term(op, x[i]));
    for (int64_t i = 0; i < totals; i++) {
        if (op->averaged)
            y[i] /= (double)count / (double)totals;
        else if (op->last)
            y[i] = op->last(y[i]);
    }
}

static void reduce_integers(graft_call *call, const reduction *op, const void *x, uint64_t *y)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0)), as = kit_wide_dtype(dtype);
    int64_t count = graft_tensor_count(kit_input_tensor(call, 0)), totals = kit_range_count(call);
    kit_walk w;
    walk_to_totals(call, &w);
    for (int64_t i = 0; i < totals; i++)
        y[i] = integer_identity(op->fold, dtype);
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w)) {
        integer term = integer_at(x, as, i);
        if (op->squared)
            term = fold_integers(PRODUCT, term, term);
        else if (op->absolute && term < 0)
            term = -term;
        y[w.at[0]] = fold_integers(op->fold, integer_at(y, as, w.at[0]), term);
    }
    for (int64_t i = 0; op->averaged && i < totals; i++)
        y[i] = (uint64_t)(integer_at(y, as, i) / (count / totals));
}

static void dispute_large_totals(graft_call *call, const reduction *op)
{
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *bounds = graft_call_scratch(call, kit_range_count(call), sizeof *bounds);
    if (!bounds)
        return;
    reduce_reals(call, &(reduction){.fold = op->fold, .absolute = true, .squared = op->squared}, x, bounds);
    double limit = agreed_total_limit(graft_value_dtype(kit_input(call, 0)));
    for (int64_t i = 0, totals = kit_range_count(call); i < totals; i++)
        if (!(bounds[i] <= limit))
            graft_call_dispute(call, "runtimes differ on an integer total that may reach %g", bounds[i]);
}

static void dispute_corners(graft_call *call, const reduction *op)
{
    if (graft_dtype_is_float(graft_value_dtype(kit_input(call, 0)))) {
        if (op->fold > PRODUCT || op->last == log)
            dispute_nan(call, 0);
    } else if (op->last == log) {
        graft_call_dispute(call, "runtimes differ on logarithms of integers");
    } else if (op->fold <= PRODUCT) {
        dispute_large_totals(call, op);
    }
}

static void dispute_empty_mean(graft_call *call)
{
    bool is_repeat = graft_call_dispute(call, "the mean of no elements is not defined");
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    for (int64_t i = 0; y && i < kit_range_count(call); i++)
        y[i] = is_repeat ? 1 : NAN;
}

static void compute_reduce(graft_call *call)
{
    const reduction *op = graft_call_data(call);
    graft_dtype as = op->last ? GRAFT_FLOAT64 : kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    if (op->averaged && graft_tensor_count(kit_input_tensor(call, 0)) == 0 && kit_range_count(call) > 0) {
        dispute_empty_mean(call);
        return;
    }
    dispute_corners(call, op);
    const void *x = graft_call_input(call, 0, as);
    void *y = graft_call_output(call, 0, as);
    if (graft_call_failed(call))
        return;
    if (as == GRAFT_FLOAT64)
        reduce_reals(call, op, x, y);
    else
        reduce_integers(call, op, x, y);
}

/* The largest element is taken out first, so that exp cannot overflow. */
static void compute_log_sum_exp(graft_call *call)
{
    int64_t count = graft_tensor_count(kit_input_tensor(call, 0)), totals = kit_range_count(call);
    dispute_corners(call, graft_call_data(call));
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *sums = graft_call_scratch(call, totals, sizeof *sums);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    reduce_reals(call, &(reduction){.fold = MAXIMUM}, x, y);
    kit_walk w;
    walk_to_totals(call, &w);
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
        sums[w.at[0]] += exp(x[i] - y[w.at[0]]);
    for (int64_t i = 0; i < totals; i++)
        y[i] += isfinite(y[i]) ? log(sums[i]) : 0;
}

/* The lines of the input along its `axis`: `count` of them, each of `extent` elements that lie `step` apart. */
typedef struct lines {
    int64_t count, extent, step;
} lines;

static lines find_lines(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0);
    int axis = kit_normalize_axis(call, graft_node_int(graft_call_node(call), "axis"), (int)shape.count);
    if (axis < 0 || graft_tensor_count(kit_input_tensor(call, 0)) == 0)
        return (lines){0};
    int64_t step = kit_shape_product(shape, axis + 1, shape.count);
    return (lines){kit_shape_product(shape, 0, axis) * step, shape.items[axis], step};
}

static int64_t offset_on(lines all, int64_t line, int64_t index)
{
    return (line / all.step * all.extent + index) * all.step + line % all.step;
}

static void infer_arg(graft_call *call)
{
    int rank = graft_value_rank(kit_input(call, 0));
    bool reduced[GRAFT_MAX_RANK];
    if (!check_flag(call, "keepdims"))
        return;
    if (rank >= 0 && kit_mark_axes(call, graft_node_ints(graft_call_node(call), "axis"), rank, reduced))
        set_reduced_shape(call, reduced);
}

/* The sign of x[a] - x[b]. */
static int order(graft_call *call, const void *x, graft_dtype as, int64_t a, int64_t b)
{
    if (as != GRAFT_FLOAT64)
        return (integer_at(x, as, a) > integer_at(x, as, b)) - (integer_at(x, as, a) < integer_at(x, as, b));
    const double *reals = x;
    if (isunordered(reals[a], reals[b]))
        graft_call_fail(call, "NaN has no place in the order");
    return (reals[a] > reals[b]) - (reals[a] < reals[b]);
}

static void compute_arg(graft_call *call)
{
    int better = *(const fold *)graft_call_data(call) == MAXIMUM ? 1 : -1;
    bool last = graft_node_int(graft_call_node(call), "select_last_index");
    graft_dtype as = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    lines all = find_lines(call);
    if (all.count != kit_range_count(call))
        graft_call_fail(call, "the axis is empty");
    const void *x = graft_call_input(call, 0, as);
    int64_t *y = graft_call_output(call, 0, GRAFT_INT64);
    for (int64_t line = 0; line < all.count && !graft_call_failed(call); line++) {
        int64_t start = offset_on(all, line, 0), best = 0;
        for (int64_t i = 1; i < all.extent; i++) {
            int sign = order(call, x, as, start + i * all.step, start + best * all.step);
            best = sign == better || (sign == 0 && last) ? i : best;
        }
        y[line] = best;
    }
}

static void accumulate(fold how, graft_dtype as, void *y, int64_t at, int64_t previous, const void *x, int64_t term)
{
    if (as == GRAFT_FLOAT64) {
        double total = previous < 0 ? real_identity(how) : ((double *)y)[previous];
        ((double *)y)[at] = term < 0 ? total : fold_reals(how, total, ((const double *)x)[term]);
    } else {
        uint64_t total = previous < 0 ? how == PRODUCT : ((uint64_t *)y)[previous];
        ((uint64_t *)y)[at] = term < 0 ? total : fold_integers(how, total, integer_at(x, as, term));
    }
}

static void compute_running(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    fold how = *(const fold *)graft_call_data(call);
    bool exclusive = graft_node_int(node, "exclusive"), reverse = graft_node_int(node, "reverse");
    graft_dtype as = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    if (graft_tensor_count(kit_input_tensor(call, 1)) != 1)
        graft_call_fail(call, "the axis must be a single value");
    lines all = find_lines(call);
    const void *x = graft_call_input(call, 0, as);
    void *y = graft_call_output(call, 0, as);
    for (int64_t line = 0; line < all.count && !graft_call_failed(call); line++)
        for (int64_t i = 0, previous = -1; i < all.extent; i++) {
            int64_t at = offset_on(all, line, reverse ? all.extent - 1 - i : i);
            accumulate(how, as, y, at, previous, x, exclusive ? previous : at);
            previous = at;
        }
}

#define REDUCE_WITH(flags, type, compute, ...)                                                                         \
    KIT_OP(#type, SIGNATURE_##type, flags, infer_reduce, compute, &(const reduction){__VA_ARGS__},                     \
           .is_default = is_reduce_default, .map_axes = map_reduction)
#define REDUCE(...) REDUCE_WITH(APPROXIMATES, __VA_ARGS__)

// clang-format off
FAMILY(reduce,
    OP(ArgMax,  0,            infer_arg,            compute_arg,     &(const fold){MAXIMUM}, .map_axes = map_arg),
    OP(ArgMin,  0,            infer_arg,            compute_arg,     &(const fold){MINIMUM}, .map_axes = map_arg),
    OP(CumProd, APPROXIMATES, kit_infer_like_input, compute_running, &(const fold){PRODUCT}, .map_axes = kit_map_axis),
    OP(CumSum,  APPROXIMATES, kit_infer_like_input, compute_running, &(const fold){SUM}, .map_axes = kit_map_axis),
    REDUCE(ReduceL1, compute_reduce, .absolute = true),
    REDUCE(ReduceL2, compute_reduce, .squared = true, .last = sqrt),
    REDUCE(ReduceLogSum, compute_reduce, .last = log),
    REDUCE(ReduceLogSumExp, compute_log_sum_exp, .last = log),
    REDUCE_WITH(KEEPS_TIES, ReduceMax, compute_reduce, .fold = MAXIMUM),
    REDUCE(ReduceMean, compute_reduce, .averaged = true),
    REDUCE_WITH(KEEPS_TIES, ReduceMin, compute_reduce, .fold = MINIMUM),
    REDUCE(ReduceProd, compute_reduce, .fold = PRODUCT),
    REDUCE(ReduceSum, compute_reduce, .fold = SUM),
    REDUCE(ReduceSumSquare, compute_reduce, .squared = true));
