#include "refining.h"
#include "layer-error.h"
#include "statistics.h"

#include <graft/parallel.h>

/* Enough to keep the threads busy though layers differ in size. */
enum { JOBS_PER_THREAD = 4 };

struct job {
    struct refinement refinement;
    int8_t *codes; /* as they are stored */
    bool is_done;
};

struct batch {
    struct job *jobs;
    bool needs_gram;
    void (*refine)(struct refinement *refinement, const void *settings);
    const void *settings;
};

/* Takes over a matrix of that many rows, and gives its transpose if the layer is stored with a row for each output. */
static float *turned(const struct layer *layer, float *matrix, int64_t rows, int64_t columns)
{
    if (!matrix || !layer->has_row_per_output)
        return matrix;
    float *other = g_new(float, (size_t)(rows * columns));
    transpose(other, matrix, rows, columns);
    g_free(matrix);
    return other;
}

static void run_job(void *data, int64_t index)
{
    const struct batch *batch = data;
    struct job *job = &batch->jobs[index];
    struct refinement *self = &job->refinement;
    const struct layer *layer = &self->layer;
    int64_t k = layer->inputs, n = layer->outputs, blocks = k / layer->format.block;
    self->weights = turned(layer, read_elements(graft_value_constant(layer->weights), GRAFT_FLOAT32), n, k);
    self->scales = turned(layer, read_elements(graft_value_note(layer->result, NOTE_SCALES), GRAFT_FLOAT32), n, blocks);
    self->zero_points = turned(layer, read_zero_points(layer), n, blocks);
    self->gram = batch->needs_gram ? read_elements(graft_value_note(layer->data, NOTE_GRAM), GRAFT_FLOAT32) : NULL;
    job->is_done = self->weights && self->scales;
    if (job->is_done)
        batch->refine(self, batch->settings);
    g_free(self->weights);
    g_free(self->gram);
    g_free(self->mean_squares);
    self->scales = turned(layer, self->scales, blocks, n);
    self->zero_points = turned(layer, self->zero_points, blocks, n);
    g_autofree float *codes = turned(layer, self->codes, k, n);
    int8_t *bytes = job->codes = codes ? g_new(int8_t, k * n) : NULL;
    for (int64_t i = 0; codes && i < k * n; i++)
        bytes[i] = (int8_t)codes[i];
}

static void note_outcome(struct job *job, bool changes_scales)
{
    struct refinement *self = &job->refinement;
    const struct layer *layer = &self->layer;
    struct layer_error error;
    if (job->codes) {
        graft_ints shape = graft_tensor_shape(graft_value_constant(layer->weights));
        give_note(layer->result, NOTE_CODES, tensor_adopting(code_dtype(&layer->format), shape, job->codes));
        if (read_error(layer, &error))
            note_error(layer, (struct layer_error){self->noise, error.signal, error.weights});
    }
    if (job->is_done && changes_scales) {
        round_to_grid(layer, g_steal_pointer(&self->scales), g_steal_pointer(&self->zero_points));
        estimate_error(layer, NULL);
    }
    g_free(self->scales);
    g_free(self->zero_points);
}

static GArray *list_jobs(const graft_graph *graph, bool needs_gram)
{
    GArray *jobs = g_array_new(false, false, sizeof(struct job));
    g_autoptr(GArray) layers = list_chosen_layers(graph);
    FOR_EACH_LAYER(layer, layers) {
        g_autofree struct channel *channels = read_input_channels(layer);
        bool has_gram = graft_tensor_count(graft_value_note(layer->data, NOTE_GRAM)) == layer->inputs * layer->inputs;
        if (!layer->format.block || !channels || !has_codes(layer) || (needs_gram && !has_gram))
            continue;
        struct job job = {.refinement = {*layer, .mean_squares = g_new(float, layer->inputs)}};
        for (int64_t k = 0; k < layer->inputs; k++)
            job.refinement.mean_squares[k] = (float)channels[k].mean_square;
        g_array_append_val(jobs, job);
    }
    return jobs;
}

graft_outcome refine_layers(graft_match *match, const char *task, bool needs_gram,
                            void (*refine)(struct refinement *refinement, const void *settings), const void *settings)
{
    g_autoptr(GArray) jobs = list_jobs(graft_match_graph(match), needs_gram);
    if (!jobs->len)
        return graft_decline(match, "no layer in blocks has been calibrated");
    graft_progress(match, task, 0, jobs->len);
    for (guint first = 0, count; first < jobs->len; first += count) {
        count = MIN(jobs->len - first, (guint)(JOBS_PER_THREAD * graft_thread_count()));
        struct batch batch = {&g_array_index(jobs, struct job, first), needs_gram, refine, settings};
        graft_parallel_for(count, run_job, &batch);
        for (struct job *job = batch.jobs; job < batch.jobs + count; job++) {
            if (!job->is_done)
                graft_fail(match, "the weights of %s cannot be read", graft_node_label(job->refinement.layer.node));
            note_outcome(job, !needs_gram);
        }
        graft_progress(match, task, first + count, jobs->len);
    }
    return GRAFT_DECLINED;
}
