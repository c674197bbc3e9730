#include "core/ir/eval/finite.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/recipe.h"

#include <graft/parallel.h>
#include <stdatomic.h>
#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 14, ELEMENTS_PER_THREAD = 1 << 17, LANES = 16 };

/* Each thread takes one share of the elements. */
struct search {
    const graft_tensor *tensor;
    int64_t share;
    atomic_bool is_finite;
};

/* Whole lanes let the compiler test vectors. A word is not finite if all bits of its exponent are set. */
GRAFT_PER_CPU static bool words_are_finite(const uint32_t *words, int64_t count, const uint32_t exponents[LANES])
{
    uint32_t outside[LANES] = {0}, any = 0;
    for (int64_t i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            outside[lane] |= (words[i + lane] & exponents[lane]) == exponents[lane];
    for (int lane = 0; lane < LANES; lane++)
        any |= exponents[lane] ? outside[lane] : 0;
    return !any;
}

/* Every type but double fits in a float. A double has its exponent in the second of two words. */
static bool range_is_finite(const graft_tensor *tensor, int64_t first, int64_t end)
{
    graft_dtype as = graft_tensor_dtype(tensor) == GRAFT_FLOAT64 ? GRAFT_FLOAT64 : GRAFT_FLOAT32;
    int64_t words_each = as == GRAFT_FLOAT64 ? 2 : 1;
    uint32_t exponents[LANES];
    for (int lane = 0; lane < LANES; lane++)
        exponents[lane] = as == GRAFT_FLOAT64 ? lane % 2 * 0x7FF00000 : 0x7F800000;
    g_autofree uint32_t *block = g_new(uint32_t, MIN(end - first, BLOCK_ELEMENTS) * words_each + LANES);
    for (; first < end; first += BLOCK_ELEMENTS) {
        int64_t length = MIN(end - first, BLOCK_ELEMENTS);
        memset(block + length * words_each, 0, LANES * sizeof *block);
        if (!graft_tensor_read(tensor, first, length, as, block) ||
            !words_are_finite(block, length * words_each, exponents))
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
