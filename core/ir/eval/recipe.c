#include "core/ir/eval/recipe.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/instance.h"
#include "core/ir/op/signature.h"

#define LARGEST_WHOLE_BYTES (INT64_C(8) << 30)
enum {
    EAGER_BYTES = 64 << 10,
    BLOCK_ELEMENTS = 1 << 14,
    FEW_ELEMENTS = 64,
    SMALLEST_SLAB_BYTES = 16 << 20,
    LARGEST_SLAB_BYTES = 64 << 20,
    SHORT_READ_BYTES = 2048,
    SLAB_ALIGNMENT = 32,
    MOST_OPS = 48, /* behind one recipe; this bounds the recursion of a read, and how often it repeats work */
};

struct recipe {
    graft_node *instance;
    struct recipe_cache *cache; /* its model's */
    graft_dtype dtype;
    int64_t count;
    int64_t slab_length;    /* how many elements are computed and held at once; 1 for an op that streams */
    double ops;             /* that run for each of its elements, or of its largest source's */
    int64_t largest_source; /* the most elements in a tensor behind it that is no recipe */
};

/* Of an op that does not stream: all of its result, or a large part. */
struct slab {
    const struct recipe *recipe, *reader;
    int64_t first;
    char *elements;
};

/* An outermost recipe that is being read. */
struct reader {
    const struct recipe *recipe;
    int64_t streamed; /* how far it has been read in order from the start, or -1 */
};

/* Slabs stay while the reader that needs them is remembered. Two are, for comparisons. */
struct recipe_cache {
    GArray *slabs;
    struct reader reader, previous;
    int depth;
    struct recipe_cache *outer; /* the thread's, before it entered this one */
};

static const struct tensor_source recipe_source;
static _Thread_local struct recipe_cache *thread_cache;

static void clear_slab(void *slab)
{
    g_free(((struct slab *)slab)->elements);
}

struct recipe_cache *recipe_cache_new(void)
{
    struct recipe_cache *cache = g_new0(struct recipe_cache, 1);
    cache->slabs = g_array_new(false, false, sizeof(struct slab));
    g_array_set_clear_func(cache->slabs, clear_slab);
    return cache;
}

void recipe_cache_free(struct recipe_cache *cache)
{
    g_array_unref(cache->slabs);
    g_free(cache);
}

struct recipe_cache *recipe_cache_enter(void)
{
    struct recipe_cache *cache = recipe_cache_new();
    cache->outer = thread_cache;
    return thread_cache = cache;
}

void recipe_cache_leave(struct recipe_cache *cache)
{
    thread_cache = cache->outer;
    recipe_cache_free(cache);
}

static void drop_slabs_of(struct recipe_cache *cache, const struct recipe *reader)
{
    for (guint i = cache->slabs->len; i-- > 0;) {
        const struct slab *slab = &g_array_index(cache->slabs, struct slab, i);
        if (slab->reader == reader || slab->recipe == reader)
            g_array_remove_index_fast(cache->slabs, i);
    }
}

/* The recipe's slab, if it holds the element at `index`. */
static struct slab *find_slab(const struct recipe_cache *cache, const struct recipe *recipe, int64_t index)
{
    for (guint i = 0; i < cache->slabs->len; i++) {
        struct slab *slab = &g_array_index(cache->slabs, struct slab, i);
        if (slab->recipe == recipe && slab->first == index - index % recipe->slab_length)
            return slab;
    }
    return NULL;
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
    bool is_paid = graft_call_charge(&call, BLOCK_WORK + (double)count * (double)graft_dtype_size(recipe->dtype));
    /* call_compute watches for unknown attributes in the model, which threads share. The probe has shown none. */
    bool is_among_threads = thread_cache != NULL;
    if (is_paid && is_among_threads)
        recipe->instance->definition->op->compute(&call);
    else if (is_paid)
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

static int64_t slab_length(const graft_node *instance)
{
    int64_t shape[GRAFT_MAX_RANK], count = type_static_shape(instance->outputs[0]->type, shape), steps = 1;
    if (!graft_node_has_trait(instance, GRAFT_OP_BY_SLAB))
        return graft_node_has_trait(instance, GRAFT_OP_BY_RANGE) ? 1 : count;
    for (int axis = 0; steps == 1; axis++)
        steps = shape[axis];
    /* Each step may come from a column of the input, and short reads of its rows cost more than a larger slab. */
    int64_t size = (int64_t)graft_dtype_size(graft_type_dtype(instance->outputs[0]->type)), step = count / steps;
    int64_t bytes = CLAMP(step * SHORT_READ_BYTES, SMALLEST_SLAB_BYTES, LARGEST_SLAB_BYTES);
    int64_t slabs = (count * size + bytes - 1) / bytes;
    return MIN(((steps + slabs - 1) / slabs + SLAB_ALIGNMENT - 1) / SLAB_ALIGNMENT * SLAB_ALIGNMENT,
               MAX(2 * bytes / (step * size), 1)) *
           step;
}

/* A recipe has one slab at a time. */
static struct slab *compute_slab(struct recipe_cache *cache, const struct recipe *recipe, int64_t first, int64_t count)
{
    for (guint i = cache->slabs->len; i-- > 0;)
        if (g_array_index(cache->slabs, struct slab, i).recipe == recipe)
            g_array_remove_index_fast(cache->slabs, i);
    g_autofree char *elements = g_try_malloc_n((size_t)count, graft_dtype_size(recipe->dtype));
    g_autofree char *failure = elements ? compute_block(recipe, first, count, elements) : NULL;
    if (!elements || failure)
        return NULL;
    struct slab slab = {recipe, NULL, first, g_steal_pointer(&elements)};
    return &g_array_index(g_array_append_val(cache->slabs, slab), struct slab, cache->slabs->len - 1);
}

static bool read_from_slabs(struct recipe_cache *cache, const struct recipe *recipe, int64_t first, int64_t count,
                            graft_dtype as, char *buffer)
{
    for (int64_t at = first, part; at < first + count; at += part, buffer += part * graft_dtype_size(as)) {
        int64_t start = at - at % recipe->slab_length, length = MIN(recipe->slab_length, recipe->count - start);
        part = MIN(first + count, start + length) - at;
        struct slab *slab = find_slab(cache, recipe, at);
        if (!slab && part == length && as == recipe->dtype) {
            g_autofree char *failure = compute_block(recipe, start, length, buffer);
            if (failure)
                return false;
            continue;
        }
        slab = slab ? slab : compute_slab(cache, recipe, start, length);
        if (!slab)
            return false;
        slab->reader = cache->reader.recipe;
        const char *elements = slab->elements + (size_t)(at - start) * graft_dtype_size(recipe->dtype);
        if (!graft_dtype_convert(recipe->dtype, elements, as, buffer, part))
            return false;
    }
    return true;
}

static void switch_reader(struct recipe_cache *cache, const struct recipe *recipe)
{
    struct reader next = cache->previous;
    if (next.recipe != recipe) {
        drop_slabs_of(cache, next.recipe);
        next = (struct reader){recipe, 0};
    }
    cache->previous = cache->reader;
    cache->reader = next;
}

static bool read_recipe(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    const struct recipe *recipe = data;
    struct recipe_cache *cache = thread_cache ? thread_cache : recipe->cache;
    bool is_few = count <= FEW_ELEMENTS && graft_node_has_trait(recipe->instance, GRAFT_OP_BY_RANGE);
    if (cache->depth++ == 0 && cache->reader.recipe != recipe)
        switch_reader(cache, recipe);
    bool read = recipe->slab_length == 1 || (is_few && !find_slab(cache, recipe, first))
                    ? read_by_range(recipe, first, count, as, buffer)
                    : read_from_slabs(cache, recipe, first, count, as, buffer);
    if (--cache->depth == 0) {
        cache->reader.streamed = first == 0 || first == cache->reader.streamed ? first + count : -1;
        if (cache->reader.streamed == recipe->count)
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

/* An op that streams reads one input of its own size in step with its result. Any other slabs cost each thread more
 * memory than its grain, so such a recipe is for threads only if it is small. */
static int64_t grain_of_recipe(const void *data, const graft_model *model)
{
    const struct recipe *recipe = data;
    const graft_node *instance = recipe->instance;
    if (node_model(instance) != model || model->meter || !graft_node_has_trait(instance, GRAFT_OP_CONCURRENT))
        return 0;
    int64_t grain = recipe->slab_length;
    for (int i = 0; i < instance->input_count; i++) {
        const graft_tensor *input = graft_value_stored(instance->inputs[i].value);
        int64_t own = tensor_grain(input, model);
        if (own == 0)
            return 0;
        if (own == 1)
            continue;
        bool is_in_step = grain == 1 && graft_tensor_count(input) == recipe->count;
        if (!is_in_step && recipe->count > SMALLEST_SLAB_BYTES / (int64_t)graft_dtype_size(recipe->dtype))
            return 0;
        grain = is_in_step ? own : recipe->count;
    }
    return grain <= LARGEST_SLAB_BYTES * 2 / (int64_t)graft_dtype_size(recipe->dtype) ? grain : 0;
}

static const struct tensor_source recipe_source = {read_recipe, same_recipe, free_recipe, grain_of_recipe};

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
    if (instance->output_count != 1 || !instance->outputs[0] || instance->details->body_count)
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

graft_tensor *compute_in_blocks(graft_node *instance)
{
    /* A cache remembers two readers. A third would have every block compute its inputs' slabs again. */
    int recipes = 0;
    for (int i = 0; i < instance->input_count; i++)
        recipes += input_recipe(instance, i) != NULL;
    if (recipes > 2 || !recipe_suits(instance) || slab_length(instance) != 1)
        return NULL;
    const graft_type *type = instance->outputs[0]->type;
    int64_t shape[GRAFT_MAX_RANK], count = type_static_shape(type, shape);
    struct recipe recipe = {.instance = instance, .dtype = graft_type_dtype(type)};
    g_autofree char *elements = g_try_malloc_n((size_t)count, graft_dtype_size(recipe.dtype));
    if (!elements || !read_by_range(&recipe, 0, count, recipe.dtype, elements))
        return NULL;
    return tensor_new_adopting(recipe.dtype, (graft_ints){shape, graft_type_rank(type)}, g_steal_pointer(&elements));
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
                              .slab_length = slab_length(instance),
                              .ops = ops_behind(instance, count),
                              .largest_source = largest_source(instance)};
    recipe->instance->outputs[0]->type = type;
    for (int i = 0; i < instance->input_count; i++) /* threads must find these made */
        graft_value_type(recipe->instance->inputs[i].value);
    double first_element[2]; /* shows now whether the kernel covers this case */
    *failure = graft_node_has_trait(instance, GRAFT_OP_BY_RANGE) ? compute_block(recipe, 0, 1, first_element) : NULL;
    if (*failure) {
        free_recipe(recipe);
        return NULL;
    }
    return tensor_new_lazy(recipe->dtype, (graft_ints){shape, graft_type_rank(type)}, &recipe_source, recipe);
}

const graft_node *recipe_instance(const graft_tensor *tensor)
{
    const struct recipe *recipe = tensor_source_data(tensor, &recipe_source);
    return recipe ? recipe->instance : NULL;
}
