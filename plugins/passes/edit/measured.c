#include "measured.h"
#include "largest-error.h"
#include "plugins/passes/common/bisection.h"
#include "plugins/passes/common/trial.h"
#include "rounded-copy.h"

#include <math.h>
#include <string.h>

/* Other inputs may give larger numbers than the samples do. */
#define HEADROOM 2
/* Each search after the first aims lower by this factor, so that a few serve any number of samples. */
#define TIGHTENING 0.8

struct search {
    graft_match *match;
    const graft_samples *samples;
    const graft_model *model;
    int output_count;
    const graft_runtime *runtime;
    trial *exact;        /* the model without rounding */
    GPtrArray *nodes;    /* those that may still be converted, in order */
    GHashTable *staying; /* see struct precision */
    struct measurement *measurement;
    graft_error *error;
};

/* The text lasts as long as the match. */
static const char *format_text(graft_match *match, const char *format, ...) GRAFT_PRINTF(2, 3);
static const char *format_text(graft_match *match, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return memcpy(graft_match_scratch(match, (int64_t)strlen(text) + 1, 1), text, strlen(text));
}

static void keep(struct search *search, const graft_node *node, const char *reason)
{
    if (g_hash_table_contains(search->staying, node))
        return;
    g_hash_table_insert(search->staying, (void *)node, (void *)reason);
    if (!search->measurement->cause)
        search->measurement->cause = format_text(search->match, "%s: %s", graft_node_label(node), reason);
}

static void drop_kept(struct search *search)
{
    guint count = 0;
    for (guint i = 0; i < search->nodes->len; i++)
        if (!g_hash_table_contains(search->staying, search->nodes->pdata[i]))
            search->nodes->pdata[count++] = search->nodes->pdata[i];
    g_ptr_array_set_size(search->nodes, (int)count);
}

static const char *sample_name(const struct search *search, int64_t index)
{
    return search->samples->name(search->samples->data, index);
}

/* Running */

/* Only of ONNX Runtime and the reference kernels is it known that they carry out every Cast of a rounded copy. */
static bool carries_out_casts(const char *runtime)
{
    return runtime && g_strv_contains(GRAFT_NAMES("onnxruntime", "reference"), runtime);
}

static trial *load_copy(const struct search *search, GHashTable *rounded, const GPtrArray *watched, graft_error **error)
{
    return trial_new(search->runtime, copy_with_rounding(search->model, rounded, watched, error), 0, error);
}

static trial *start_on(struct search *search, const char *runtime, const GPtrArray *watched, graft_error **error)
{
    const graft_model *models[] = {search->model, NULL};
    search->runtime = graft_host_runtime(graft_model_host(search->model), runtime, models, error);
    if (!search->runtime)
        return NULL;
    search->measurement->runtime = search->runtime->name;
    return load_copy(search, NULL, watched, error);
}

static trial *choose_runtime(struct search *search, const GPtrArray *watched)
{
    if (carries_out_casts(search->samples->runtime))
        return start_on(search, search->samples->runtime, watched, &search->error);
    graft_error *cause = NULL;
    trial *first = start_on(search, "onnxruntime", watched, &cause);
    /* The user has named a library that is not there. */
    if (search->runtime && cause && graft_error_status(cause) == GRAFT_BAD_USAGE) {
        search->error = cause;
        return NULL;
    }
    graft_error_free(cause);
    return first ? first : start_on(search, "reference", watched, &search->error);
}

/* Reads a sample into `inputs`, and runs a trial without rounding on it. NULL with an error. */
static GPtrArray *run_sample(struct search *search, trial *unrounded, int64_t index, GPtrArray **inputs)
{
    *inputs = read_sample(search->samples, index, search->model, &search->error);
    if (!*inputs)
        return NULL;
    graft_error *cause = NULL;
    GPtrArray *results = trial_run(unrounded, *inputs, &cause);
    if (!results)
        graft_error_set(&search->error, GRAFT_MODEL_FAILED, "%s: the model does not run on it, on the runtime '%s': %s",
                        sample_name(search, index), search->runtime->name, graft_error_message(cause));
    graft_error_free(cause);
    return results;
}

/* A trial that rounds those of these nodes that do not stay. */
static trial *round_nodes(struct search *search, guint first, guint count)
{
    g_autoptr(GHashTable) rounded = g_hash_table_new(NULL, NULL);
    for (guint i = first; i < first + count; i++)
        if (!g_hash_table_contains(search->staying, search->nodes->pdata[i]))
            g_hash_table_add(rounded, search->nodes->pdata[i]);
    return load_copy(search, rounded, NULL, &search->error);
}

/* Rounding can make a model fail, as with an index that is no longer in range. */
static double trial_error(const struct search *search, trial *rounded, const GPtrArray *inputs,
                          const GPtrArray *expected)
{
    g_autoptr(GPtrArray) results = rounded ? trial_run(rounded, inputs, NULL) : NULL;
    return results ? results_error(expected, results, search->output_count) : INFINITY;
}

/* Ranges */

static const graft_value *operand_at(const graft_node *node, int index)
{
    int inputs = graft_node_input_count(node);
    return index < inputs ? graft_node_input(node, index) : graft_node_output(node, index - inputs);
}

static int operand_count(const graft_node *node)
{
    return graft_node_input_count(node) + graft_node_output_count(node);
}

/* The analysis has seen to constants. What overflows within a body shows as an error. */
static void list_watched(const struct search *search, GPtrArray *watched, GHashTable *places)
{
    for (guint i = 0; i < search->nodes->len; i++)
        for (int k = 0; k < operand_count(search->nodes->pdata[i]); k++) {
            const graft_value *value = operand_at(search->nodes->pdata[i], k);
            if (graft_value_dtype(value) != GRAFT_FLOAT32 || graft_value_constant(value) ||
                !kit_is_main_graph(graft_value_graph(value)) || g_hash_table_contains(places, value))
                continue;
            g_hash_table_insert(places, (void *)value, GUINT_TO_POINTER(watched->len));
            g_ptr_array_add(watched, (void *)value);
        }
}

static bool is_not_finite(double number, void *data G_GNUC_UNUSED)
{
    return !isfinite(number);
}

/* Results that are NaN or infinite throughout would agree with any others. */
static bool check_results(struct search *search, const GPtrArray *results, int64_t index)
{
    bool has_numbers = false, has_others = false;
    for (int i = 0; i < search->output_count; i++) {
        bool is_void = graft_tensor_all(results->pdata[i], is_not_finite, NULL);
        has_numbers |= !is_void;
        has_others |= is_void && graft_tensor_count(results->pdata[i]);
    }
    return has_numbers || !has_others ||
           graft_error_set(&search->error, GRAFT_MODEL_FAILED, "%s: on it the model gives only NaN or infinity",
                           sample_name(search, index));
}

static bool measure_magnitudes(struct search *search, const GPtrArray *watched, double *largest)
{
    g_autoptr(trial) watching = choose_runtime(search, watched);
    for (int64_t index = 0; watching && index < search->samples->count; index++) {
        g_autoptr(GPtrArray) inputs = NULL;
        g_autoptr(GPtrArray) results = run_sample(search, watching, index, &inputs);
        if (!results || !check_results(search, results, index))
            return false;
        for (guint i = 0; i < watched->len; i++)
            largest[i] = fmax(largest[i], graft_tensor_float(results->pdata[(guint)search->output_count + i], 0));
    }
    return watching;
}

static void keep_if_out_of_range(struct search *search, const graft_node *node, const graft_value *value,
                                 double largest)
{
    if (largest * HEADROOM > graft_dtype_highest(GRAFT_FLOAT16))
        keep(search, node,
             format_text(search->match, "on the samples '%s' reaches %.3g, and float16 ends at 65504",
                         graft_value_name(value), largest));
    else if (largest > 0 && largest < graft_dtype_smallest_normal(GRAFT_FLOAT16))
        keep(search, node,
             format_text(search->match, "on the samples '%s' is at most %.3g, where float16 loses digits",
                         graft_value_name(value), largest));
}

static bool keep_by_ranges(struct search *search)
{
    g_autoptr(GPtrArray) watched = g_ptr_array_new();
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    list_watched(search, watched, places);
    g_autofree double *largest = g_new0(double, watched->len + 1);
    if (!measure_magnitudes(search, watched, largest))
        return false;
    for (guint i = 0; i < search->nodes->len; i++)
        for (int k = 0; k < operand_count(search->nodes->pdata[i]); k++) {
            const graft_value *value = operand_at(search->nodes->pdata[i], k);
            if (g_hash_table_contains(places, value))
                keep_if_out_of_range(search, search->nodes->pdata[i], value,
                                     largest[GPOINTER_TO_UINT(g_hash_table_lookup(places, value))]);
        }
    return true;
}

/* Error */

/* Sets the measurement's error, and returns the sample that has it. -1 with an error. */
static int64_t find_worst_sample(struct search *search)
{
    g_autoptr(trial) rounded = round_nodes(search, 0, search->nodes->len);
    int64_t worst = -1;
    for (int64_t index = 0; rounded && index < search->samples->count; index++) {
        g_autoptr(GPtrArray) inputs = NULL;
        g_autoptr(GPtrArray) expected = run_sample(search, search->exact, index, &inputs);
        if (!expected)
            return -1;
        double error = trial_error(search, rounded, inputs, expected);
        if (worst < 0 || error > search->measurement->error) {
            worst = index;
            search->measurement->error = error;
        }
    }
    return worst;
}

/* The sample that a bisection is made on. */
struct probe {
    struct search *search;
    int64_t sample;
    const GPtrArray *inputs, *expected;
};

static double measure_group(void *data, guint first, guint count)
{
    const struct probe *probe = data;
    g_autoptr(trial) rounded = round_nodes(probe->search, first, count);
    return rounded ? trial_error(probe->search, rounded, probe->inputs, probe->expected) : NAN;
}

static void keep_group(void *data, struct group group)
{
    const struct probe *probe = data;
    struct search *search = probe->search;
    const char *nodes =
        group.count == 1 ? "it alone" : format_text(search->match, "the %u nodes around it", group.count);
    const char *reason = format_text(search->match, "on %s, rounding %s gives an error of %.2g",
                                     sample_name(search, probe->sample), nodes, group.error);
    for (guint i = group.first; i < group.first + group.count; i++)
        keep(search, search->nodes->pdata[i], reason);
}

static bool keep_by_error(struct search *search, int64_t sample, double goal)
{
    g_autoptr(GPtrArray) inputs = NULL;
    g_autoptr(GPtrArray) expected = run_sample(search, search->exact, sample, &inputs);
    struct probe probe = {search, sample, inputs, expected};
    const struct bisection bisection = {measure_group, keep_group, &probe};
    return expected && bisect(&bisection, (struct group){0, search->nodes->len, search->measurement->error}, goal);
}

static bool keep_until_within(struct search *search, double tolerance)
{
    search->exact = load_copy(search, NULL, NULL, &search->error);
    for (int round = 0; search->exact; round++) {
        drop_kept(search);
        int64_t sample = find_worst_sample(search);
        if (sample < 0)
            return false;
        if (search->measurement->error <= tolerance)
            return true;
        if (!search->nodes->len)
            return graft_error_set(&search->error, GRAFT_MODEL_FAILED,
                                   "%s: on it the model's results vary from run to run", sample_name(search, sample));
        if (!keep_by_error(search, sample, tolerance * pow(TIGHTENING, round)))
            return false;
    }
    return false;
}

bool measure_float16(graft_match *match, const struct precision *precision, double tolerance,
                     struct measurement *measurement)
{
    *measurement = (struct measurement){0};
    const graft_graph *graph = graft_match_graph(match);
    g_autoptr(GPtrArray) nodes = list_convertible(match, precision);
    struct search search = {
        .match = match,
        .samples = graft_match_samples(match),
        .model = graft_graph_model(graph),
        .output_count = graft_graph_output_count(graph),
        .nodes = nodes,
        .staying = precision->staying,
        .measurement = measurement,
    };
    bool is_measured = keep_by_ranges(&search) && keep_until_within(&search, tolerance);
    if (!is_measured)
        graft_fail(match, "%s", graft_error_message(search.error));
    g_clear_pointer(&search.exact, trial_free);
    graft_error_free(search.error);
    return is_measured;
}
