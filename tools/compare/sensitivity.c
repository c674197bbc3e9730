#include "tools/compare/sensitivity.h"
#include "tools/common/json.h"

#include <math.h>

/* Two draws of a chaotic model's mean error are seldom further apart. Its largest error varies too much to go by. */
enum { SAME_ORDER = 3 };

enum { BLOCK = 2048 };

/* Returns whether any has changed. */
static bool perturb_numbers(double *numbers, int64_t count, graft_dtype dtype, GRand *random)
{
    double smallest = graft_dtype_smallest_normal(dtype), epsilon = graft_dtype_epsilon(dtype);
    bool is_changed = false;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(numbers[i]) || numbers[i] == floor(numbers[i]))
            continue;
        double unit = ldexp(epsilon, ilogb(MAX(fabs(numbers[i]), smallest)));
        numbers[i] += g_rand_boolean(random) ? unit : -unit;
        is_changed = true;
    }
    return is_changed;
}

graft_tensor *perturb_tensor(const graft_tensor *tensor, GRand *random)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || !graft_dtype_is_float(dtype))
        return NULL;
    int64_t count = graft_tensor_count(tensor);
    g_autofree char *elements = g_try_malloc_n((size_t)count, graft_dtype_size(dtype));
    double numbers[BLOCK];
    bool is_changed = false;
    for (int64_t first = 0; elements && first < count; first += BLOCK) {
        int64_t length = MIN(count - first, BLOCK);
        if (!graft_tensor_read(tensor, first, length, GRAFT_FLOAT64, numbers))
            return NULL;
        is_changed |= perturb_numbers(numbers, length, dtype, random);
        graft_dtype_convert(GRAFT_FLOAT64, numbers, dtype, elements + first * graft_dtype_size(dtype), length);
    }
    return is_changed ? graft_tensor_new(dtype, graft_tensor_shape(tensor), dtype, elements) : NULL;
}

static void add_differing(json_t *differing, const json_t *entries, size_t most)
{
    for (size_t i = 0; i < json_array_size(entries) && json_array_size(differing) < most; i++)
        if (!is_true_at(json_array_get(entries, i), "agrees"))
            json_array_append(differing, json_array_get(entries, i));
}

json_t *differing_entries(const json_t *report)
{
    json_t *differing = json_array();
    add_differing(differing, json_object_get(report, "outputs"), SIZE_MAX);
    add_differing(differing, json_object_get(report, "inner"), 1);
    return differing;
}

static double mean_error(const json_t *entry)
{
    const json_t *error = json_object_get(entry, "mean_error");
    return json_is_number(error) ? json_number_value(error) : INFINITY;
}

bool is_within_sensitivity(const json_t *entry)
{
    const json_t *own = json_object_get(entry, "sensitivity");
    if (!own || is_true_at(own, "agrees"))
        return false;
    if (*text_at(entry, "mismatch") || *text_at(own, "mismatch"))
        return g_str_equal(text_at(entry, "mismatch"), text_at(own, "mismatch"));
    /* A few elements that sit on a step must not excuse a difference in all the others. */
    if (number_at(own, "off") * SAME_ORDER < number_at(entry, "off"))
        return false;
    return mean_error(own) * SAME_ORDER >= mean_error(entry);
}
