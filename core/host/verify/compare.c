#include "core/host/verify/compare.h"

#include "core/host/verify/noise.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 2048, MOST_BLOCKS = 32, MOST_BLOCKS_OF_CHANNELS = 1024, RUN = 64 };

static int64_t block_count(const graft_tensor *tensor, int64_t most)
{
    return MIN((graft_tensor_count(tensor) + BLOCK - 1) / BLOCK, most);
}

/* Returns the number of elements read, from `first` on. */
static int64_t read_block(const graft_tensor *tensor, int64_t block, int64_t most, graft_dtype as, void *buffer,
                          int64_t *first)
{
    int64_t count = graft_tensor_count(tensor);
    *first = count <= BLOCK * most ? block * BLOCK : (count - BLOCK) * block / (most - 1);
    int64_t length = MIN(count - *first, BLOCK);
    return graft_tensor_read(tensor, *first, length, as, buffer) ? length : 0;
}

/* Fills the last run with zeros. Magnitudes are in the order of their bits, and the compiler vectorises only loops
 * of a fixed length that compare integers. */
GRAFT_PER_CPU static void widen_magnitudes(struct magnitudes *found, double numbers[BLOCK], int64_t length)
{
    for (; length % RUN; length++)
        numbers[length] = 0;
    const int64_t infinity = (int64_t)bits_of(INFINITY);
    int64_t smallest = (int64_t)bits_of(found->smallest), largest = (int64_t)bits_of(found->largest), beyond = 0;
    for (const double *run = numbers; run < numbers + length; run += RUN)
        for (int i = 0; i < RUN; i++) {
            int64_t bits = (int64_t)bits_of(fabs(run[i])), is_beyond = -(int64_t)(bits >= infinity);
            int64_t nonzero = bits | (infinity & -(int64_t)(bits == 0)), finite = bits & ~is_beyond;
            smallest = MIN(smallest, nonzero);
            largest = MAX(largest, finite);
            beyond |= is_beyond;
        }
    memcpy(&found->smallest, &smallest, sizeof smallest);
    memcpy(&found->largest, &largest, sizeof largest);
    found->is_finite &= !beyond;
}

struct magnitudes tensor_magnitudes(const graft_tensor *tensor)
{
    struct magnitudes found = {.smallest = INFINITY, .is_finite = true};
    bool has_floats =
        graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR && graft_dtype_is_float(graft_tensor_dtype(tensor));
    double numbers[BLOCK];
    for (int64_t block = 0, first; has_floats && block < block_count(tensor, MOST_BLOCKS); block++)
        widen_magnitudes(&found, numbers, read_block(tensor, block, MOST_BLOCKS, GRAFT_FLOAT64, numbers, &first));
    return found.largest ? found : (struct magnitudes){1, 1, found.is_finite};
}

double relative_tolerance(graft_dtype dtype)
{
    double epsilon = graft_dtype_bits(dtype) >= 16 ? graft_dtype_epsilon(dtype) : 0;
    if (epsilon == 0 || epsilon > FLT_EPSILON)
        return 4 * epsilon;
    /* Attributes are float32 whatever the data is, so doubles get no tighter bound than that allows. */
    return MAX(256 * epsilon, 2e-6);
}

static void add_mismatch(struct comparison *comparison, int64_t index, double old, double replacement, double error)
{
    struct mismatch mismatch = {comparison->leaves->len, index, old, replacement, error, {0, 0}};
    g_array_append_val(comparison->mismatches, mismatch);
}

/* The usual case, in a loop without branches. */
GRAFT_PER_CPU static bool are_finite_and_near(const double *a, const double *b, double share)
{
    int64_t near = 0;
    for (int64_t i = 0; i < RUN; i++)
        near += (fabs(a[i] - b[i]) <= share * fabs(a[i])) & (fabs(a[i]) <= DBL_MAX);
    return near == RUN;
}

static void compare_floats(struct comparison *comparison, struct leaf *leaf, bool is_exact)
{
    double share = is_exact ? 0 : relative_tolerance(graft_tensor_dtype(leaf->old)) / comparison->strictness;
    double a[BLOCK], b[BLOCK];
    for (int64_t block = 0, first; block < block_count(leaf->old, comparison->most_blocks); block++) {
        int64_t length = read_block(leaf->old, block, comparison->most_blocks, GRAFT_FLOAT64, a, &first);
        length = length ? read_block(leaf->replacement, block, comparison->most_blocks, GRAFT_FLOAT64, b, &first) : 0;
        comparison->is_unreadable |= !length;
        struct magnitudes found = {INFINITY, leaf->magnitude, true};
        widen_magnitudes(&found, a, length);
        leaf->magnitude = found.largest;
        for (int64_t i = 0; i < length; i++) {
            if (i % RUN == 0 && i + RUN <= length && are_finite_and_near(a + i, b + i, share)) {
                leaf->compared += RUN;
                i += RUN - 1;
                continue;
            }
            if (is_exact ? isnan(a[i]) && isnan(b[i]) : !isfinite(a[i]))
                continue;
            leaf->compared++;
            leaf->magnitude = MAX(leaf->magnitude, fabs(a[i]));
            double error = fabs(a[i] - b[i]);
            if (a[i] != b[i] && !(error <= share * fabs(a[i])))
                add_mismatch(comparison, first + i, a[i], b[i], isnan(error) ? INFINITY : error);
        }
    }
}

static void compare_integers(struct comparison *comparison, struct leaf *leaf)
{
    bool is_unsigned = graft_tensor_dtype(leaf->old) == GRAFT_UINT64;
    int64_t a[BLOCK], b[BLOCK];
    leaf->magnitude = INFINITY; /* they are not rounded */
    for (int64_t block = 0, first; block < block_count(leaf->old, comparison->most_blocks); block++) {
        int64_t length = read_block(leaf->old, block, comparison->most_blocks, GRAFT_INT64, a, &first);
        length = length ? read_block(leaf->replacement, block, comparison->most_blocks, GRAFT_INT64, b, &first) : 0;
        comparison->is_unreadable |= !length;
        leaf->compared += length;
        for (int64_t i = 0; i < length; i++) {
            if (a[i] == b[i])
                continue;
            double old = is_unsigned ? (double)(uint64_t)a[i] : (double)a[i];
            double replacement = is_unsigned ? (double)(uint64_t)b[i] : (double)b[i];
            add_mismatch(comparison, first + i, old, replacement, MAX(fabs(old - replacement), 1));
        }
    }
}

bool same_form(const graft_tensor *a, const graft_tensor *b)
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

char *comparison_add(struct comparison *comparison, guint output, const graft_tensor *old,
                     const graft_tensor *replacement, bool is_exact)
{
    if (!same_form(old, replacement)) {
        GString *text = g_string_new("it was ");
        append_form(text, old);
        append_form(g_string_append(text, " and is now "), replacement);
        return g_string_free(text, false);
    }
    graft_dtype dtype = graft_tensor_dtype(old);
    struct leaf leaf = {.output = output, .old = old, .replacement = replacement};
    char *difference = NULL;
    if (graft_tensor_count(old) == 0) {
        leaf.compared = 1; /* its shape */
    } else if (graft_tensor_kind(old) != GRAFT_KIND_TENSOR) {
        for (int64_t i = 0; !difference && i < graft_tensor_count(old); i++)
            difference = comparison_add(comparison, output, graft_tensor_part(old, i),
                                        graft_tensor_part(replacement, i), is_exact);
        return difference;
    } else if (graft_dtype_is_float(dtype)) {
        compare_floats(comparison, &leaf, is_exact);
    } else if (graft_dtype_is_integer(dtype) || dtype == GRAFT_BOOL) {
        compare_integers(comparison, &leaf);
    } else {
        leaf.compared = 1;
        difference = graft_tensor_equal(old, replacement) ? NULL : g_strdup("its elements differ");
    }
    g_array_append_val(comparison->leaves, leaf);
    return difference;
}

static void append_element(GString *text, const graft_tensor *tensor, int64_t index)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (graft_dtype_is_float(dtype))
        g_string_append_printf(text, "%.*g", dtype == GRAFT_FLOAT64 ? 17 : 9, graft_tensor_float(tensor, index));
    else if (dtype == GRAFT_UINT64)
        g_string_append_printf(text, "%" G_GUINT64_FORMAT, (uint64_t)graft_tensor_int(tensor, index));
    else
        g_string_append_printf(text, "%" G_GINT64_FORMAT, graft_tensor_int(tensor, index));
}

char *comparison_describe(const struct comparison *comparison, guint *output)
{
    const struct mismatch *worst = mismatch_at(comparison, 0);
    guint count = 1;
    for (; count < comparison->mismatches->len && mismatch_at(comparison, count)->leaf == worst->leaf; count++)
        if (mismatch_at(comparison, count)->error > worst->error)
            worst = mismatch_at(comparison, count);
    const struct leaf *leaf = leaf_at(comparison, worst->leaf);
    *output = leaf->output;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u of %" G_GINT64_FORMAT " elements differ; element %" G_GINT64_FORMAT " was ", count,
                    MIN(graft_tensor_count(leaf->old), BLOCK * comparison->most_blocks), worst->index);
    append_element(text, leaf->old, worst->index);
    append_element(g_string_append(text, " and is now "), leaf->replacement, worst->index);
    return g_string_free(text, false);
}

void comparison_init(struct comparison *comparison, bool has_channels, double strictness)
{
    *comparison = (struct comparison){.leaves = g_array_new(false, false, sizeof(struct leaf)),
                                      .mismatches = g_array_new(false, false, sizeof(struct mismatch)),
                                      .most_blocks = has_channels ? MOST_BLOCKS_OF_CHANNELS : MOST_BLOCKS,
                                      .strictness = strictness};
}

void comparison_clear(struct comparison *comparison)
{
    g_array_unref(comparison->leaves);
    g_array_unref(comparison->mismatches);
}
