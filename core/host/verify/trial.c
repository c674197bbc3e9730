#include "core/host/verify/trial.h"

#include "core/host/verify/compare.h"
#include "core/host/verify/feed.h"
#include "core/ir/eval/instance.h"

#define KERNEL_BYTE_LIMIT (UINT64_C(1) << 30)
enum { SHRINK_ABOVE_ELEMENTS = 1 << 14, ENOUGH_ELEMENTS = 64, MOST_SAMPLES = 16, MOST_UNIT_SYMBOLS = 4 };

enum verdict { AGREES, DIFFERS, CANNOT_RUN, NOTHING_COMPARED };

struct trial {
    const struct region *region;
    uint64_t seed;
    graft_finding *result;
    struct work_account *work;
    graft_promise promise;
    char *finding; /* for DIFFERS how, for CANNOT_RUN why */
    int symbols, sample;
    bool had_integers;
    bool is_exhausted; /* the last side to run ran out of memory */
    int64_t elements;  /* of the last inputs */
    double scale;      /* the largest result so far */
};

static enum verdict find(struct trial *trial, enum verdict verdict, char *finding)
{
    g_free(trial->finding);
    trial->finding = finding;
    return verdict;
}

static void release_tensor(void *tensor)
{
    graft_tensor_release(tensor);
}

static char *run_side(struct trial *trial, const struct feed *feed, const GPtrArray *wanted, GPtrArray **results)
{
    *results = g_ptr_array_new_with_free_func(release_tensor);
    g_ptr_array_set_size(*results, (int)wanted->len);
    struct evaluation evaluation = {.byte_limit = KERNEL_BYTE_LIMIT, .lazy = true};
    const GPtrArray *given = wanted == trial->region->news ? trial->region->new_inputs : trial->region->inputs;
    char *failure = evaluate_values(&evaluation, (const graft_value *const *)given->pdata,
                                    (const graft_tensor *const *)feed->tensors->pdata, (int)feed->tensors->len,
                                    (const graft_value *const *)wanted->pdata, (graft_tensor **)(*results)->pdata,
                                    (int)wanted->len);
    trial->is_exhausted = evaluation.is_exhausted;
    return failure;
}

static GPtrArray *inner_floats(const struct region *region)
{
    GPtrArray *values = g_ptr_array_new();
    for (guint i = 0; i < region->nodes->len; i++)
        for (int k = 0; k < graft_node_output_count(region->nodes->pdata[i]); k++)
            if (graft_dtype_is_float(graft_value_dtype(graft_node_output(region->nodes->pdata[i], k))))
                g_ptr_array_add(values, (void *)graft_node_output(region->nodes->pdata[i], k));
    return values;
}

static double largest_intermediate(struct trial *trial, const struct feed *feed, const GPtrArray *floats)
{
    g_autoptr(GPtrArray) tensors = NULL;
    g_autofree char *failure = run_side(trial, feed, floats, &tensors);
    double largest = 0;
    for (guint i = 0; !failure && i < tensors->len; i++)
        largest = MAX(largest, tensor_magnitude(tensors->pdata[i]));
    return largest;
}

static enum verdict compare_sides(struct trial *trial, const struct feed *feed, const GPtrArray *olds,
                                  const GPtrArray *news)
{
    g_autoptr(GPtrArray) floats = inner_floats(trial->region);
    struct tolerance tolerance = {.promise = trial->promise, .least_scale = trial->sample ? trial->scale : 0};
    for (guint i = 0; i < floats->len; i++)
        if (graft_dtype_bits(graft_value_dtype(floats->pdata[i])) >= 16) /* narrower ones are quantized codes */
            tolerance.epsilon = MAX(tolerance.epsilon, graft_dtype_epsilon(graft_value_dtype(floats->pdata[i])));
    int64_t compared = 0;
    for (guint i = 0; i < olds->len; i++) {
        if (trial->elements < ENOUGH_ELEMENTS)
            trial->scale = MAX(trial->scale, tensor_magnitude(olds->pdata[i]));
        g_autofree char *difference = tensors_differ(olds->pdata[i], news->pdata[i], tolerance, &compared);
        if (difference && trial->promise != GRAFT_PROMISE_EXACT && !tolerance.intermediate) {
            tolerance.intermediate = largest_intermediate(trial, feed, floats);
            g_free(difference);
            difference = tensors_differ(olds->pdata[i], news->pdata[i], tolerance, &compared);
        }
        if (difference)
            return find(trial, DIFFERS,
                        g_strdup_printf("'%s': %s", graft_value_name(trial->region->olds->pdata[i]), difference));
    }
    return compared ? AGREES : NOTHING_COMPARED;
}

/* Whether the axes that inference proved equal have one size in these tensors. */
static bool sizes_are_consistent(const GPtrArray *values, const GPtrArray *tensors)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < values->len; i++) {
        graft_ints shape = graft_tensor_shape(tensors->pdata[i]);
        for (int axis = 0; axis < MIN(shape.count, graft_value_rank(values->pdata[i])); axis++) {
            graft_dim dim = graft_value_dim(values->pdata[i], axis);
            if (graft_dim_is_static(dim) || graft_dim_is_unknown(dim))
                continue;
            const int64_t *earlier = g_hash_table_lookup(sizes, dim.expr);
            if (earlier && *earlier != shape.items[axis])
                return false;
            g_hash_table_insert(sizes, (void *)dim.expr, (void *)&shape.items[axis]);
        }
    }
    return true;
}

/* The replacement may read nodes that the old side does not, and rely on sizes that a node since rewritten required. */
static bool suits_existing_nodes(struct trial *trial, const struct feed *feed)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < trial->region->nodes->len; i++) {
        const graft_node *node = trial->region->nodes->pdata[i];
        for (int k = 0; node->state != STAGED && k < node->output_count; k++)
            if (node->outputs[k])
                g_ptr_array_add(values, node->outputs[k]);
    }
    g_autoptr(GPtrArray) tensors = NULL;
    g_autofree char *failure = run_side(trial, feed, values, &tensors);
    return !failure && sizes_are_consistent(values, tensors);
}

static void keep_tensors(GPtrArray **slot, GPtrArray *tensors)
{
    g_clear_pointer(slot, g_ptr_array_unref);
    *slot = g_ptr_array_ref(tensors);
}

static enum verdict run_and_compare(struct trial *trial, const struct feed *feed)
{
    const struct region *region = trial->region;
    g_autoptr(GPtrArray) olds = NULL;
    g_autoptr(GPtrArray) news = NULL;
    g_autofree char *old_failure = run_side(trial, feed, region->olds, &olds);
    for (guint i = 0; !old_failure && i < olds->len; i++)
        if (!feed_agrees(feed, region->olds->pdata[i], olds->pdata[i]))
            return find(trial, CANNOT_RUN, g_strdup("no sizes were found that suit the dynamic axes"));
    if (old_failure)
        return find(trial, CANNOT_RUN, g_strdup("the original does not run on made-up inputs, or is too large"));
    g_autofree char *new_failure = run_side(trial, feed, region->news, &news);
    if (new_failure && trial->is_exhausted)
        return find(trial, CANNOT_RUN, g_strdup("the replacement is too large to run"));
    keep_tensors(&trial->result->inputs, feed->tensors);
    keep_tensors(&trial->result->before, olds);
    keep_tensors(&trial->result->after, news);
    if (new_failure && trial->region->inputs == trial->region->new_inputs && !suits_existing_nodes(trial, feed))
        return find(trial, CANNOT_RUN, g_strdup("the original does not run on made-up inputs, or is too large"));
    if (new_failure)
        return find(trial, DIFFERS, g_strdup_printf("what runs: the replacement fails with %s", new_failure));
    return compare_sides(trial, feed, olds, news);
}

/* Results are lazy, so the budget covers their comparison too. */
static enum verdict run_sides(struct trial *trial, const struct feed *feed)
{
    double elements = 0;
    for (guint i = 0; i < trial->region->nodes->len; i++)
        elements += work_elements_read(trial->region->nodes->pdata[i]);
    struct work_meter meter;
    work_start(&meter, trial->region->model, trial->work, VERIFY_WORK_LIMIT, elements);
    enum verdict verdict = run_and_compare(trial, feed);
    return work_stop(&meter) ? verdict : find(trial, CANNOT_RUN, g_strdup(TOO_MUCH_WORK));
}

static enum verdict try_style(struct trial *trial, struct feed_style style)
{
    struct feed feed;
    style.shrinking = FULL_SIZE;
    style.seed = trial->seed;
    const char *reason = feed_init(&feed, trial->region, style);
    trial->symbols = (int)g_hash_table_size(feed.sizes);
    trial->elements = feed.elements;
    trial->had_integers = feed.has_integers;
    enum verdict verdict = reason ? find(trial, CANNOT_RUN, g_strdup(reason)) : NOTHING_COMPARED;
    for (style.shrinking = 0; !reason && style.shrinking < FULL_SIZE; style.shrinking++) {
        struct feed smaller;
        if (feed.elements <= SHRINK_ABOVE_ELEMENTS || verdict == AGREES || verdict == DIFFERS)
            break;
        if (!feed_init(&smaller, trial->region, style) && smaller.shrunk)
            verdict = run_sides(trial, &smaller);
        feed_clear(&smaller);
    }
    if (!reason && verdict != AGREES)
        verdict = run_sides(trial, &feed);
    feed_clear(&feed);
    return verdict;
}

/* Looks for sizes and integers that the original accepts. */
static enum verdict try_round(struct trial *trial, int round)
{
    static const int common_sizes[2][5] = {{0, 2, 8, 32, 1}, {0, 3, 16, 64, 1}};
    struct feed_style style = {
        .round = round, .sample = trial->sample, .avoids_ties = trial->promise == GRAFT_PROMISE_REQUANTIZES};
    enum verdict verdict = CANNOT_RUN;
    for (size_t i = 0; verdict == CANNOT_RUN && i < G_N_ELEMENTS(common_sizes[0]) && (!i || trial->symbols); i++) {
        style.common_size = common_sizes[round % 2][i];
        for (style.integers = ANY_INTEGERS; verdict == CANNOT_RUN && style.integers <= ZEROS_AND_ONES; style.integers++)
            if (style.integers == ANY_INTEGERS || trial->had_integers)
                verdict = try_style(trial, style);
    }
    return verdict;
}

static char *check_runnable(const struct region *region)
{
    for (guint i = 0; i < region->nodes->len; i++) {
        const graft_node *node = region->nodes->pdata[i];
        if (!graft_node_is_pure(node))
            return g_strdup_printf("%s is random or not understood", graft_node_op(node));
        if (!node_can_run(node))
            return g_strdup_printf("%s has no kernel", graft_node_op(node));
    }
    return NULL;
}

static bool keeps_shapes(const struct region *region)
{
    for (guint i = 0; i < region->olds->len; i++) {
        const graft_value *old = region->olds->pdata[i], *value = region->news->pdata[i];
        for (int axis = 0; axis < graft_value_rank(old); axis++)
            if (!graft_dim_equal(graft_value_dim(old, axis), graft_value_dim(value, axis)))
                return false;
    }
    return true;
}

/* A lost broadcast shows only where one axis is 1 and another is not. */
static bool differs_on_unit_axes(struct trial *trial)
{
    struct feed_style style = {.integers = ZEROS_AND_ONES, .avoids_ties = true};
    int count = keeps_shapes(trial->region) ? 0 : MIN(trial->symbols, MOST_UNIT_SYMBOLS);
    for (style.unit_symbol = 1; style.unit_symbol <= count; style.unit_symbol++)
        if (try_style(trial, style) == DIFFERS)
            return true;
    return false;
}

/* A few elements may all miss the values on which a rewrite is wrong. Rare steps cannot be counted among so few. */
static bool differs_on_more_samples(struct trial *trial)
{
    bool is_moot = trial->promise == GRAFT_PROMISE_REQUANTIZES || ((graft_value *)trial->region->olds->pdata[0])->items;
    while (!is_moot && ++trial->sample < MOST_SAMPLES && trial->sample * trial->elements < ENOUGH_ELEMENTS)
        if (try_round(trial, 1) == DIFFERS)
            return true;
    return false;
}

static enum verdict try_region(struct trial *trial)
{
    char *reason = check_runnable(trial->region);
    if (reason)
        return find(trial, CANNOT_RUN, reason);
    enum verdict first = try_round(trial, 0);
    if (first == NOTHING_COMPARED)
        first = try_round(trial, 2);
    if (first == NOTHING_COMPARED)
        return find(trial, CANNOT_RUN, g_strdup("the original gives no finite result on made-up inputs"));
    if (first != AGREES || !trial->region->inputs->len)
        return first;
    bool differs = try_round(trial, 1) == DIFFERS || differs_on_unit_axes(trial) || differs_on_more_samples(trial);
    return differs ? DIFFERS : AGREES;
}

graft_finding *trial_run(const struct region *region, graft_promise promise, uint64_t seed, struct work_account *work)
{
    graft_finding *finding = finding_new(GRAFT_AGREES, NULL);
    struct trial trial = {.region = region, .seed = seed, .result = finding, .work = work, .promise = promise};
    enum verdict verdict = try_region(&trial);
    if (verdict != DIFFERS)
        finding_drop_tensors(finding);
    if (verdict != AGREES) {
        finding->verdict = verdict == DIFFERS ? GRAFT_DIFFERS : GRAFT_NOT_COMPARED;
        finding->message = g_steal_pointer(&trial.finding);
    }
    g_free(trial.finding);
    return finding;
}
