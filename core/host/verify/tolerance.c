/* An element may differ by a multiple of what perturbed runs move it in the original. The replacement's own rounding
 * counts too, but only up to a bound: past that it is unstable, as it is if it overflows. That is a fault unless the
 * operands are so extreme that another order of products could overflow as well. */
#include "core/host/verify/tolerance.h"

#include "core/host/verify/perturb.h"

#include <float.h>
#include <math.h>

enum {
    SPREAD_FACTOR = 3,
    FEWEST_RUNS = 4,
    MOST_RUNS = 32,
    MOST_STRICT_RUNS = 2, /* each further one widens the spreads, which bound the error where a result is near 0 */
    /* Every other run may change a decision that hangs on rounding, and does so half of the time. */
    FEWEST_RUNS_WITH_DECISIONS = 20,
    MOST_RUNS_WITH_DECISIONS = 64,
    FEWEST_FAR_OFF = 4,
    LARGEST_SCALE = 1024,
    FEW_ELEMENTS = 64,
    MANY_ELEMENTS = 1 << 16,
};

/* Models write -1e9 for minus infinity, which holds while the sums of products beside it are far smaller. */
#define LARGEST_FACTOR 1e6

struct operands {
    bool are_unheld;  /* no difference on these inputs is a fault */
    bool are_extreme; /* an unstable replacement is none */
    double scale;     /* their largest magnitude, from 1 to LARGEST_SCALE */
};

struct estimate {
    const struct region *region;
    const struct survey *survey;
    const struct feed *feed;
    struct comparison *comparison;
    struct operands operands;
    struct perturbation perturbations[2]; /* by side */
    bool *is_folded;  /* by output: the old one is computed from constants, and the new one is a constant */
    int64_t *swamped; /* by leaf: elements that were excused though they are far off */
};

bool feed_is_in_range(const struct feed *feed, const struct survey *survey)
{
    double limit = survey->hides_intermediates ? sqrt(MAX(survey->highest, FLT_MAX)) : INFINITY;
    for (guint i = 0; i < feed->tensors->len; i++) {
        struct magnitudes found = tensor_magnitudes(feed->tensors->pdata[i]);
        if (!found.is_finite || found.largest > limit)
            return false;
    }
    return true;
}

/* The binary exponent that a product or a quotient may gain from an operand. */
static double exponent_of(struct magnitudes found, bool may_divide)
{
    return found.is_finite ? MAX(log2(found.largest), may_divide ? -log2(found.smallest) : 0) : INFINITY;
}

/* About how many terms a sum has, if it reduces an input to a result. */
static double terms_of(const struct feed *feed, const struct comparison *comparison)
{
    int64_t most = 1;
    for (guint i = 0; i < feed->tensors->len; i++)
        most = MAX(most, graft_tensor_count(feed->tensors->pdata[i]));
    int64_t results = graft_tensor_count(leaf_at(comparison, mismatch_at(comparison, 0)->leaf)->old);
    return MAX((double)most / (double)results, 1);
}

static struct operands measure_operands(const struct survey *survey, const struct feed *feed,
                                        const struct comparison *comparison)
{
    struct operands operands = {.scale = 1};
    double exponent = 0;
    for (guint i = 0; i < feed->tensors->len; i++) {
        struct magnitudes found = tensor_magnitudes(feed->tensors->pdata[i]);
        operands.are_unheld |= !found.is_finite || (survey->sums_products && found.largest > LARGEST_FACTOR);
        operands.scale = CLAMP(found.largest, operands.scale, LARGEST_SCALE);
        /* Of the many inputs of a network, few meet in one product. */
        double own = exponent_of(found, true);
        exponent = survey->node_count > MOST_LOCAL_NODES ? MAX(exponent, own) : exponent + own;
    }
    for (guint i = 0; i < survey->constants->len; i++) {
        struct magnitudes found = tensor_magnitudes(survey->constants->pdata[i]);
        operands.scale = CLAMP(found.largest, operands.scale, LARGEST_SCALE);
        exponent += exponent_of(found, graft_tensor_count(survey->constants->pdata[i]) <= FEW_ELEMENTS);
    }
    /* A runtime would overflow on the sum of squares inside a norm, where the kernel does not. */
    if (survey->hides_intermediates)
        exponent = 2 * exponent + log2(terms_of(feed, comparison));
    operands.are_extreme = exponent > 0.8 * log2(survey->highest);
    /* Kernels compute in double, so with doubles they may leave the range where no result shows it. */
    operands.are_unheld |= operands.are_extreme && survey->hides_intermediates && survey->highest > FLT_MAX;
    return operands;
}

static void add_leaves(GPtrArray *leaves, const graft_tensor *tensor)
{
    if (graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR || graft_tensor_count(tensor) == 0)
        g_ptr_array_add(leaves, (void *)tensor);
    else
        for (int64_t i = 0; i < graft_tensor_count(tensor); i++)
            add_leaves(leaves, graft_tensor_part(tensor, i));
}

static void widen_spreads(struct comparison *comparison, enum side side, const GPtrArray *results)
{
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++)
        add_leaves(leaves, results->pdata[i]);
    for (guint i = 0; leaves->len == comparison->leaves->len && i < comparison->mismatches->len; i++) {
        struct mismatch *mismatch = mismatch_at(comparison, i);
        const graft_tensor *tensor = leaves->pdata[mismatch->leaf];
        if (!same_form(tensor, leaf_at(comparison, mismatch->leaf)->old))
            continue;
        double exact = side == OLD_SIDE ? mismatch->old : mismatch->replacement;
        double distance = fabs(graft_tensor_float(tensor, mismatch->index) - exact);
        if (isfinite(distance))
            mismatch->spreads[side] = MAX(mismatch->spreads[side], distance);
        else if (side == OLD_SIDE && !isfinite(mismatch->replacement))
            mismatch->spreads[side] = INFINITY; /* the original is at the edge of its domain */
    }
}

/* False if the side is too large. */
static bool sample(struct estimate *estimate, enum side side, int run)
{
    const GPtrArray *inputs = estimate->feed->tensors;
    struct perturbation *perturbation = &estimate->perturbations[side];
    if (estimate->survey->has_decisions && !perturbation->decisions) {
        perturbation->mode = RECORD_DECISIONS;
        perturbation->decisions = tensor_array_new(0);
        GPtrArray *unperturbed = run_perturbed(estimate->region, side, inputs, perturbation);
        g_clear_pointer(&unperturbed, g_ptr_array_unref);
    }
    perturbation->mode = run % 2 ? KEEP_TIES : REPLAY_DECISIONS;
    perturbation->seed = scramble(estimate->feed->style.seed + 2 * (uint64_t)run + side);
    g_autoptr(GPtrArray) results = run_perturbed(estimate->region, side, inputs, perturbation);
    if (results)
        widen_spreads(estimate->comparison, side, results);
    return !perturbation->is_exhausted;
}

static double allowance(const struct estimate *estimate, const struct mismatch *mismatch, bool bounds_new_side)
{
    graft_dtype dtype = graft_tensor_dtype(leaf_at(estimate->comparison, mismatch->leaf)->old);
    double share = relative_tolerance(dtype), magnitude = fabs(mismatch->old);
    double old = SPREAD_FACTOR * mismatch->spreads[OLD_SIDE], replacement = SPREAD_FACTOR * mismatch->spreads[NEW_SIDE];
    /* Without a significant digit the element may lie next to a pole. It may also be about to overflow. */
    if (share > 0 && ((magnitude > 0 && old >= 2 * magnitude) || magnitude + old >= graft_dtype_highest(dtype)))
        return INFINITY;
    /* Both sides are constant. What the pass rounded as it computed its own cannot be measured. */
    guint output = leaf_at(estimate->comparison, mismatch->leaf)->output;
    if (estimate->is_folded[output])
        replacement = MAX(replacement, share * estimate->operands.scale);
    /* A kernel keeps the mean inside a norm in double, where any runtime would round it. */
    double slack = estimate->survey->hides_intermediates ? 8 : 1;
    if (bounds_new_side)
        replacement = MIN(replacement, share * (slack * estimate->operands.scale + 16 * magnitude));
    return share / estimate->comparison->strictness * magnitude + old + replacement;
}

static void drop_excused(struct estimate *estimate)
{
    struct comparison *comparison = estimate->comparison;
    guint kept = 0;
    for (guint i = 0; i < comparison->mismatches->len; i++) {
        const struct mismatch *mismatch = mismatch_at(comparison, i);
        if (mismatch->error > allowance(estimate, mismatch, true))
            *mismatch_at(comparison, kept++) = *mismatch;
        else
            estimate->swamped[mismatch->leaf] += mismatch->error > leaf_at(comparison, mismatch->leaf)->magnitude / 32;
    }
    g_array_set_size(comparison->mismatches, kept);
}

/* Whether each mismatch that is left may be one that the replacement's own rounding or overflow has made. */
static bool are_all_unstable(const struct estimate *estimate)
{
    for (guint i = 0; i < estimate->comparison->mismatches->len; i++) {
        const struct mismatch *mismatch = mismatch_at(estimate->comparison, i);
        if (isfinite(mismatch->replacement) && mismatch->error > allowance(estimate, mismatch, false))
            return false;
    }
    return true;
}

static graft_verdict verdict_so_far(const struct estimate *estimate)
{
    if (!estimate->comparison->mismatches->len)
        return GRAFT_AGREES;
    /* A decision can turn what has overflowed into any finite result. So can the quotient in a norm. */
    bool overflows_in_norm = estimate->survey->hides_intermediates && estimate->perturbations[NEW_SIDE].has_overflowed;
    bool is_extreme = estimate->operands.are_unheld || estimate->perturbations[OLD_SIDE].has_overflowed ||
                      (estimate->operands.are_extreme && (overflows_in_norm || are_all_unstable(estimate)));
    return is_extreme ? GRAFT_DIFFERS_ON_EXTREMES : GRAFT_DIFFERS;
}

/* The spreads of a long computation soon settle, and its runs are dear. */
static bool is_long(const struct estimate *estimate)
{
    return estimate->survey->node_count > MOST_LOCAL_NODES || estimate->feed->elements > MANY_ELEMENTS;
}

/* Whether so many mismatches lie so far beyond the spreads of these runs that more runs cannot excuse them. */
static bool is_far_off(const struct estimate *estimate, int runs)
{
    if (!is_long(estimate) || runs < (estimate->survey->has_decisions ? FEWEST_RUNS_WITH_DECISIONS : 1))
        return false;
    guint far_off = 0, count = estimate->comparison->mismatches->len;
    for (guint i = 0; i < count; i++) {
        const struct mismatch *mismatch = mismatch_at(estimate->comparison, i);
        far_off += isfinite(mismatch->error) &&
                   mismatch->error > MAX(32.0 / (runs * runs), 2) * allowance(estimate, mismatch, false);
    }
    return far_off >= MAX(count / 2, FEWEST_FAR_OFF);
}

/* Each run excuses most of the mismatches that are only rounding, so many that stay are a fault. */
static graft_verdict sample_until_settled(struct estimate *estimate)
{
    const GArray *mismatches = estimate->comparison->mismatches;
    int most = (estimate->survey->has_decisions ? MOST_RUNS_WITH_DECISIONS : MOST_RUNS) / (is_long(estimate) ? 2 : 1);
    if (estimate->comparison->strictness > 1)
        most = MOST_STRICT_RUNS;
    int patience = estimate->survey->has_decisions ? FEWEST_RUNS_WITH_DECISIONS : FEWEST_RUNS;
    for (int run = 0, fruitless = 0; mismatches->len && run < most && fruitless < patience; run++) {
        guint before = mismatches->len;
        if (is_far_off(estimate, run) || (run >= FEWEST_RUNS && verdict_so_far(estimate) != GRAFT_DIFFERS))
            break;
        if (!sample(estimate, OLD_SIDE, run))
            return GRAFT_NOT_COMPARED;
        drop_excused(estimate);
        if (mismatches->len > before / 4 && !sample(estimate, NEW_SIDE, run))
            return GRAFT_NOT_COMPARED;
        drop_excused(estimate);
        bool many_stay = mismatches->len > FEW_ELEMENTS && mismatches->len > before - before / 16;
        fruitless = many_stay && !estimate->operands.are_extreme ? fruitless + 1 : 0;
    }
    return verdict_so_far(estimate);
}

/* The caller frees the list. */
static bool *find_folded_outputs(const struct region *region)
{
    bool *is_folded = g_new0(bool, region->olds->len + 1), has_constant = false;
    for (guint i = 0; i < region->news->len; i++)
        has_constant |= graft_value_constant(region->news->pdata[i]) != NULL;
    if (!has_constant)
        return is_folded;
    g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    for (guint i = 0; i < region->inputs->len; i++)
        g_hash_table_add(varying, region->inputs->pdata[i]);
    for (guint i = 0; i < region->nodes->len; i++) {
        graft_node *node = region->nodes->pdata[i];
        g_ptr_array_set_size(reads, 0);
        node_reads(node, reads);
        bool varies = false;
        for (guint k = 0; k < reads->len; k++)
            varies |= g_hash_table_contains(varying, reads->pdata[k]);
        for (int k = 0; varies && k < node->output_count; k++)
            if (node->outputs[k] && !graft_value_known(node->outputs[k]))
                g_hash_table_add(varying, node->outputs[k]);
    }
    for (guint i = 0; i < region->olds->len; i++)
        is_folded[i] =
            graft_value_constant(region->news->pdata[i]) && !g_hash_table_contains(varying, region->olds->pdata[i]);
    return is_folded;
}

graft_verdict excuse_rounding(const struct region *region, const struct survey *survey, const struct feed *feed,
                              struct comparison *comparison)
{
    g_autofree int64_t *swamped = g_new0(int64_t, comparison->leaves->len);
    g_autofree bool *is_folded = find_folded_outputs(region);
    struct estimate estimate = {.region = region,
                                .survey = survey,
                                .feed = feed,
                                .comparison = comparison,
                                .operands = measure_operands(survey, feed, comparison),
                                .perturbations = {{.survey = survey}, {.survey = survey}},
                                .is_folded = is_folded,
                                .swamped = swamped};
    graft_verdict verdict = survey->epsilon ? sample_until_settled(&estimate) : verdict_so_far(&estimate);
    g_clear_pointer(&estimate.perturbations[OLD_SIDE].decisions, g_ptr_array_unref);
    g_clear_pointer(&estimate.perturbations[NEW_SIDE].decisions, g_ptr_array_unref);
    for (guint i = 0; i < comparison->leaves->len; i++)
        if (swamped[i] > leaf_at(comparison, i)->compared / 4)
            leaf_at(comparison, i)->compared = 0;
    return verdict;
}
