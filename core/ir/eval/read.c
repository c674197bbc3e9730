#include "core/ir/eval/read.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/recipe.h"

#include <graft/parallel.h>
#include <stdatomic.h>

enum { ELEMENTS_OF_A_JOB = 1 << 17 };

struct reading {
    const graft_tensor *tensor;
    graft_dtype as;
    char *buffer;
    atomic_bool has_failed;
};

static void read_share(void *data, int64_t index)
{
    struct reading *reading = data;
    struct recipe_cache *cache = recipe_cache_enter();
    int64_t first = index * ELEMENTS_OF_A_JOB,
            count = MIN(ELEMENTS_OF_A_JOB, graft_tensor_count(reading->tensor) - first);
    if (!graft_tensor_read(reading->tensor, first, count, reading->as,
                           reading->buffer + (size_t)first * graft_dtype_size(reading->as)))
        reading->has_failed = true;
    recipe_cache_leave(cache);
}

bool tensor_read_all(const graft_tensor *tensor, const graft_model *model, graft_dtype as, void *buffer)
{
    int64_t count = graft_tensor_count(tensor);
    if (count < 2 * (int64_t)ELEMENTS_OF_A_JOB || tensor_grain(tensor, model) != 1 || graft_thread_count() == 1)
        return graft_tensor_read(tensor, 0, count, as, buffer);
    struct reading reading = {tensor, as, buffer, false};
    graft_parallel_for((count - 1) / ELEMENTS_OF_A_JOB + 1, read_share, &reading);
    return !reading.has_failed;
}
