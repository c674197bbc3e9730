#include "moments.h"

#include <math.h>

/* Reads a moment in any shape that has one element for each row. */
typedef bool moment_reader(struct moments *moments, const graft_value *value);

static bool is_noted(const struct moments *moments, const graft_node *node)
{
    for (int i = 0; i < moments->node_count; i++)
        if (moments->nodes[i] == node)
            return true;
    return false;
}

bool note_node(struct moments *moments, const graft_node *node)
{
    if (is_noted(moments, node))
        return true;
    if (moments->node_count == MOST_MOMENT_NODES)
        return false;
    moments->nodes[moments->node_count++] = node;
    return true;
}

bool is_read_within(const struct moments *moments, const graft_value *value)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (!is_noted(moments, graft_use_node(use)) && !graft_node_is(graft_use_node(use), "Shape"))
            return false;
    return true;
}

/* The value's producer, noted, if it is one of `ops`. */
static const graft_node *take(struct moments *moments, const graft_value *value, const char *ops)
{
    const graft_node *node = graft_value_producer(value);
    return graft_node_is(node, ops) && note_node(moments, node) ? node : NULL;
}

static const graft_value *before_reshapes(struct moments *moments, const graft_value *value)
{
    for (int i = 0; i < MOST_MOMENT_NODES && take(moments, value, KIT_RESHAPE_OPS); i++)
        value = graft_node_input(graft_value_producer(value), 0);
    return value;
}

/* The other operand of a node that has the number, which must be the second unless the op is commutative. */
static const graft_value *operand_beside(const graft_node *node, double number, double tolerance)
{
    if (graft_node_input_count(node) != 2)
        return NULL;
    for (int i = 0; i <= graft_node_has_trait(node, GRAFT_OP_COMMUTATIVE); i++) {
        const graft_value *operand = graft_node_input(node, i);
        if (fabs(kit_single_number(graft_node_input(node, !i), operand) - number) <= tolerance * number)
            return operand;
    }
    return NULL;
}

/* What the value is the square of, or NULL. */
static const graft_value *base_of_square(struct moments *moments, const graft_value *value)
{
    const graft_node *node = take(moments, value, "Mul|Pow");
    if (graft_node_is(node, "Pow"))
        return operand_beside(node, 2, 0);
    return graft_node_input(node, 0) == graft_node_input(node, 1) ? graft_node_input(node, 0) : NULL;
}

/* A bit for each axis that the node reduces; 0 if they are not known. */
static uint32_t reduced_axes(const graft_node *reduce)
{
    int rank = graft_value_rank(graft_node_input(reduce, 0));
    if (rank < 1)
        return 0;
    uint32_t all = (uint32_t)((UINT64_C(1) << rank) - 1), set = 0;
    if (graft_node_is(reduce, "GlobalAveragePool"))
        return all & ~3U;
    graft_ints axes = graft_node_ints(reduce, "axes");
    if (!axes.count)
        return graft_node_int(reduce, "noop_with_empty_axes") ? 0 : all;
    for (int64_t i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i];
        if (axis < 0 || axis >= rank || (set >> axis & 1))
            return 0;
        set |= 1U << axis;
    }
    return set;
}

static bool reduces_rows(struct moments *moments, const graft_node *reduce)
{
    uint32_t axes = reduced_axes(reduce);
    bool are_last =
        axes && __builtin_ctz(axes) + __builtin_popcount(axes) == graft_value_rank(graft_node_input(reduce, 0));
    if (!are_last && !moments->any_axes)
        moments->refusal = "the mean is not over the last axes";
    else if (!axes)
        moments->refusal = "the axes of the mean are not known";
    else if (moments->axes && moments->axes != axes)
        moments->refusal = "the two means differ in their axes";
    else
        moments->axes = axes;
    return !moments->refusal;
}

/* The reduction behind a mean of rows: one that averages, or a sum that is divided by the length of a row. */
static const graft_node *read_average(struct moments *moments, const graft_value *value)
{
    const graft_node *node = take(moments, before_reshapes(moments, value), "ReduceMean|GlobalAveragePool|Div|Mul");
    if (!graft_node_is(node, "Div|Mul"))
        return node && reduces_rows(moments, node) ? node : NULL;
    const graft_value *total = graft_node_input(node, graft_value_constant(graft_node_input(node, 0)) != NULL);
    const graft_node *sum = take(moments, before_reshapes(moments, total), "ReduceSum|ReduceSumSquare");
    if (!sum || !reduces_rows(moments, sum))
        return NULL;
    double length = 1;
    for (int axis = 0; axis < graft_value_rank(graft_node_input(sum, 0)); axis++)
        if (moments->axes >> axis & 1)
            length *= fmax((double)graft_value_dim(graft_node_input(sum, 0), axis).size, 0);
    bool averages = length > 0 && operand_beside(node, graft_node_is(node, "Div") ? length : 1 / length, 1e-7) == total;
    return averages ? sum : NULL;
}

/* What the value is the mean square of, or NULL. */
static const graft_value *read_mean_square(struct moments *moments, const graft_value *value)
{
    const graft_node *reduce = read_average(moments, value);
    const graft_value *terms = graft_node_input(reduce, 0);
    return graft_node_is(reduce, "ReduceSumSquare") ? terms : base_of_square(moments, terms);
}

/* What the value is the mean of, or NULL. */
static const graft_value *read_mean(struct moments *moments, const graft_value *value)
{
    const graft_node *reduce = read_average(moments, value);
    return graft_node_is(reduce, "ReduceSumSquare") ? NULL : graft_node_input(reduce, 0);
}

static bool reads_as_mean(struct moments *moments, const graft_value *value)
{
    return read_mean(moments, value) == moments->x;
}

static bool reads_as_mean_square(struct moments *moments, const graft_value *value)
{
    return read_mean_square(moments, value) == moments->x;
}

/* E[x^2] - E[x]^2 may round below 0, so exporters clamp it. */
static const graft_value *before_clamp(struct moments *moments, const graft_value *value)
{
    const graft_node *clamp = take(moments, value, "Relu|Max|Clip");
    if (!clamp)
        return value;
    if (graft_node_is(clamp, "Clip") &&
        (graft_node_has(clamp, "max") || !kit_all_equal_to(graft_node_operand(clamp, "min"), 0)))
        return NULL;
    return graft_node_is(clamp, "Max") ? operand_beside(clamp, 0, 0) : graft_node_input(clamp, 0);
}

static bool is_centered(struct moments *moments, const graft_value *value)
{
    const graft_node *difference = take(moments, value, "Sub");
    return graft_node_input(difference, 0) == moments->x && is_mean(moments, graft_node_input(difference, 1));
}

/* TensorFlow takes the moments of the centered data, which has the same variance. */
static bool reads_as_variance(struct moments *moments, const graft_value *value)
{
    value = before_reshapes(moments, before_clamp(moments, before_reshapes(moments, value)));
    const graft_node *difference = take(moments, value, "Sub");
    if (!difference)
        return is_centered(moments, read_mean_square(moments, value));
    const graft_value *squares = graft_node_input(difference, 0), *square = graft_node_input(difference, 1);
    const graft_value *data = read_mean_square(moments, squares);
    if (data != moments->x && !is_centered(moments, data))
        return false;
    const graft_value *mean = base_of_square(moments, before_reshapes(moments, square));
    return read_mean(moments, mean) == data && kit_same_shape(squares, square);
}

static bool is_moment(struct moments *moments, const graft_value *value, moment_reader *reads)
{
    if (!reads(moments, value))
        return false;
    int rank = graft_value_rank(moments->x);
    bool meets_rows = graft_value_rank(value) >= 0 && graft_value_rank(value) <= rank;
    for (int axis = -rank; meets_rows && axis < 0; axis++) {
        graft_dim own = axis < -graft_value_rank(value) ? graft_dim_of(1) : graft_value_dim(value, axis);
        bool is_reduced = moments->axes >> (rank + axis) & 1;
        meets_rows = graft_dim_equal(own, is_reduced ? graft_dim_of(1) : graft_value_dim(moments->x, axis));
    }
    if (!meets_rows)
        moments->refusal = "the mean does not keep its axes";
    return meets_rows;
}

bool is_mean(struct moments *moments, const graft_value *value)
{
    return is_moment(moments, value, reads_as_mean);
}

bool is_variance(struct moments *moments, const graft_value *value)
{
    return is_moment(moments, value, reads_as_variance);
}

bool is_mean_square(struct moments *moments, const graft_value *value)
{
    return is_moment(moments, value, reads_as_mean_square);
}
