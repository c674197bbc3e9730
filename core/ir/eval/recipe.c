#include "core/ir/eval/recipe.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/instance.h"
#include "core/ir/op/signature.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define LARGEST_WHOLE_BYTES (INT64_C(8) << 30)
enum {
    EAGER_BYTES = 64 << 10,
    BLOCK_ELEMENTS = 8192,
    FEW_ELEMENTS = 64,
    SMALLEST_SLAB_BYTES = 16 << 20,
    LARGEST_SLAB_BYTES = 64 << 20,
    SHORT_READ_BYTES = 2048,
    SLAB_ALIGNMENT = 32,
    MOST_OPS = 48, /* behind one recipe; this bounds the recursion of a read, and how often it repeats work */
};

struct recipe {
    graft_node *instance;
    struct recipe_cache *cache;
    graft_dtype dtype;
    int64_t count;
    double ops;             /* that run for each of its elements, or of its largest source's */
    int64_t largest_source; /* the most elements in a tensor behind it that is no recipe */
    int64_t streamed;       /* how far it has been read in order from the start */
    char *slab;             /* of an op that does not stream: all of its result, or a large part */
    int64_t slab_first;
    const struct recipe *slab_reader;
};

/* Slabs stay while the outermost recipe that needs them is being read. Two are remembered, for comparisons. */
struct recipe_cache {
    GPtrArray *holders;
    const struct recipe *reader, *previous_reader;
    int depth;
};

static const struct tensor_source recipe_source;

struct recipe_cache *recipe_cache_new(void)
{
    struct recipe_cache *cache = g_new0(struct recipe_cache, 1);
    cache->holders = g_ptr_array_new();
    return cache;
}

void recipe_cache_free(struct recipe_cache *cache)
{
    g_ptr_array_unref(cache->holders);
    g_free(cache);
}

static void drop_slabs_of(struct recipe_cache *cache, const struct recipe *reader)
{
    for (guint i = cache->holders->len; i-- > 0;) {
        struct recipe *holder = cache->holders->pdata[i];
        if (holder->slab_reader != reader && holder != reader)
            continue;
        g_ptr_array_remove_index_fast(cache->holders, i);
        g_clear_pointer(&holder->slab, g_free);
    }
}

/* Fills `target` in the recipe's own type. */
static char *compute_block(const struct recipe *recipe, int64_t first, int64_t count, void *target)
{
    graft_call call;
    struct evaluation evaluation = {0};
    call_init(&call, recipe->instance);
    call.evaluation = &evaluation;
    call.results[0].type = recipe->instance->outputs[0]->type;
    call.first = first;
    call.count = count;
    call.target = target;
    if (graft_call_charge(&call, BLOCK_WORK + (double)count * (double)graft_dtype_size(recipe->dtype)))
        call_compute(&call);
    const struct result *result = &call.results[0];
    bool filled =
        call.failure || result->buffer == target ||
        (result->tensor && graft_tensor_read(result->tensor, first, count, recipe->dtype, target)) ||
        (result->buffer && graft_dtype_convert(result->buffer_dtype, result->buffer, recipe->dtype, target, count));
    char *failure = filled ? g_steal_pointer(&call.failure) : g_strdup("its kernel gives no result");
    call_clear(&call);
    return failure;
}

static bool read_by_range(const struct recipe *recipe, int64_t first, int64_t count, graft_dtype as, char *buffer)
{
    g_autofree void *own =
        as == recipe->dtype ? NULL : g_malloc_n((size_t)MIN(count, BLOCK_ELEMENTS), graft_dtype_size(recipe->dtype));
    for (int64_t done = 0; done < count; done += BLOCK_ELEMENTS) {
        int64_t length = MIN(count - done, BLOCK_ELEMENTS);
        char *target = buffer + (size_t)done * graft_dtype_size(as);
        g_autofree char *failure = compute_block(recipe, first + done, length, own ? own : target);
        if (failure || (own && !graft_dtype_convert(recipe->dtype, own, as, target, length)))
            return false;
    }
    return true;
}

/* How many elements are computed and held at once. */
static int64_t slab_length(const struct recipe *recipe)
{
    int64_t shape[GRAFT_MAX_RANK], steps = 1, size = (int64_t)graft_dtype_size(recipe->dtype);
    type_static_shape(recipe->instance->outputs[0]->type, shape);
    for (int axis = 0; steps == 1; axis++)
        steps = shape[axis];
    if (!graft_node_has_trait(recipe->instance, GRAFT_OP_BY_SLAB))
        return recipe->count;
    /* Each step may come from a column of the input, and short reads of its rows cost more than a larger slab. */
    int64_t step = recipe->count / steps,
            bytes = CLAMP(step * SHORT_READ_BYTES, SMALLEST_SLAB_BYTES, LARGEST_SLAB_BYTES);
    int64_t slabs = (recipe->count * size + bytes - 1) / bytes;
    return MIN(((steps + slabs - 1) / slabs + SLAB_ALIGNMENT - 1) / SLAB_ALIGNMENT * SLAB_ALIGNMENT,
               MAX(2 * bytes / (step * size), 1)) *
           step;
}

static bool compute_slab(struct recipe *recipe, int64_t first, int64_t count)
{
    g_ptr_array_remove_fast(recipe->cache->holders, recipe);
    g_clear_pointer(&recipe->slab, g_free);
    void *slab = g_try_malloc_n((size_t)count, graft_dtype_size(recipe->dtype));
    g_autofree char *failure = slab ? compute_block(recipe, first, count, slab) : NULL;
    if (!slab || failure) {
        g_free(slab);
        return false;
    }
    recipe->slab = slab;
    recipe->slab_first = first;
    g_ptr_array_add(recipe->cache->holders, recipe);
    return true;
}

static bool read_from_slabs(struct recipe *recipe, int64_t first, int64_t count, graft_dtype as, char *buffer)
{
    int64_t length = slab_length(recipe);
    if (count == recipe->count && count <= length && as == recipe->dtype && !recipe->slab) {
        g_autofree char *failure = compute_block(recipe, 0, count, buffer);
        return !failure;
    }
    for (int64_t at = first, part; at < first + count; at += part) {
        int64_t start = at / length * length;
        if ((!recipe->slab || recipe->slab_first != start) &&
            !compute_slab(recipe, start, MIN(length, recipe->count - start)))
            return false;
        recipe->slab_reader = recipe->cache->reader;
        part = MIN(first + count, start + length) - at;
        if (!graft_dtype_convert(recipe->dtype, recipe->slab + (size_t)(at - start) * graft_dtype_size(recipe->dtype),
                                 as, buffer + (size_t)(at - first) * graft_dtype_size(as), part))
            return false;
    }
    return true;
}

static bool streams(const graft_node *instance)
{
    return graft_node_has_trait(instance, GRAFT_OP_BY_RANGE) && !graft_node_has_trait(instance, GRAFT_OP_BY_SLAB);
}

static bool is_in_slab(const struct recipe *recipe, int64_t index)
{
    return recipe->slab && index >= recipe->slab_first && index - recipe->slab_first < slab_length(recipe);
}

static bool read_recipe(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    struct recipe *recipe = data;
    struct recipe_cache *cache = recipe->cache;
    bool is_few = count <= FEW_ELEMENTS && graft_node_has_trait(recipe->instance, GRAFT_OP_BY_RANGE);
    if (cache->depth++ == 0 && cache->reader != recipe) {
        if (cache->previous_reader != recipe)
            drop_slabs_of(cache, cache->previous_reader);
        cache->previous_reader = cache->reader;
        cache->reader = recipe;
    }
    bool read = streams(recipe->instance) || (is_few && !is_in_slab(recipe, first))
                    ? read_by_range(recipe, first, count, as, buffer)
                    : read_from_slabs(recipe, first, count, as, buffer);
    if (--cache->depth == 0) {
        recipe->streamed = first == 0 || first == recipe->streamed ? first + count : -1;
        if (recipe->streamed == recipe->count)
            drop_slabs_of(cache, recipe);
    }
    return read;
}

static bool same_recipe(const void *first, const void *second)
{
    const graft_node *a = ((const struct recipe *)first)->instance, *b = ((const struct recipe *)second)->instance;
    if (a->input_count != b->input_count || !graft_node_alike(a, b))
        return false;
    for (int i = 0; i < a->input_count; i++) {
        const graft_tensor *x = graft_value_stored(a->inputs[i].value), *y = graft_value_stored(b->inputs[i].value);
        if (x != y && !(x && y && graft_tensor_equal(x, y)))
            return false;
    }
    return true;
}

static void free_recipe(void *data)
{
    struct recipe *recipe = data;
    drop_slabs_of(recipe->cache, recipe);
    instance_free(recipe->instance);
    g_free(recipe);
}

static const struct tensor_source recipe_source = {read_recipe, same_recipe, free_recipe};

static const struct recipe *input_recipe(const graft_node *instance, int input)
{
    return tensor_source_data(graft_value_stored(instance->inputs[input].value), &recipe_source);
}

static int64_t largest_source(const graft_node *instance)
{
    int64_t largest = 0;
    for (int i = 0; i < instance->input_count; i++) {
        const struct recipe *recipe = input_recipe(instance, i);
        int64_t count =
            recipe ? recipe->largest_source : graft_tensor_count(graft_value_stored(instance->inputs[i].value));
        largest = MAX(largest, count);
    }
    return largest;
}

/* A recipe is read when no budget can stop it any more, so its work must be linear in its result and in real data. An
 * input that is larger than both, such as a huge fill behind a strided slice, counts that many times over. */
static double ops_behind(const graft_node *instance, int64_t count)
{
    int64_t source = largest_source(instance);
    double ops = 1, size = (double)MAX(count, source);
    for (int i = 0; i < instance->input_count; i++) {
        const struct recipe *recipe = input_recipe(instance, i);
        ops += recipe ? recipe->ops * MAX((double)recipe->count / size, 1) : 0;
    }
    return ops;
}

bool recipe_suits(const graft_node *instance)
{
    if (instance->output_count != 1 || !instance->outputs[0] || instance->body_count)
        return false;
    const graft_type *type = instance->outputs[0]->type;
    int64_t shape[GRAFT_MAX_RANK], count = type_static_shape(type, shape);
    int64_t bytes = count * (int64_t)graft_dtype_size(graft_type_dtype(type));
    bool safe = graft_node_has_trait(instance, GRAFT_OP_NEVER_FAILS) ||
                (graft_node_has_trait(instance, GRAFT_OP_NEVER_FAILS_ON_FLOATS) &&
                 graft_dtype_is_float(graft_type_dtype(type)));
    for (int i = 0; i < instance->input_count; i++)
        safe &= graft_value_dtype(instance->inputs[i].value) != GRAFT_STRING;
    return safe && graft_type_dtype(type) != GRAFT_STRING && bytes > EAGER_BYTES &&
           ops_behind(instance, count) <= MOST_OPS &&
           (graft_node_has_trait(instance, GRAFT_OP_BY_RANGE) || bytes <= LARGEST_WHOLE_BYTES);
}

graft_tensor *recipe_new(const graft_node *instance, char **failure)
{
    g_autofree const graft_tensor **inputs = g_new(const graft_tensor *, instance->input_count + 1);
    for (int i = 0; i < instance->input_count; i++)
        inputs[i] = graft_value_stored(instance->inputs[i].value);
    const graft_type *type = instance->outputs[0]->type;
    int64_t shape[GRAFT_MAX_RANK], count = type_static_shape(type, shape);
    struct recipe *recipe = g_new(struct recipe, 1);
    *recipe = (struct recipe){.instance = instance_new(instance, inputs),
                              .cache = node_model(instance)->recipe_cache,
                              .dtype = graft_type_dtype(type),
                              .count = count,
                              .ops = ops_behind(instance, count),
                              .largest_source = largest_source(instance)};
    recipe->instance->outputs[0]->type = type;
    double first_element[2]; /* shows now whether the kernel covers this case */
    *failure = graft_node_has_trait(instance, GRAFT_OP_BY_RANGE) ? compute_block(recipe, 0, 1, first_element) : NULL;
    if (*failure) {
        free_recipe(recipe);
        return NULL;
    }
    return tensor_new_lazy(recipe->dtype, (graft_ints){shape, graft_type_rank(type)}, &recipe_source, recipe);
}

bool tensor_is_recipe(const graft_tensor *tensor)
{
    return tensor && tensor_source_data(tensor, &recipe_source);
}

static bool is_finite(double element, G_GNUC_UNUSED void *data)
{
    return isfinite(element);
}

bool tensor_is_finite(const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || !graft_dtype_is_float(dtype))
        return true;
    int64_t count = graft_tensor_count(tensor);
    if (dtype == GRAFT_FLOAT64)
        return graft_tensor_all(tensor, is_finite, NULL);
    /* Every narrower type fits in a float. Whole lanes, filled up with zeros, let the compiler test vectors. */
    enum { LANES = 16 };
    g_autofree float *block = g_new(float, MIN(count, BLOCK_ELEMENTS) + LANES);
    int outside[LANES] = {0}, any = 0;
    for (int64_t first = 0; first < count; first += BLOCK_ELEMENTS) {
        int64_t length = MIN(count - first, BLOCK_ELEMENTS);
        if (!graft_tensor_read(tensor, first, length, GRAFT_FLOAT32, block))
            return false;
        memset(block + length, 0, LANES * sizeof *block);
        for (int64_t i = 0; i < length; i += LANES)
            for (int lane = 0; lane < LANES; lane++)
                outside[lane] |= !(fabsf(block[i + lane]) <= FLT_MAX);
    }
    for (int lane = 0; lane < LANES; lane++)
        any |= outside[lane];
    return !any;
}

static bool sources_are_finite(const graft_tensor *tensor)
{
    const struct recipe *recipe = tensor ? tensor_source_data(tensor, &recipe_source) : NULL;
    for (int i = 0; recipe && i < recipe->instance->input_count; i++)
        if (!sources_are_finite(graft_value_stored(recipe->instance->inputs[i].value)))
            return false;
    return recipe || tensor_is_finite(tensor);
}

bool recipe_overflows(const graft_tensor *tensor)
{
    return !tensor_is_finite(tensor) && sources_are_finite(tensor);
}
