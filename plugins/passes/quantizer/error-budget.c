/* Measures the error of the quantized model, and spares the layers that cause the most until it is within the budget.
 *
 *   error = sqrt(sum of (quantized - float)^2 / sum of (float - its mean)^2)
 *
 * The sums go over the samples whose results calibrate has kept, and the worst of the measured values counts. Each
 * trial applies the rest of the stage to a copy of the model, so it measures whatever those passes write. A spared
 * layer of 4 bits gets 8, and any other stays float. Without samples the pass does nothing. */
#include "decisions.h"
#include "plugins/passes/common/bisection.h"
#include "plugins/passes/common/op-roles.h"
#include "rounding.h"
#include "watching.h"

#include <inttypes.h>

/* A search is made on one sample, and aims a little below the budget so that it serves the others too. */
#define TIGHTENING 0.9
/* Where a value hardly varies, as one number on a few samples does, this share of its magnitude stands for its spread.
 */
#define LEAST_SPREAD 0.1

struct search {
    graft_match *match;
    GPtrArray *measured;
    double *variances; /* of each measured value */
    int64_t sample_count;
    GArray *layers; /* that are still quantized */
    int64_t worst_place;
    double worst_error;
    const graft_value *worst_value;
    uint32_t session_flags;
    int trials;
    graft_error *failed_run; /* the first */
    char *cause;
    graft_error *error;
};

static const graft_tensor *float_result(const struct search *search, guint value, int64_t place)
{
    return graft_tensor_part(graft_value_note(search->measured->pdata[value], NOTE_RESULTS), place);
}

struct sums {
    double count, expected, squares, errors;
};

/* A mask may have a little added to it. */
static bool is_mask(double number, void *data G_GNUC_UNUSED)
{
    return number < -SMALLEST_MASK / 2;
}

/* Leaves out what is masked or not finite in both. Where all is far below 0, nothing is a mask. */
static void add_result(struct sums *sums, const graft_tensor *expected, const graft_tensor *actual)
{
    enum { PIECE = 1024 };
    float x[PIECE], y[PIECE];
    struct sums own = *sums;
    bool has_masks = !graft_tensor_all(expected, is_mask, NULL);
    for (int64_t first = 0; first < graft_tensor_count(expected); first += PIECE) {
        int64_t length = MIN(graft_tensor_count(expected) - first, PIECE);
        if (!have_one_shape(expected, actual) || !graft_tensor_read(expected, first, length, GRAFT_FLOAT32, x) ||
            !graft_tensor_read(actual, first, length, GRAFT_FLOAT32, y)) {
            sums->errors = INFINITY;
            return;
        }
        for (int64_t i = 0; i < length; i++) {
            if ((has_masks && is_mask(x[i], NULL) && is_mask(y[i], NULL)) || isnan(x[i]) ||
                (isinf(x[i]) && x[i] == y[i]))
                continue;
            double difference = (double)x[i] - y[i];
            own = (struct sums){own.count + 1, own.expected + x[i], own.squares + (double)x[i] * x[i],
                                own.errors + difference * difference};
        }
    }
    *sums = own;
}

static double variance_of(struct sums sums)
{
    double mean = sums.expected / sums.count, mean_square = sums.squares / sums.count;
    return fmax(mean_square - mean * mean, LEAST_SPREAD * LEAST_SPREAD * mean_square);
}

static double relative_error(struct sums sums, double variance)
{
    double error = sums.errors == 0 ? 0 : sqrt(sums.errors / sums.count / variance);
    return isnan(error) ? INFINITY : error;
}

/* Trials */

static void copy_notes(void *value, void *copy, void *data G_GNUC_UNUSED)
{
    graft_value_copy_notes(copy, value);
}

/* The model with just these layers quantized. NULL with an error. */
static trial *load_trial(struct search *search, guint first, guint count)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    graft_model *copy = copy_watching(search->match, search->measured, copies, &search->error);
    if (!copy)
        return NULL;
    g_hash_table_foreach(copies, copy_notes, NULL);
    /* Layers that share weights are quantized together or not at all. */
    g_autoptr(GHashTable) weights = g_hash_table_new(NULL, NULL);
    for (guint i = first; i < first + count; i++)
        g_hash_table_add(weights, (void *)g_array_index(search->layers, struct layer, i).weights);
    for (guint i = 0; i < search->layers->len; i++)
        if (!g_hash_table_contains(weights, g_array_index(search->layers, struct layer, i).weights))
            leave_float(g_hash_table_lookup(copies, g_array_index(search->layers, struct layer, i).result), "");
    if (graft_match_apply_rest(search->match, copy, &search->error))
        return load_copy(search->match, copy, search->session_flags, NULL, &search->error);
    graft_model_free(copy);
    return NULL;
}

/* Fills the sums of each measured value. Rounding can make a model fail, as with an index that is out of range. */
static void run_sample(struct search *search, trial *loaded, int64_t place, struct sums *sums)
{
    const graft_graph *graph = graft_match_graph(search->match);
    const graft_samples *samples = graft_match_samples(search->match);
    g_autoptr(GPtrArray) inputs =
        read_sample(samples, measured_sample(samples, place), graft_graph_model(graph), &search->error);
    g_autoptr(GPtrArray) results = inputs ? trial_run(loaded, inputs, &search->failed_run) : NULL;
    for (guint i = 0; i < search->measured->len; i++)
        add_result(&sums[i], float_result(search, i, place),
                   results ? results->pdata[(guint)graft_graph_output_count(graph) + i] : NULL);
}

static double sample_error(const struct search *search, const struct sums *sums)
{
    double error = 0;
    for (guint i = 0; i < search->measured->len; i++)
        error = fmax(error, relative_error(sums[i], search->variances[i]));
    return error;
}

/* The error on all kept samples. Also finds the variances, the worst sample and the worst value. */
static double measure_model(struct search *search)
{
    guint width = search->measured->len;
    g_autofree struct sums *sums = g_new0(struct sums, search->sample_count * width);
    graft_progress(search->match, "measuring the error", 0, search->sample_count);
    g_autoptr(trial) loaded = load_trial(search, 0, search->layers->len);
    for (int64_t place = 0; place < search->sample_count && !search->error; place++) {
        run_sample(search, loaded, place, sums + place * width);
        graft_progress(search->match, "measuring the error", place + 1, search->sample_count);
    }
    double error = -1;
    for (guint i = 0; i < width; i++) {
        struct sums total = {0};
        for (const struct sums *each = sums + i; each < sums + search->sample_count * width; each += width)
            total = (struct sums){total.count + each->count, total.expected + each->expected,
                                  total.squares + each->squares, total.errors + each->errors};
        search->variances[i] = variance_of(total);
        if (relative_error(total, search->variances[i]) > error)
            search->worst_value = search->measured->pdata[i];
        error = fmax(error, relative_error(total, search->variances[i]));
    }
    search->worst_error = -1;
    for (int64_t place = 0; place < search->sample_count; place++)
        if (sample_error(search, sums + place * width) > search->worst_error) {
            search->worst_error = sample_error(search, sums + place * width);
            search->worst_place = place;
        }
    return error;
}

/* This processor may saturate where the target does not. A runtime's way around that is slow and does not serve every
 * model, so it is tried only for one that misses its budget, and kept only if it helps. */
static double measure_first(struct search *search, double budget)
{
    double error = measure_model(search);
    if (search->error || error <= budget || may_saturate(search->match))
        return error;
    struct search unsaturated = *search;
    unsaturated.session_flags |= GRAFT_SESSION_UNSATURATED;
    unsaturated.variances = graft_match_scratch(search->match, search->measured->len, sizeof(double));
    unsaturated.failed_run = NULL;
    double other_error = measure_model(&unsaturated);
    graft_error_free(unsaturated.failed_run);
    if (!unsaturated.error && other_error < TIGHTENING * error) {
        unsaturated.failed_run = search->failed_run;
        *search = unsaturated;
        return other_error;
    }
    graft_error_free(unsaturated.error);
    return error;
}

/* The search */

static double measure_group(void *data, guint first, guint count)
{
    struct search *search = data;
    graft_progress(search->match, "finding sensitive layers", search->trials,
                   MAX(search->trials + 1, MOST_BISECTION_TRIALS));
    search->trials++;
    g_autofree struct sums *sums = g_new0(struct sums, search->measured->len);
    g_autoptr(trial) loaded = load_trial(search, first, count);
    if (loaded)
        run_sample(search, loaded, search->worst_place, sums);
    return search->error ? NAN : sample_error(search, sums);
}

static void spare_group(void *data, struct group group)
{
    struct search *search = data;
    g_autofree char *others = g_strdup_printf("it and %u beside it", group.count - 1);
    g_autofree char *reason =
        g_strdup_printf("quantizing %s gives an error of %.2g", group.count == 1 ? "it alone" : others, group.error);
    for (guint i = group.first; i < group.first + group.count; i++) {
        struct layer *layer = &g_array_index(search->layers, struct layer, i);
        note_reason(layer->result, reason);
        if (layer->format.bits == 4)
            widen_layer(layer);
        else
            leave_float(layer->result, reason);
        if (!search->cause)
            search->cause = g_strdup_printf("%s: %s", graft_node_label(layer->node), reason);
        graft_decline(search->match, "%s: %s", graft_node_label(layer->node), reason);
    }
}

/* Returns the error that is left. */
static double meet_budget(struct search *search, double budget)
{
    const struct bisection bisection = {measure_group, spare_group, search};
    double first_error = NAN;
    for (int round = 1;; round++) {
        g_autoptr(GArray) layers = list_all_chosen_layers(graft_graph_model(graft_match_graph(search->match)));
        search->layers = layers;
        if (!layers->len && round > 1) {
            graft_error_set(&search->error, GRAFT_MODEL_FAILED,
                            "no layer can be quantized within the error budget of %g; with all of them the error is "
                            "%.2g, on '%s'; %s; --set error-budget.error raises the budget",
                            budget, first_error, graft_value_name(search->worst_value),
                            search->failed_run ? graft_error_message(search->failed_run) : search->cause);
            return first_error;
        }
        double error = round == 1 ? measure_first(search, budget) : measure_model(search);
        first_error = round == 1 ? error : first_error;
        if (search->error || error <= budget || !layers->len)
            return error;
        double goal = budget * pow(TIGHTENING, round) * (isinf(error) ? 1 : search->worst_error / error);
        search->trials = 0;
        if (!bisect(&bisection, (struct group){0, layers->len, search->worst_error}, goal))
            return error;
        graft_progress(search->match, "finding sensitive layers", MAX(search->trials, 1), MAX(search->trials, 1));
    }
}

static graft_outcome hold_to_budget(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    if (!graft_match_samples(match))
        return graft_decline(match, "there are no samples");
    g_autoptr(GPtrArray) measured = list_measured_values(graft_match_graph(match));
    if (!measured->len) {
        graft_advise(match, "the error is not measured, since no quantized layer affects a float output");
        return GRAFT_DECLINED;
    }
    struct search search = {match, measured, graft_match_scratch(match, measured->len, sizeof(double)),
                            .sample_count = INT64_MAX, .session_flags = GRAFT_SESSION_OPTIMIZED};
    for (guint i = 0; i < measured->len; i++)
        search.sample_count =
            MIN(search.sample_count, graft_tensor_count(graft_value_note(measured->pdata[i], NOTE_RESULTS)));
    if (!search.sample_count)
        return graft_fail(match, "calibrate must run before it, and after every pass that replaces an output");
    double budget = graft_config_float(graft_match_option(match, "error")), error = meet_budget(&search, budget);
    g_free(search.cause);
    graft_error_free(search.failed_run);
    graft_report_number(match, NULL, "error", error);
    graft_report_number(match, NULL, "budget", budget);
    graft_report_number(match, NULL, "samples", (double)search.sample_count);
    if (search.error)
        return fail_with(match, search.error);
    graft_advise(match, "the error on %" PRId64 " %s is %.2g, and the budget %g", search.sample_count,
                 search.sample_count == 1 ? "sample" : "samples", error, budget);
    return GRAFT_DECLINED;
}

static bool check_options(const graft_config *options, graft_promise *promise G_GNUC_UNUSED, graft_error **error)
{
    const graft_config *budget = graft_config_get(options, "error");
    return graft_config_float(budget) >= 0 || graft_config_fail(budget, 0, error, "the budget cannot be negative");
}

GRAFT_PASS_PLUGIN(
    "error-budget", .summary = "Measures the model's error, and spares the layers that cause the most", QUANTIZER_STEP,
    .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "error", .type = GRAFT_OPTION_FLOAT, .fallback = "0.25",
                                          .summary = "The most root-mean-square error of an output, as a share of its "
                                                     "standard deviation")),
    .configure = check_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, hold_to_budget)),
    .run_after = GRAFT_NAMES("calibrate", "round-weights", "widen-layers", "search-scales", "gptq", "correct-bias"),
    .run_before = GRAFT_NAMES("place-quantizers"))
