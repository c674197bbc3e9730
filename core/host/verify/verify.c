/* Made-up inputs can be ones that the real model never sees. So a difference counts only if it shows at full size, and
 * stays when the cut moves up to let real producers make the values. */
#include "core/host/verify/verify.h"

#include "core/host/verify/compare.h"
#include "core/host/verify/feed.h"
#include "core/ir/eval/instance.h"

#include <graft/model.h>

#define KERNEL_BYTE_LIMIT (UINT64_C(1) << 30)
enum { SHRINK_ABOVE_ELEMENTS = 1 << 14, ENOUGH_ELEMENTS = 64, MOST_SAMPLES = 16, MOST_UNIT_SYMBOLS = 4 };

enum verdict { AGREES, DIFFERS, CANNOT_RUN, NOTHING_COMPARED };

struct trial {
    const struct region *region;
    graft_model *model;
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
    char *failure = evaluate_values(&evaluation, (const graft_value *const *)trial->region->inputs->pdata,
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
    if (new_failure && !suits_existing_nodes(trial, feed))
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
    work_start(&meter, trial->model, trial->work, VERIFY_WORK_LIMIT, elements);
    enum verdict verdict = run_and_compare(trial, feed);
    return work_stop(&meter) ? verdict : find(trial, CANNOT_RUN, g_strdup(TOO_MUCH_WORK));
}

static enum verdict try_style(struct trial *trial, struct feed_style style)
{
    struct feed feed;
    style.shrinking = FULL_SIZE;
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

/* Agreement on a truncated region holds for the whole, but a difference does not. The caller clears the region. */
static enum verdict cut_and_try(struct region *region, struct trial *trial, const graft_patch *patch, int depth)
{
    const struct trial fresh = *trial;
    region_init(region, patch, depth, false);
    enum verdict verdict = try_region(trial);
    if (verdict != DIFFERS || !region->is_truncated)
        return verdict;
    g_free(trial->finding);
    *trial = fresh;
    region_clear(region);
    region_init(region, patch, depth, true);
    return try_region(trial);
}

static bool is_fold(const graft_patch *patch)
{
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        const graft_value *old = replacement->old, *value = replacement->value;
        if (!old->producer || !value->stored ||
            (value->stored != old->known && g_hash_table_lookup(patch->sources, value) != old->producer))
            return false;
    }
    return patch->replacements->len > 0;
}

static void count_unverified(struct verification *verification, const char *reason)
{
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(verification->unverified, reason));
    g_hash_table_insert(verification->unverified, g_strdup(reason), GSIZE_TO_POINTER(count + 1));
}

/* NULL, or how the results differ; the caller frees that. */
static char *verify_patch(const graft_patch *patch, struct verification *verification)
{
    graft_promise promise = patch->match->run->promise;
    if (promise == GRAFT_PROMISE_CHANGES_MODEL) {
        count_unverified(verification, "the pass changes the model on purpose");
        return NULL;
    }
    if (is_fold(patch)) {
        verification->evaluated++;
        return NULL;
    }
    static const int depths[] = {0, 1, 4};
    g_autofree char *difference = NULL;
    g_autofree char *reason = NULL;
    int differing_depth = 0;
    /* What only removes the unused changes no value. */
    bool agrees = !patch->replacements->len, can_deepen = true;
    for (size_t i = 0; !agrees && can_deepen && i < G_N_ELEMENTS(depths); i++) {
        struct region region;
        struct trial trial = {
            .region = &region, .model = patch->graph->model, .work = &verification->work, .promise = promise};
        enum verdict verdict = cut_and_try(&region, &trial, patch, depths[i]);
        agrees = verdict == AGREES;
        can_deepen = region.can_deepen;
        if (verdict == DIFFERS && !difference) {
            difference = g_steal_pointer(&trial.finding);
            differing_depth = depths[i];
        } else if (verdict == CANNOT_RUN && !reason) {
            reason = g_steal_pointer(&trial.finding);
        }
        g_free(trial.finding);
        region_clear(&region);
    }
    verification->verified += agrees;
    if (agrees)
        return NULL;
    if (!difference) {
        count_unverified(verification, reason);
        return NULL;
    }
    struct region region;
    region_init(&region, patch, differing_depth, true);
    verification->reproducer = region_as_model(&region);
    region_clear(&region);
    return g_steal_pointer(&difference);
}

void verification_init(struct verification *verification)
{
    *verification = (struct verification){.unverified = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void verification_clear(struct verification *verification)
{
    g_clear_pointer(&verification->unverified, g_hash_table_unref);
    g_clear_pointer(&verification->reproducer, graft_model_free);
}

enum hook_verdict verify_commit(const struct commit *commit, void *verification, char **reason)
{
    g_autofree char *difference = verify_patch(commit->patch, verification);
    if (!difference)
        return HOOK_ACCEPTS;
    *reason = g_strdup_printf("the rewrite changes %s", difference);
    return HOOK_REFUTES;
}
