#include "largest-error.h"
#include "plugins/passes/common/op-roles.h"
#include "plugins/passes/common/trial.h"

#include <math.h>

static double numbers_error(const graft_tensor *expected, const graft_tensor *actual)
{
    enum { BLOCK = 1024 };
    double x[BLOCK], y[BLOCK], largest = 0, largest_difference = 0;
    int64_t count = graft_tensor_count(expected), differing = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t length = MIN(count - first, BLOCK);
        if (!graft_tensor_read(expected, first, length, GRAFT_FLOAT64, x) ||
            !graft_tensor_read(actual, first, length, GRAFT_FLOAT64, y))
            return graft_tensor_equal(expected, actual) ? 0 : INFINITY;
        for (int64_t i = 0; i < length; i++) {
            bool is_same = x[i] == y[i] || (isnan(x[i]) && isnan(y[i]));
            if (!is_same && !(isfinite(x[i]) && isfinite(y[i])))
                return INFINITY;
            /* A large number that is the same in both results is taken for a mask. */
            if (!is_same || fabs(x[i]) < SMALLEST_MASK)
                largest = MAX(largest, fabs(x[i]));
            if (!is_same)
                largest_difference = MAX(largest_difference, fabs(x[i] - y[i]));
            differing += !is_same;
        }
    }
    if (!differing)
        return 0;
    bool is_float = graft_dtype_is_float(graft_tensor_dtype(expected));
    return is_float ? largest_difference / largest : (double)differing / (double)count;
}

static double tensor_error(const graft_tensor *expected, const graft_tensor *actual)
{
    if (!have_one_shape(expected, actual))
        return INFINITY;
    if (graft_tensor_kind(expected) == GRAFT_KIND_TENSOR)
        return numbers_error(expected, actual);
    double error = 0;
    for (int64_t i = 0; i < graft_tensor_count(expected); i++)
        error = fmax(error, tensor_error(graft_tensor_part(expected, i), graft_tensor_part(actual, i)));
    return error;
}

double results_error(const GPtrArray *expected, const GPtrArray *actual, int count)
{
    double error = 0;
    for (int i = 0; i < count; i++)
        error = fmax(error, tensor_error(expected->pdata[i], actual->pdata[i]));
    return error;
}
