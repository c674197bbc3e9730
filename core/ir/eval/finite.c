#include "core/ir/eval/finite.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/recipe.h"

#include <graft/parallel.h>
#include <math.h>
#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 14, ELEMENTS_PER_THREAD = 1 << 18, LANES = 16 };

/* Each thread takes one share of the elements. */
struct search {
    const graft_tensor *tensor;
    int64_t share;
    double *largest; /* of each share */
};

/* Without its sign, a float orders as an integer does, and NaN comes last. Whole lanes let the compiler use vectors. */
GRAFT_PER_CPU static int32_t largest_word(const int32_t *words, int64_t count, const int32_t masks[LANES])
{
    int32_t largest[LANES] = {0}, overall = 0;
    for (int64_t i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            largest[lane] = MAX(largest[lane], words[i + lane] & masks[lane]);
    for (int lane = 0; lane < LANES; lane++)
        overall = MAX(overall, largest[lane]);
    return overall;
}

/* The largest magnitude, or for doubles just above it, since only their second word is read. Every other type fits in
 * a float. It is INFINITY if an element is not finite or cannot be read. */
static double largest_in_range(const graft_tensor *tensor, int64_t first, int64_t end)
{
    bool is_double = graft_tensor_dtype(tensor) == GRAFT_FLOAT64;
    int64_t words_each = is_double ? 2 : 1;
    int32_t masks[LANES], word = 0;
    for (int lane = 0; lane < LANES; lane++)
        masks[lane] = is_double && lane % 2 == 0 ? 0 : INT32_MAX;
    g_autofree int32_t *block = g_new(int32_t, MIN(end - first, BLOCK_ELEMENTS) * words_each + LANES);
    for (; first < end; first += BLOCK_ELEMENTS) {
        int64_t length = MIN(end - first, BLOCK_ELEMENTS);
        memset(block + length * words_each, 0, LANES * sizeof *block);
        if (!graft_tensor_read(tensor, first, length, is_double ? GRAFT_FLOAT64 : GRAFT_FLOAT32, block))
            return INFINITY;
        int32_t own = largest_word(block, length * words_each, masks);
        word = MAX(word, own);
    }
    union {
        int32_t words[2];
        float single;
        double both;
    } bits = {{is_double ? -1 : word, word}};
    double largest = is_double ? bits.both : bits.single;
    return isnan(largest) ? INFINITY : largest;
}

static void search_share(void *data, int64_t index)
{
    struct search *search = data;
    struct recipe_cache *cache = recipe_cache_enter();
    int64_t end = MIN((index + 1) * search->share, graft_tensor_count(search->tensor));
    search->largest[index] = largest_in_range(search->tensor, index * search->share, end);
    recipe_cache_leave(cache);
}

/* Threads read it if it belongs to `model`, which may be NULL. */
static double largest_magnitude(const graft_tensor *tensor, const graft_model *model)
{
    int64_t count = graft_tensor_count(tensor), grain = model ? tensor_grain(tensor, model) : 0;
    if (grain == 0 || count < MAX(2 * ELEMENTS_PER_THREAD, grain + 1))
        return largest_in_range(tensor, 0, count);
    int64_t threads = MIN(count / ELEMENTS_PER_THREAD, graft_thread_count());
    g_autofree double *found = g_new0(double, threads);
    struct search search = {tensor, ((count - 1) / threads / grain + 1) * grain, found};
    graft_parallel_for((count - 1) / search.share + 1, search_share, &search);
    double largest = 0;
    for (int64_t i = 0; i < threads; i++)
        largest = MAX(largest, found[i]);
    return largest;
}

bool tensor_is_finite(const graft_tensor *tensor)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || !graft_dtype_is_float(graft_tensor_dtype(tensor)))
        return true;
    const graft_node *instance = recipe_instance(tensor);
    return isfinite(largest_magnitude(tensor, instance ? node_model(instance) : NULL));
}

/* Types of one byte may lack a sign or a zero, and so make NaN of a small number. */
static bool is_bounded(const graft_tensor *tensor)
{
    const graft_node *instance = recipe_instance(tensor);
    return instance && graft_node_has_trait(instance, GRAFT_OP_BOUNDED) &&
           graft_dtype_is_float(graft_tensor_dtype(tensor)) && graft_dtype_size(graft_tensor_dtype(tensor)) > 1;
}

/* No element is larger in magnitude; INFINITY if one may not be finite. Behind bounded ops only the sources are read.
 */
static double bound_magnitude(const graft_tensor *tensor, const graft_model *model)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (!graft_dtype_is_float(dtype))
        return MAX(graft_dtype_highest(dtype), -graft_dtype_lowest(dtype));
    if (!is_bounded(tensor))
        return largest_magnitude(tensor, model);
    const graft_node *instance = recipe_instance(tensor);
    double bound = 2; /* leaves room for rounding */
    for (int i = 0; i < instance->input_count; i++) {
        const graft_tensor *input = graft_value_stored(instance->inputs[i].value);
        bool is_index = graft_node_has_trait(instance, GRAFT_OP_MOVES_DATA) && graft_tensor_dtype(input) != dtype;
        bound *= input && !is_index ? 1 + bound_magnitude(input, model) : 1;
    }
    return bound <= graft_dtype_highest(dtype) ? bound : INFINITY;
}

static bool sources_are_finite(const graft_tensor *tensor)
{
    const graft_node *instance = recipe_instance(tensor);
    for (int i = 0; instance && i < instance->input_count; i++)
        if (!sources_are_finite(graft_value_stored(instance->inputs[i].value)))
            return false;
    return instance || tensor_is_finite(tensor);
}

bool recipe_overflows(const graft_tensor *tensor)
{
    if (is_bounded(tensor) && isfinite(bound_magnitude(tensor, node_model(recipe_instance(tensor)))))
        return false;
    return !tensor_is_finite(tensor) && sources_are_finite(tensor);
}
