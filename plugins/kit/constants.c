#include <graft/kit/constants.h>
#include <graft/kit/shapes.h>

#include <float.h>
#include <math.h>

typedef struct interval {
    double lowest, highest;
} interval;

static bool is_within(double element, void *data)
{
    const interval *range = data;
    return element >= range->lowest && element <= range->highest;
}

static bool magnitude_is_within(double element, void *data)
{
    return is_within(fabs(element), data);
}

static bool is_zero_or_within(double element, void *data)
{
    return element == 0 || magnitude_is_within(element, data);
}

static bool all_pass(const graft_value *value, bool (*test)(double element, void *data), interval range)
{
    const graft_tensor *tensor = graft_value_constant(value);
    return tensor && graft_tensor_all(tensor, test, &range);
}

bool kit_all_within(const graft_value *value, double lowest, double highest)
{
    return all_pass(value, is_within, (interval){lowest, highest});
}

bool kit_all_equal_to(const graft_value *value, double number)
{
    return kit_all_within(value, number, number);
}

bool kit_all_finite(const graft_value *value)
{
    return kit_all_within(value, -DBL_MAX, DBL_MAX);
}

bool kit_all_positive(const graft_value *value)
{
    return kit_all_within(value, DBL_TRUE_MIN, DBL_MAX);
}

bool kit_all_normal(const graft_value *value)
{
    graft_dtype dtype = graft_value_dtype(value);
    double smallest = graft_dtype_is_float(dtype) ? graft_dtype_smallest_normal(dtype) : 1;
    return all_pass(value, magnitude_is_within, (interval){smallest, DBL_MAX});
}

bool kit_all_representable(const graft_value *value, graft_dtype dtype)
{
    interval normal = {graft_dtype_smallest_normal(dtype), graft_dtype_highest(dtype)};
    return all_pass(value, is_zero_or_within, normal);
}

/* NaN if there is none. */
static double first_element(const graft_value *value)
{
    const graft_tensor *tensor = graft_value_constant(value);
    return graft_tensor_count(tensor) > 0 ? graft_tensor_float(tensor, 0) : NAN;
}

bool kit_all_same(const graft_value *value)
{
    double first = first_element(value);
    /* From 2^53 on, different integers read as one double. */
    bool is_exact = !graft_dtype_is_integer(graft_value_dtype(value)) || fabs(first) < 0x1p53;
    return !isnan(first) && is_exact && kit_all_equal_to(value, first);
}

double kit_single_number(const graft_value *constant, const graft_value *x)
{
    return graft_dim_is(graft_value_count(constant), 1) && kit_fits(constant, x) ? first_element(constant) : NAN;
}

bool kit_dtype_holds(graft_dtype wide, graft_dtype narrow)
{
    if (narrow == GRAFT_BOOL || wide == narrow)
        return true;
    if (wide == GRAFT_BOOL || graft_dtype_lowest(wide) > graft_dtype_lowest(narrow) ||
        graft_dtype_highest(wide) < graft_dtype_highest(narrow))
        return false;
    if (graft_dtype_is_float(narrow))
        return graft_dtype_is_float(wide) && graft_dtype_epsilon(wide) <= graft_dtype_epsilon(narrow);
    return graft_dtype_highest(narrow) * graft_dtype_epsilon(wide) <= 2;
}

bool kit_ints_all_equal_to(graft_ints list, int64_t number)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] != number)
            return false;
    return true;
}
