#include "plugins/ops/common/reals.h"

#include <math.h>
#include <string.h>

int64_t element_count(graft_ints shape)
{
    int64_t count = 1;
    for (int64_t axis = 0; axis < shape.count; axis++)
        if (__builtin_mul_overflow(count, shape.items[axis], &count))
            count = INT64_MAX;
    return count;
}

const double *real_input(graft_call *call, int input)
{
    return graft_call_input(call, input, GRAFT_FLOAT64);
}

void *scratch_tensor(graft_call *call, graft_ints shape)
{
    return graft_call_scratch(call, element_count(shape), sizeof(double));
}

static bool broadcasts_to(graft_ints from, graft_ints to)
{
    if (from.count > to.count)
        return false;
    for (int64_t axis = 0; axis < from.count; axis++)
        if (from.items[axis] != 1 && from.items[axis] != to.items[to.count - from.count + axis])
            return false;
    return true;
}

/* The step is 0 or 1. */
static void fill_line(double *restrict line, int64_t length, const double *restrict values, int64_t step)
{
    if (step)
        memcpy(line, values, length * sizeof *line);
    else
        for (int64_t i = 0; i < length; i++)
            line[i] = *values;
}

double *spread_input_to(graft_call *call, int input, graft_ints shape, int vector_axis, double *spread)
{
    const double *values = real_input(call, input);
    if (graft_call_failed(call))
        return NULL;
    if (!values)
        return memset(spread, 0, element_count(shape) * sizeof *spread);

    graft_ints own = kit_input_shape(call, input);
    int64_t upright[KIT_WALK_MAX_RANK];
    if (element_count(own) == 1) {
        own.count = 0;
    } else if (own.count == 1) {
        upright[0] = own.items[0];
        own = (graft_ints){upright, vector_axis < 0 ? -vector_axis : shape.count - vector_axis};
        for (int64_t axis = 1; axis < own.count; axis++)
            upright[axis] = 1;
    }
    if (!broadcasts_to(own, shape)) {
        graft_call_fail(call, "input %d is %s, which does not fit what it applies to", input,
                        graft_type_text(graft_value_type(kit_input(call, input))));
        return NULL;
    }
    kit_walk w;
    kit_walk_start(&w, shape);
    kit_walk_add_broadcast(&w, own);
    kit_walk_coalesce(&w);
    w.rank--;
    int64_t length = w.shape[w.rank], step = w.strides[0][w.rank];
    for (int64_t i = 0, count = element_count(shape); i < count; i += length, kit_walk_next(&w))
        fill_line(spread + i, length, values + w.at[0], step);
    return spread;
}

double *spread_input(graft_call *call, int input, graft_ints shape, int vector_axis)
{
    return spread_input_to(call, input, shape, vector_axis, scratch_tensor(call, shape));
}

static int64_t output_count(graft_call *call, int output)
{
    return element_count(graft_call_shape(call, output));
}

void *zeroed_output(graft_call *call, int output, graft_dtype wide)
{
    void *buffer = graft_call_output(call, output, wide);
    if (!buffer || output_count(call, output) == 0)
        return NULL;
    return memset(buffer, 0, output_count(call, output) * sizeof(double));
}

double *real_output(graft_call *call, int output)
{
    return zeroed_output(call, output, GRAFT_FLOAT64);
}

void store_output(graft_call *call, int output, const double *values)
{
    double *buffer = real_output(call, output);
    if (buffer)
        memcpy(buffer, values, output_count(call, output) * sizeof(double));
}

const double *centred_input(graft_call *call, int input, int zero_point, int axis)
{
    graft_ints shape = kit_input_shape(call, input);
    const double *values = real_input(call, input);
    double *centred = spread_input(call, zero_point, shape, axis);
    for (int64_t i = 0, count = element_count(shape); centred && i < count; i++)
        centred[i] = values[i] - centred[i];
    return centred;
}

void store_integer_sums(graft_call *call, const double *sums)
{
    int64_t *y = zeroed_output(call, 0, GRAFT_INT64);
    if (y)
        graft_dtype_convert(GRAFT_FLOAT64, sums, GRAFT_INT64, y, output_count(call, 0));
}

void store_requantized(graft_call *call, const double *sums, graft_ints shape, int first_axis, int second_axis)
{
    if (!graft_dtype_is_integer(graft_value_dtype(kit_input(call, 7))))
        graft_call_uncovered(call, "a float8 result");
    if (element_count(kit_input_shape(call, 6)) != 1 || element_count(kit_input_shape(call, 7)) != 1)
        graft_call_fail(call, "the kernel covers only one scale and zero point for the result");
    const double *first = spread_input(call, 1, shape, first_axis), *second = spread_input(call, 4, shape, second_axis);
    const double *scale = real_input(call, 6), *zero = real_input(call, 7);
    double *y = real_output(call, 0);
    /* In single precision, as runtimes do it: that decides which way a near tie rounds. */
    for (int64_t i = 0, count = element_count(shape); y && i < count; i++)
        y[i] = nearbyintf((float)sums[i] * ((float)first[i] * (float)second[i] / (float)*scale)) + *zero;
}

double rounded_to(graft_dtype dtype, double number)
{
    double narrow;
    graft_dtype_convert(GRAFT_FLOAT64, &number, dtype, &narrow, 1);
    graft_dtype_convert(dtype, &narrow, GRAFT_FLOAT64, &number, 1);
    return number;
}

void softmax_line(double *line, int64_t count, int64_t step, bool logarithm)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = line[i * step] > largest ? line[i * step] : largest;
    for (int64_t i = 0; i < count; i++) {
        double shifted = line[i * step] - largest, power = exp(shifted);
        line[i * step] = logarithm ? shifted : power;
        sum += power;
    }
    double log_sum = log(sum);
    for (int64_t i = 0; i < count; i++)
        line[i * step] = logarithm ? line[i * step] - log_sum : line[i * step] / sum;
}

double cubic_weight(double distance, double a)
{
    double d = fabs(distance);
    if (d < 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}
