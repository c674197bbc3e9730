#include "core/host/verify/compare.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 2048, MOST_BLOCKS = 32 };
#define MASKED_FROM 1e30 /* models write the lowest float for minus infinity */

static int64_t block_count(const graft_tensor *tensor)
{
    return MIN((graft_tensor_count(tensor) + BLOCK - 1) / BLOCK, MOST_BLOCKS);
}

/* Returns the number of elements read, from `first` on. */
static int64_t read_block(const graft_tensor *tensor, int64_t block, graft_dtype as, void *buffer, int64_t *first)
{
    int64_t count = graft_tensor_count(tensor);
    *first = count <= (int64_t)BLOCK * MOST_BLOCKS ? block * BLOCK : (count - BLOCK) * block / (MOST_BLOCKS - 1);
    int64_t length = MIN(count - *first, BLOCK);
    return graft_tensor_read(tensor, *first, length, as, buffer) ? length : 0;
}

double tensor_magnitude(const graft_tensor *tensor)
{
    double largest = 0, numbers[BLOCK];
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || !graft_dtype_is_float(graft_tensor_dtype(tensor)))
        return 0;
    for (int64_t block = 0, first; block < block_count(tensor); block++)
        for (int64_t i = read_block(tensor, block, GRAFT_FLOAT64, numbers, &first); i-- > 0;)
            if (fabs(numbers[i]) < MASKED_FROM)
                largest = MAX(largest, fabs(numbers[i]));
    return largest;
}

struct findings {
    int64_t compared, different;
    int64_t worst_index;
    double worst_error, worst_old, worst_new;
};

static void note_difference(struct findings *found, int64_t index, double old, double replacement)
{
    double error = isnan(old - replacement) ? INFINITY : fabs(old - replacement);
    if (found->different++ == 0 || error > found->worst_error)
        *found = (struct findings){found->compared, found->different, index, error, old, replacement};
}

static void compare_floats(const graft_tensor *old, const graft_tensor *replacement, struct tolerance tolerance,
                           struct findings *found)
{
    bool exact = tolerance.promise == GRAFT_PROMISE_EXACT;
    /* Attributes are float32 whatever the data is, so doubles get no tighter bound than that allows. */
    double share = tolerance.epsilon > 1e-4 ? 8 * tolerance.epsilon : MAX(256 * tolerance.epsilon, 2e-6);
    if (exact)
        share = 0;
    double scale = exact ? 0 : MAX(tensor_magnitude(old), tolerance.least_scale);
    double slack = MAX(share * scale, MIN(16 * tolerance.epsilon * tolerance.intermediate, scale / 100));
    double a[BLOCK], b[BLOCK];
    for (int64_t block = 0, first; block < block_count(old); block++) {
        int64_t length = MIN(read_block(old, block, GRAFT_FLOAT64, a, &first),
                             read_block(replacement, block, GRAFT_FLOAT64, b, &first));
        for (int64_t i = 0; i < length; i++) {
            if (!exact && !isfinite(a[i])) /* real arithmetic says nothing here */
                continue;
            found->compared++;
            if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i])) && !(fabs(a[i] - b[i]) <= MAX(slack, share * fabs(a[i]))))
                note_difference(found, first + i, a[i], b[i]);
        }
    }
}

static void compare_integers(const graft_tensor *old, const graft_tensor *replacement, struct findings *found)
{
    int64_t a[BLOCK], b[BLOCK];
    for (int64_t block = 0, first; block < block_count(old); block++) {
        int64_t length =
            MIN(read_block(old, block, GRAFT_INT64, a, &first), read_block(replacement, block, GRAFT_INT64, b, &first));
        found->compared += length;
        for (int64_t i = 0; i < length; i++)
            if (a[i] != b[i])
                note_difference(found, first + i, (double)a[i], (double)b[i]);
    }
}

static bool same_form(const graft_tensor *a, const graft_tensor *b)
{
    graft_ints x = graft_tensor_shape(a), y = graft_tensor_shape(b);
    return graft_tensor_kind(a) == graft_tensor_kind(b) && graft_tensor_count(a) == graft_tensor_count(b) &&
           (graft_tensor_kind(a) != GRAFT_KIND_TENSOR || graft_tensor_dtype(a) == graft_tensor_dtype(b)) &&
           x.count == y.count && (!x.count || memcmp(x.items, y.items, (size_t)x.count * sizeof *x.items) == 0);
}

static void append_form(GString *text, const graft_tensor *tensor)
{
    graft_ints shape = graft_tensor_shape(tensor);
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR) {
        g_string_append_printf(text, "%" G_GINT64_FORMAT " parts", graft_tensor_count(tensor));
        return;
    }
    g_string_append_printf(text, "%s[", graft_dtype_name(graft_tensor_dtype(tensor)));
    for (int axis = 0; axis < shape.count; axis++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, axis ? "," : "", shape.items[axis]);
    g_string_append_c(text, ']');
}

/* Under "requantizes" a few elements may land on the next step. Between floats the step is not known. */
static bool is_forgiven(const struct findings *found, struct tolerance tolerance, bool is_float)
{
    double allowed = (double)found->compared * MAX(0.005, 64 * tolerance.epsilon) + (found->compared >= 64);
    return tolerance.promise == GRAFT_PROMISE_REQUANTIZES && (double)found->different <= allowed &&
           (is_float ? isfinite(found->worst_error) : found->worst_error <= 1);
}

char *tensors_differ(const graft_tensor *old, const graft_tensor *replacement, struct tolerance tolerance,
                     int64_t *count)
{
    if (!same_form(old, replacement)) {
        GString *text = g_string_new("it was ");
        append_form(text, old);
        append_form(g_string_append(text, " and is now "), replacement);
        return g_string_free(text, false);
    }
    graft_dtype dtype = graft_tensor_dtype(old);
    struct findings found = {.compared = graft_tensor_count(old) == 0};
    char *difference = NULL;
    if (graft_tensor_kind(old) != GRAFT_KIND_TENSOR) {
        for (int64_t i = 0; !difference && i < graft_tensor_count(old); i++)
            difference = tensors_differ(graft_tensor_part(old, i), graft_tensor_part(replacement, i), tolerance, count);
    } else if (graft_dtype_is_float(dtype)) {
        compare_floats(old, replacement, tolerance, &found);
    } else if (graft_dtype_is_integer(dtype) || dtype == GRAFT_BOOL) {
        compare_integers(old, replacement, &found);
    } else {
        found.compared++;
        difference = graft_tensor_equal(old, replacement) ? NULL : g_strdup("its elements differ");
    }
    *count += found.compared;
    if (!found.different || is_forgiven(&found, tolerance, graft_dtype_is_float(dtype)))
        return difference;
    return g_strdup_printf("%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " elements differ; element %" G_GINT64_FORMAT
                           " was %.9g and is now %.9g",
                           found.different, found.compared, found.worst_index, found.worst_old, found.worst_new);
}
