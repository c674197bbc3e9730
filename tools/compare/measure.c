#include "tools/compare/measure.h"
#include "tools/common/captions.h"

#include <math.h>

enum { BLOCK = 2048 };
#define MASKED_FROM 1e30 /* models write the lowest float for minus infinity */
#define SMALLEST_MASK 1e4

struct measure {
    struct tolerance given;
    int coarse_models;
    double atol, rtol;
    int64_t count, off, not_finite;
    double absolute, relative; /* the largest errors */
    double error_sum;
    int64_t worst; /* of the elements that are off */
    double worst_error, worst_a, worst_b;
    const char *mismatch; /* why the elements cannot be paired */
};

static int64_t read_block(const graft_tensor *tensor, int64_t first, graft_dtype as, void *buffer)
{
    int64_t length = MIN(graft_tensor_count(tensor) - first, BLOCK);
    return length > 0 && graft_tensor_read(tensor, first, length, as, buffer) ? length : 0;
}

static double mean_magnitude(const graft_tensor *tensor)
{
    double sum = 0, numbers[BLOCK];
    int64_t count = 0;
    for (int64_t first = 0; first < graft_tensor_count(tensor); first += BLOCK) {
        for (int64_t i = read_block(tensor, first, GRAFT_FLOAT64, numbers); i-- > 0;) {
            if (fabs(numbers[i]) < MASKED_FROM) {
                sum += fabs(numbers[i]);
                count++;
            }
        }
    }
    return count ? sum / (double)count : 0;
}

/* Leaves out a mask that both models give alike, which would excuse any error beside it. */
static double largest_magnitude(const graft_tensor *a, const graft_tensor *b)
{
    double largest = 0, x[BLOCK], y[BLOCK];
    for (int64_t first = 0; first < graft_tensor_count(a); first += BLOCK)
        for (int64_t i = MIN(read_block(a, first, GRAFT_FLOAT64, x), read_block(b, first, GRAFT_FLOAT64, y)); i-- > 0;)
            if (fabs(x[i]) < (x[i] == y[i] ? SMALLEST_MASK : MASKED_FROM))
                largest = MAX(largest, fabs(x[i]));
    return largest;
}

/* A fixed atol would pass anything between two models whose results are tiny, so the default follows their size.
 * A change of precision rounds every term of every sum, so its error follows the largest ones. */
static double default_atol(const graft_tensor *a, const graft_tensor *b, int coarse_models)
{
    if (coarse_models == 1)
        return 2e-2 * largest_magnitude(a, b);
    return (coarse_models ? 1e-2 : 1e-4) * mean_magnitude(a);
}

static void choose_tolerance(struct measure *measure, const graft_tensor *a, const graft_tensor *b)
{
    bool is_float = graft_dtype_is_float(graft_tensor_dtype(a));
    int narrow_types = is_narrow_float(graft_tensor_dtype(a)) + is_narrow_float(graft_tensor_dtype(b));
    int coarse_models = MAX(measure->coarse_models, narrow_types);
    measure->atol = measure->given.atol;
    measure->rtol = measure->given.rtol;
    if (isnan(measure->atol))
        measure->atol = is_float ? default_atol(a, b, coarse_models) : 0;
    double default_rtol = coarse_models ? 1e-2 : 1e-3;
    if (isnan(measure->rtol))
        measure->rtol = is_float ? default_rtol : 0;
}

static void add_element(struct measure *measure, double a, double b, double error)
{
    measure->not_finite += !isfinite(a);
    if (error > 0) {
        measure->error_sum += error;
        measure->absolute = MAX(measure->absolute, error);
        if (a != 0)
            measure->relative = MAX(measure->relative, isinf(error) ? error : error / fabs(a));
    }
    bool is_off = isinf(error) || error > measure->atol + measure->rtol * fabs(a);
    if (is_off && error > measure->worst_error) {
        measure->worst = measure->count;
        measure->worst_error = error;
        measure->worst_a = a;
        measure->worst_b = b;
    }
    measure->off += is_off;
    measure->count++;
}

static double real_error(double a, double b)
{
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static void add_numbers(struct measure *measure, const graft_tensor *a, const graft_tensor *b)
{
    bool is_float = graft_dtype_is_float(graft_tensor_dtype(a));
    double x[BLOCK], y[BLOCK];
    uint64_t whole_x[BLOCK], whole_y[BLOCK]; /* doubles do not tell large integers apart */
    choose_tolerance(measure, a, b);
    for (int64_t first = 0; first < graft_tensor_count(a); first += BLOCK) {
        int64_t length = read_block(a, first, GRAFT_FLOAT64, x);
        bool is_read = length && read_block(b, first, GRAFT_FLOAT64, y);
        if (is_read && !is_float)
            is_read = read_block(a, first, GRAFT_UINT64, whole_x) && read_block(b, first, GRAFT_UINT64, whole_y);
        if (!is_read) {
            measure->mismatch = "the elements cannot be read";
            return;
        }
        for (int64_t i = 0; i < length; i++) {
            double error = real_error(x[i], y[i]);
            if (!is_float && error == 0)
                error = (double)(MAX(whole_x[i], whole_y[i]) - MIN(whole_x[i], whole_y[i]));
            add_element(measure, x[i], y[i], error);
        }
    }
}

static bool same_shape(const graft_tensor *a, const graft_tensor *b)
{
    graft_ints x = graft_tensor_shape(a), y = graft_tensor_shape(b);
    return graft_tensor_count(a) == graft_tensor_count(b) && x.count == y.count &&
           (!x.count || memcmp(x.items, y.items, (size_t)x.count * sizeof *x.items) == 0);
}

static void add_tensors(struct measure *measure, const graft_tensor *a, const graft_tensor *b)
{
    graft_dtype dtype = graft_tensor_dtype(a);
    bool is_container = graft_tensor_kind(a) != GRAFT_KIND_TENSOR;
    bool are_floats = graft_dtype_is_float(dtype) && graft_dtype_is_float(graft_tensor_dtype(b));
    if (graft_tensor_kind(a) != graft_tensor_kind(b) || !(is_container || are_floats || dtype == graft_tensor_dtype(b)))
        measure->mismatch = "the types differ";
    else if (!same_shape(a, b))
        measure->mismatch = "the shapes differ";
    else if (is_container)
        for (int64_t i = 0; i < graft_tensor_count(a); i++)
            add_tensors(measure, graft_tensor_part(a, i), graft_tensor_part(b, i));
    else if (are_floats || graft_dtype_is_integer(dtype) || dtype == GRAFT_BOOL)
        add_numbers(measure, a, b);
    else if (graft_tensor_equal(a, b))
        measure->count += graft_tensor_count(a);
    else
        measure->mismatch = "the elements differ";
}

/* JSON has no numbers for these. */
static json_t *json_number(double number)
{
    if (isnan(number))
        return json_string("nan");
    if (isinf(number))
        return json_string(number > 0 ? "inf" : "-inf");
    return json_real(number);
}

json_t *measure_difference(struct tolerance tolerance, const graft_tensor *a, const graft_tensor *b, int coarse_models)
{
    struct measure measure = {.given = tolerance, .coarse_models = coarse_models};
    if (a && b)
        add_tensors(&measure, a, b);
    else
        measure.mismatch = a ? "the second model lacks it" : "the first model lacks it";
    g_autofree char *a_form = a ? caption_of_form(a) : NULL;
    g_autofree char *b_form = b ? caption_of_form(b) : NULL;
    json_t *entry = json_pack("{sb ss? ss? ss?}", "agrees", !measure.mismatch && !measure.off, "a_type", a_form,
                              "b_type", b_form, "mismatch", measure.mismatch);
    if (measure.mismatch)
        return entry;
    json_t *worst = measure.off ? json_pack("{sI so so}", "index", (json_int_t)measure.worst, "a",
                                            json_number(measure.worst_a), "b", json_number(measure.worst_b))
                                : NULL;
    json_object_update_new(entry, json_pack("{sI sI sI so so sf sf so?}", "elements", (json_int_t)measure.count, "off",
                                            (json_int_t)measure.off, "not_finite", (json_int_t)measure.not_finite,
                                            "absolute_error", json_number(measure.absolute), "relative_error",
                                            json_number(measure.relative), "atol", measure.atol, "rtol", measure.rtol,
                                            "worst", worst));
    json_object_set_new(entry, "mean_error", json_number(measure.error_sum / (double)MAX(measure.count, 1)));
    return entry;
}
