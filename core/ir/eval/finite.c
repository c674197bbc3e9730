#include "core/ir/eval/finite.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/recipe.h"

#include <float.h>
#include <graft/parallel.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 14, ELEMENTS_PER_THREAD = 1 << 17, LANES = 16 };

/* Each thread takes one share of the elements. */
struct search {
    const graft_tensor *tensor;
    int64_t share;
    atomic_bool is_finite;
};

static bool is_finite(double element, G_GNUC_UNUSED void *data)
{
    return isfinite(element);
}

/* Whole lanes let the compiler test vectors. */
GRAFT_PER_CPU static bool lanes_are_finite(const float *elements, int64_t count)
{
    int outside[LANES] = {0}, any = 0;
    for (int64_t i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            outside[lane] |= !(fabsf(elements[i + lane]) <= FLT_MAX);
    for (int lane = 0; lane < LANES; lane++)
        any |= outside[lane];
    return !any;
}

/* Every type but double fits in a float. */
static bool range_is_finite(const graft_tensor *tensor, int64_t first, int64_t end)
{
    g_autofree float *block = g_new(float, MIN(end - first, BLOCK_ELEMENTS) + LANES);
    for (; first < end; first += BLOCK_ELEMENTS) {
        int64_t length = MIN(end - first, BLOCK_ELEMENTS);
        memset(block + length, 0, LANES * sizeof *block);
        if (!graft_tensor_read(tensor, first, length, GRAFT_FLOAT32, block) || !lanes_are_finite(block, length))
            return false;
    }
    return true;
}

static void search_share(void *data, int64_t index)
{
    struct search *search = data;
    struct recipe_cache *cache = recipe_cache_enter();
    int64_t end = MIN((index + 1) * search->share, graft_tensor_count(search->tensor));
    if (!range_is_finite(search->tensor, index * search->share, end))
        search->is_finite = false;
    recipe_cache_leave(cache);
}

bool tensor_is_finite(const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || !graft_dtype_is_float(dtype))
        return true;
    if (dtype == GRAFT_FLOAT64)
        return graft_tensor_all(tensor, is_finite, NULL);
    const graft_node *instance = recipe_instance(tensor);
    int64_t count = graft_tensor_count(tensor), grain = instance ? tensor_grain(tensor, node_model(instance)) : 0;
    if (grain == 0 || count < MAX(2 * ELEMENTS_PER_THREAD, grain + 1))
        return range_is_finite(tensor, 0, count);
    int64_t threads = MIN(count / ELEMENTS_PER_THREAD, graft_thread_count());
    struct search search = {tensor, ((count - 1) / threads / grain + 1) * grain, true};
    graft_parallel_for((count - 1) / search.share + 1, search_share, &search);
    return search.is_finite;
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
    return !tensor_is_finite(tensor) && sources_are_finite(tensor);
}
