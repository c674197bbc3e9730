/* Runs the model once on each sample, and notes statistics of the activations that the chosen layers need.
 *
 * Each sample is folded into sums and histograms of fixed size, in the order of the samples, and then dropped. The
 * results of a few are kept, for error-budget to compare with. Without samples the pass does nothing. */
#include "decisions.h"
#include "placement.h"
#include "statistics.h"
#include "vectors.h"
#include "watching.h"

#include <graft/parallel.h>

/* Each running sample holds all of its activations. */
enum { MOST_RUNNING_SAMPLES = 2 };
/* No further result is kept once there are this many bytes. */
enum { ENOUGH_RESULT_BYTES = 64 << 20 };
/* A Gram matrix of more inputs would take over 4 GB. */
enum { WIDEST_GRAM = 1 << 15 };

struct sample_run {
    GPtrArray *inputs, *results;
    graft_error *error;
};

struct calibration {
    graft_match *match;
    const graft_samples *samples;
    GPtrArray *watched; /* a value for each of the statistics, and then the measured ones */
    GPtrArray *statistics;
    int first_watched; /* among a run's results */
    int64_t kept_samples, kept_bytes;
    trial *trial;
    struct sample_run runs[MOST_RUNNING_SAMPLES], *current;
    bool *is_faulty; /* for each of the statistics */
    graft_error *error;
};

static void watch(struct calibration *self, GHashTable *seen, const graft_value *value, bool has_peaks, bool has_gram)
{
    if (graft_value_constant(value) || !g_hash_table_add(seen, (void *)value))
        return;
    g_ptr_array_add(self->watched, (void *)value);
    g_ptr_array_add(self->statistics, statistics_new(value, has_peaks, has_gram));
}

static void list_watched(struct calibration *self, const GArray *layers)
{
    const graft_graph *graph = graft_match_graph(self->match);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_auto(placement) placed = place_codes(graph);
    for (guint i = 0; i < placed.quantized->len; i++)
        watch(self, seen, placed.quantized->pdata[i], true, false);
    bool wants_gram = graft_config_bool(graft_match_option(self->match, "gram"));
    FOR_EACH_LAYER(layer, layers)
        if (layer->kind != TABLE)
            watch(self, seen, layer->data, false, wants_gram && layer->format.block && layer->inputs <= WIDEST_GRAM);
    g_ptr_array_extend_and_steal(self->watched, list_measured_values(graph));
}

static const char *sample_name(const struct calibration *self, int64_t index)
{
    return self->samples->name(self->samples->data, index);
}

static void run_sample(void *data, int64_t index)
{
    struct calibration *self = data;
    self->runs[index].results = trial_run(self->trial, self->runs[index].inputs, &self->runs[index].error);
}

static void add_statistics(void *data, int64_t index)
{
    struct calibration *self = data;
    self->is_faulty[index] =
        self->is_faulty[index] ||
        !statistics_add(self->statistics->pdata[index], self->current->results->pdata[self->first_watched + index]);
}

/* They are copied, so that the runtime's memory can go. */
static void keep_results(struct calibration *self)
{
    for (guint i = self->statistics->len; i < self->watched->len; i++) {
        const graft_tensor *result = self->current->results->pdata[(guint)self->first_watched + i];
        g_autoptr(graft_tensor) copy =
            tensor_adopting(GRAFT_FLOAT32, graft_tensor_shape(result), read_elements(result, GRAFT_FLOAT32));
        g_autoptr(graft_tensor) none = graft_tensor_new_container(GRAFT_KIND_SEQUENCE, GRAFT_FLOAT32, NULL, 0);
        const graft_tensor *earlier =
            self->kept_samples ? graft_value_note(self->watched->pdata[i], NOTE_RESULTS) : none;
        give_note(self->watched->pdata[i], NOTE_RESULTS, graft_tensor_append(earlier, copy));
        self->kept_bytes += graft_tensor_bytes(copy);
    }
    self->kept_samples++;
}

static bool add_sample(struct calibration *self, int64_t index, bool is_concurrent)
{
    if (!self->current->results)
        return graft_error_set(&self->error, GRAFT_MODEL_FAILED, "%s: the model does not run on it: %s",
                               sample_name(self, index), graft_error_message(self->current->error));
    /* The results of graft's own kernels may be the model's tensors, which only one thread may read. */
    if (is_concurrent)
        graft_parallel_for(self->statistics->len, add_statistics, self);
    for (guint i = 0; i < self->statistics->len; i++) {
        if (!is_concurrent)
            add_statistics(self, i);
        /* Elsewhere that may be a mask, which gets no statistics and so no quantizer. */
        if (self->is_faulty[i] && kit_is_read_by(self->watched->pdata[i], "Conv|MatMul|Gemm"))
            return graft_error_set(&self->error, GRAFT_MODEL_FAILED, "%s: on it '%s' has a NaN or an infinity",
                                   sample_name(self, index), graft_value_name(self->watched->pdata[i]));
    }
    if (self->kept_bytes < ENOUGH_RESULT_BYTES && index == measured_sample(self->samples, self->kept_samples))
        keep_results(self);
    graft_progress(self->match, "calibrating", index + 1, self->samples->count);
    return true;
}

static bool add_samples(struct calibration *self, int64_t first, int64_t count, bool is_concurrent)
{
    const graft_model *model = graft_graph_model(graft_match_graph(self->match));
    for (int64_t i = 0; i < count && !self->error; i++)
        self->runs[i].inputs = read_sample(self->samples, first + i, model, &self->error);
    if (!self->error)
        graft_parallel_for(count, run_sample, self);
    for (int64_t i = 0; i < count; i++) {
        self->current = &self->runs[i];
        if (!self->error)
            add_sample(self, first + i, is_concurrent);
        g_clear_pointer(&self->current->inputs, g_ptr_array_unref);
        g_clear_pointer(&self->current->results, g_ptr_array_unref);
        g_clear_pointer(&self->current->error, graft_error_free);
    }
    return !self->error;
}

/* The default of an input is fed to each run, and is a tensor of the model. */
static bool has_defaults(const graft_graph *graph)
{
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        if (graft_value_stored(graft_graph_input(graph, i)) && !graft_value_constant(graft_graph_input(graph, i)))
            return true;
    return false;
}

static bool run_samples(struct calibration *self)
{
    graft_progress(self->match, "calibrating", 0, self->samples->count);
    graft_model *copy = copy_watching(self->match, self->watched, NULL, &self->error);
    const graft_runtime *runtime;
    g_autoptr(trial) loaded = load_copy(self->match, copy, GRAFT_SESSION_OPTIMIZED, &runtime, &self->error);
    if (!loaded)
        return false;
    self->trial = loaded;
    graft_report_text(self->match, NULL, "runtime", runtime->name);
    graft_report_number(self->match, NULL, "samples", (double)self->samples->count);
    bool is_concurrent = (runtime->flags & GRAFT_RUNTIME_CONCURRENT) && !has_defaults(graft_match_graph(self->match));
    int64_t step = is_concurrent ? MIN(graft_thread_count(), MOST_RUNNING_SAMPLES) : 1;
    for (int64_t first = 0; first < self->samples->count && !self->error; first += step)
        add_samples(self, first, MIN(step, self->samples->count - first), is_concurrent);
    return !self->error;
}

static graft_outcome calibrate(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    if (!graft_match_samples(match))
        return graft_decline(match, "there are no samples");
    g_autoptr(GArray) layers = list_chosen_layers(graph);
    g_autoptr(GPtrArray) watched = g_ptr_array_new();
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)statistics_free);
    struct calibration self = {match, graft_match_samples(match), watched, all,
                               .first_watched = graft_graph_output_count(graph)};
    list_watched(&self, layers);
    if (!watched->len)
        return graft_decline(match, "no layer has been chosen");
    self.is_faulty = graft_match_scratch(match, all->len, sizeof(bool));
    if (!run_samples(&self))
        return fail_with(match, self.error);
    for (guint i = 0; i < all->len; i++)
        if (!self.is_faulty[i])
            statistics_note(all->pdata[i]);
    return GRAFT_DECLINED;
}

GRAFT_PASS_PLUGIN("calibrate", .summary = "Gathers statistics of the activations on the samples of --data",
                  QUANTIZER_STEP,
                  .options = GRAFT_OPTIONS(
                      GRAFT_OPTION(.name = "gram", .type = GRAFT_OPTION_BOOL, .fallback = "true",
                                   .summary = "Whether weights in blocks get the K by K matrix that gptq needs")),
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, calibrate)), .run_after = GRAFT_NAMES("choose-layers"))
