#include "core/host/verify/round.h"

#include "core/host/verify/tolerance.h"

#define DOES_NOT_RUN "the original does not run on made-up inputs, or is too large"

/* What makes up for the elements that a screen leaves out, which are at most two thirds. */
enum { SCREEN_STRICTNESS = 3 };

struct attempt {
    const struct sides *sides;
    const struct feed *feed;
    struct round round;
    GPtrArray *results[2]; /* by side */
    struct comparison comparison;
};

static graft_finding *not_compared(const char *reason)
{
    return finding_new(GRAFT_NOT_COMPARED, g_strdup(reason));
}

/* Takes the text over, which is about one output. */
static graft_finding *difference_in(const struct attempt *attempt, graft_verdict verdict, guint output, char *text)
{
    g_autofree char *own = text;
    return finding_new(verdict,
                       g_strdup_printf("'%s': %s", graft_value_name(attempt->sides->region->olds->pdata[output]), own));
}

/* For a difference in what runs or in shapes, which rounding cannot excuse. */
static graft_verdict verdict_on_inputs(const struct attempt *attempt)
{
    bool is_promised =
        attempt->sides->promise == GRAFT_PROMISE_EXACT || feed_is_in_range(attempt->feed, &attempt->sides->survey);
    return is_promised ? GRAFT_DIFFERS : GRAFT_DIFFERS_ON_EXTREMES;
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
static bool suits_existing_nodes(const struct region *region, const struct feed *feed)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < region->nodes->len; i++) {
        const graft_node *node = region->nodes->pdata[i];
        for (int k = 0; region_had_node(region, node) && k < node->output_count; k++)
            if (node->outputs[k])
                g_ptr_array_add(values, node->outputs[k]);
    }
    struct region existing = *region;
    existing.olds = values;
    g_autoptr(GPtrArray) tensors = NULL;
    g_autofree char *failure = region_run(&existing, OLD_SIDE, feed->tensors, &(struct evaluation){0}, &tensors);
    return !failure && sizes_are_consistent(values, tensors);
}

static graft_finding *run_old_side(struct attempt *attempt)
{
    const struct region *region = attempt->sides->region;
    struct evaluation evaluation = {0};
    g_autofree char *failure =
        region_run(region, OLD_SIDE, attempt->feed->tensors, &evaluation, &attempt->results[OLD_SIDE]);
    attempt->round.is_too_large = evaluation.is_exhausted;
    if (failure)
        return not_compared(DOES_NOT_RUN);
    for (guint i = 0; i < region->olds->len; i++)
        if (!feed_agrees(attempt->feed, region->olds->pdata[i], attempt->results[OLD_SIDE]->pdata[i]))
            return not_compared("no sizes were found that suit the dynamic axes");
    return NULL;
}

/* As in graft_evaluate, a disputed element counts if the repeat gives other results. */
static char *check_dispute(const struct attempt *attempt, struct evaluation *evaluation)
{
    g_autoptr(GPtrArray) again = NULL;
    evaluation->is_repeat = true;
    g_free(region_run(attempt->sides->region, NEW_SIDE, attempt->feed->tensors, evaluation, &again));
    bool is_same = again != NULL;
    for (guint i = 0; is_same && i < again->len; i++)
        is_same = graft_tensor_equal(again->pdata[i], attempt->results[NEW_SIDE]->pdata[i]);
    return is_same ? NULL : g_strdup(evaluation->dispute);
}

static bool is_ordinary(const struct feed *feed)
{
    for (guint i = 0; i < feed->tensors->len; i++)
        if (graft_tensor_count(feed->tensors->pdata[i]) == 0)
            return false;
    return feed->style.values == MODERATE;
}

static bool are_finite(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++)
        if (!tensor_magnitudes(results->pdata[i]).is_finite)
            return false;
    return true;
}

static bool has_empty(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++)
        if (graft_tensor_count(results->pdata[i]) == 0)
            return true;
    return false;
}

static graft_finding *run_new_side(struct attempt *attempt)
{
    const struct region *region = attempt->sides->region;
    /* On ordinary numbers it is the node that runtimes differ on, and not some element that may be dropped. */
    bool is_finite = are_finite(attempt->results[OLD_SIDE]);
    struct evaluation evaluation = {.allows_disputes = !is_ordinary(attempt->feed) || !is_finite ||
                                                       has_empty(attempt->results[OLD_SIDE])};
    g_autofree char *failure =
        region_run(region, NEW_SIDE, attempt->feed->tensors, &evaluation, &attempt->results[NEW_SIDE]);
    bool is_disputed = !failure && evaluation.dispute;
    if (is_disputed)
        failure = check_dispute(attempt, &evaluation);
    g_free(evaluation.dispute);
    if (!failure)
        return NULL;
    g_clear_pointer(&attempt->results[NEW_SIDE], g_ptr_array_unref);
    attempt->round.is_too_large = evaluation.is_exhausted;
    if (evaluation.is_exhausted)
        return not_compared("the replacement is too large to run");
    if (evaluation.is_uncovered)
        return finding_new(GRAFT_NOT_COMPARED, g_steal_pointer(&failure));
    /* Runtimes differ on such elements as a NaN that is cast, where the promise may not reach. */
    if (is_disputed && attempt->sides->promise != GRAFT_PROMISE_EXACT && !is_finite)
        return not_compared("the original gives no finite result on made-up inputs");
    if (!suits_existing_nodes(region, attempt->feed))
        return not_compared(DOES_NOT_RUN);
    return finding_new(verdict_on_inputs(attempt),
                       g_strdup_printf("what runs: the replacement fails with %s", failure));
}

/* NULL if the sides differ in no more than the comparison's mismatches. */
static graft_finding *run_and_compare(struct attempt *attempt)
{
    graft_finding *finding = run_old_side(attempt);
    if (!finding)
        finding = run_new_side(attempt);
    for (guint i = 0; !finding && i < attempt->results[OLD_SIDE]->len; i++) {
        char *difference =
            comparison_add(&attempt->comparison, i, attempt->results[OLD_SIDE]->pdata[i],
                           attempt->results[NEW_SIDE]->pdata[i], attempt->sides->promise == GRAFT_PROMISE_EXACT);
        if (difference)
            finding = difference_in(attempt, verdict_on_inputs(attempt), i, difference);
    }
    return !finding && attempt->comparison.is_unreadable ? not_compared("a result is too large to compute") : finding;
}

/* Results are lazy, so the budget covers their comparison too. */
static graft_finding *run_within_budget(struct attempt *attempt, struct work_account *work, double limit)
{
    const struct region *region = attempt->sides->region;
    double elements = 0;
    for (guint i = 0; i < region->nodes->len; i++)
        elements += work_elements_read(region->nodes->pdata[i]);
    struct work_meter meter;
    struct work_meter *outer = region->new_model->meter;
    work_start(&meter, region->model, work, limit, elements);
    region->new_model->meter = &meter;
    region_hold_weights(region);
    graft_finding *finding = run_and_compare(attempt);
    region->new_model->meter = outer;
    attempt->round.work = meter.used;
    if (work_stop(&meter))
        return finding;
    graft_finding_free(finding);
    attempt->round.is_too_large = true;
    return not_compared(TOO_MUCH_WORK);
}

/* Between floats the step is not known. */
static bool are_single_steps(const struct comparison *comparison)
{
    for (guint i = 0; i < comparison->mismatches->len; i++) {
        const struct mismatch *mismatch = mismatch_at(comparison, i);
        bool is_float = graft_dtype_is_float(graft_tensor_dtype(leaf_at(comparison, mismatch->leaf)->old));
        if (mismatch->error > (is_float ? G_MAXDOUBLE : 1))
            return false;
    }
    return true;
}

static graft_finding *judge(struct attempt *attempt)
{
    const struct sides *sides = attempt->sides;
    struct comparison *comparison = &attempt->comparison;
    graft_verdict verdict = comparison->mismatches->len ? GRAFT_DIFFERS : GRAFT_AGREES;
    if (verdict == GRAFT_DIFFERS && sides->promise != GRAFT_PROMISE_EXACT)
        verdict = excuse_rounding(sides->region, &sides->survey, attempt->feed, comparison);
    attempt->round.is_too_large = attempt->round.is_in_doubt = verdict == GRAFT_NOT_COMPARED;
    if (verdict == GRAFT_NOT_COMPARED)
        return not_compared(IN_DOUBT);
    if (verdict == GRAFT_DIFFERS && sides->promise == GRAFT_PROMISE_REQUANTIZES && are_single_steps(comparison))
        attempt->round.moved = comparison->mismatches->len;
    /* An empty or a degenerate input proves too little by itself. */
    bool is_evidence = (verdict == GRAFT_AGREES || attempt->round.moved) && !attempt->feed->style.sizing.odd_symbol &&
                       attempt->feed->style.values != ZEROS;
    for (guint i = 0; i < comparison->leaves->len; i++) {
        const struct leaf *leaf = leaf_at(comparison, i);
        attempt->round.compared += leaf->compared;
        sides->is_compared[leaf->output] |= is_evidence && leaf->compared;
    }
    if (verdict == GRAFT_AGREES)
        return finding_new(verdict, NULL);
    guint output;
    char *text = comparison_describe(comparison, &output);
    return difference_in(attempt, verdict, output, text);
}

struct round round_run(const struct sides *sides, const struct feed *feed, struct work_account *work, double limit)
{
    struct attempt attempt = {.sides = sides, .feed = feed};
    comparison_init(&attempt.comparison, is_layer(&sides->survey), sides->is_screen ? SCREEN_STRICTNESS : 1);
    graft_finding *finding = run_within_budget(&attempt, work, limit);
    if (!finding)
        finding = judge(&attempt);
    comparison_clear(&attempt.comparison);
    finding->inputs = g_ptr_array_ref(feed->tensors);
    finding->before = attempt.results[OLD_SIDE];
    finding->after = attempt.results[NEW_SIDE];
    if (finding->verdict == GRAFT_AGREES || finding->verdict == GRAFT_NOT_COMPARED)
        finding_drop_tensors(finding);
    attempt.round.finding = finding;
    return attempt.round;
}
