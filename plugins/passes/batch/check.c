#include "check.h"
#include "plugins/passes/common/model-copy.h"
#include "plugins/passes/common/trial.h"

#include <graft/model.h>
#include <math.h>

enum { RUNS = 3, ALL_RUNS = -1 };

/* A batch may take other kernels than a single run, which round differently. In a coarse model that can move a few
 * values by a whole step, which is still small beside how much the samples differ. */
static const double SHARE_OF_LARGEST = 1e-3, SHARE_OF_SPREAD = 0.05;

struct fixed_runs {
    const graft_runtime *runtime;
    int64_t open_size; /* of the other open axes */
    graft_model *copy; /* until `fixed` takes it over */
    graft_error *error;
    bool *feeds; /* whether the copy has each input */
    bool is_coarse;
    trial *fixed;
    GPtrArray *results[RUNS];
};

static graft_dim open_size_of(const char *name, void *size)
{
    (void)name;
    return graft_dim_of(*(const int64_t *)size);
}

/* Returns the number of elements of one run. */
static int64_t choose_shape(const struct batching *batching, const graft_value *input, int64_t open_size,
                            int64_t *shape)
{
    const struct placement *placement = placement_of(batching, input);
    int64_t count = 1;
    for (int axis = 0; axis < graft_value_rank(input); axis++) {
        graft_dim extent = graft_type_dims(graft_value_declared_type(input))[axis];
        if (!graft_dim_is_static(extent))
            extent = kit_formula_size(graft_dim_text(extent), open_size_of, &open_size);
        shape[axis] = graft_dim_is_static(extent) && extent.size >= 0 ? extent.size : open_size;
        shape[axis] = placement && placement->axis == axis ? batching->size : shape[axis];
        count = __builtin_mul_overflow(count, shape[axis], &count) ? INT64_MAX : count;
    }
    return count;
}

/* Where element `index` of a run lies in the batch of all runs, given the elements from the batch's axis on. */
static int64_t index_in_batch(int64_t index, int run, int64_t chunk)
{
    return (index / chunk * RUNS + run) * chunk + index % chunk;
}

static int64_t count_from(graft_ints shape, int axis)
{
    int64_t count = 1;
    for (; axis < shape.count; axis++)
        count *= shape.items[axis];
    return count;
}

/* Wide integers are tokens, masks, lengths or flags, for all of which 0 and 1 will do. The first is 1, so that no mask
 * is empty. */
static float draw_element(GRand *random, graft_dtype dtype, int64_t index)
{
    if (graft_dtype_is_float(dtype))
        return (float)g_rand_double(random);
    if (dtype == GRAFT_UINT8 || dtype == GRAFT_INT8)
        return (float)g_rand_int_range(random, 0, INT8_MAX);
    return (float)(index == 0 || g_rand_boolean(random));
}

/* NULL if the input is no tensor of numbers, or too large. */
static graft_tensor *draw_input(const struct batching *batching, int index, int64_t open_size, int run)
{
    const graft_value *input = graft_graph_input(graft_match_graph(batching->match), index);
    const struct placement *placement = placement_of(batching, input);
    if (graft_value_stored(input) && !placement)
        return graft_tensor_retain(graft_value_stored(input));
    int64_t extents[GRAFT_MAX_RANK], count = choose_shape(batching, input, open_size, extents);
    graft_ints shape = {extents, graft_value_rank(input)};
    bool is_batch = placement && run == ALL_RUNS;
    g_autofree float *elements = shape.count < 0 ? NULL : g_try_malloc_n((gsize)count + 1, RUNS * sizeof(float));
    if (!elements)
        return NULL;
    int64_t chunk = placement ? count_from(shape, placement->axis) : 0;
    for (int each = 0; each < (is_batch ? RUNS : 1); each++) {
        int seed = is_batch || !placement ? each : run;
        g_autoptr(GRand) random = g_rand_new_with_seed((guint32)(index * RUNS + seed));
        for (int64_t i = 0; i < count; i++)
            elements[is_batch ? index_in_batch(i, each, chunk) : i] = draw_element(random, graft_value_dtype(input), i);
    }
    if (is_batch)
        extents[placement->axis] *= RUNS;
    return graft_tensor_new(graft_value_dtype(input), shape, GRAFT_FLOAT32, elements);
}

static GPtrArray *run_once(const struct batching *batching, const fixed_runs *runs, trial *model, int run,
                           graft_error **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(graft_match_graph(batching->match), i)); i++) {
        if (run == ALL_RUNS ? !is_fed(input) : !runs->feeds[i])
            continue;
        graft_tensor *tensor = draw_input(batching, i, runs->open_size, run);
        if (!tensor) {
            graft_error_set(error, GRAFT_MODEL_FAILED, "no numbers can be drawn for '%s'", graft_value_name(input));
            return NULL;
        }
        g_ptr_array_add(inputs, tensor);
    }
    return trial_run(model, inputs, error);
}

static const graft_model *model_of(const struct batching *batching)
{
    return graft_graph_model(graft_match_graph(batching->match));
}

/* Whether the model quantizes, computes in 16 bits, or picks by rank. */
static bool is_coarse(const graft_model *model)
{
    for (const graft_node *node = graft_graph_first_node(graft_model_graph(model)); node;
         node = graft_node_next(node)) {
        graft_dtype dtype = graft_value_dtype(graft_node_output(node, 0));
        if (graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) || graft_node_is(node, "TopK|ArgMax|ArgMin") ||
            dtype == GRAFT_FLOAT16 || dtype == GRAFT_BFLOAT16)
            return true;
    }
    return false;
}

fixed_runs *fixed_runs_new(const struct batching *batching)
{
    const graft_graph *graph = graft_match_graph(batching->match);
    fixed_runs *runs = g_new0(fixed_runs, 1);
    runs->copy = copy_model(&(struct copier){.original = model_of(batching)}, &runs->error);
    runs->is_coarse = is_coarse(model_of(batching));
    runs->feeds = g_new(bool, graft_graph_input_count(graph));
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        runs->feeds[i] = is_fed(graft_graph_input(graph, i));
    return runs;
}

void fixed_runs_free(fixed_runs *runs)
{
    for (int run = 0; run < RUNS; run++)
        g_clear_pointer(&runs->results[run], g_ptr_array_unref);
    g_clear_pointer(&runs->fixed, trial_free);
    graft_model_free(runs->copy);
    graft_error_free(runs->error);
    g_free(runs->feeds);
    g_free(runs);
}

static bool run_all(const struct batching *batching, fixed_runs *runs, graft_error **error)
{
    for (int run = 0; run < RUNS; run++) {
        g_clear_pointer(&runs->results[run], g_ptr_array_unref);
        runs->results[run] = run_once(batching, runs, runs->fixed, run, error);
        if (!runs->results[run])
            return false;
    }
    return true;
}

static const graft_runtime *choose_runtime(const struct batching *batching, fixed_runs *runs)
{
    const graft_samples *samples = graft_match_samples(batching->match);
    const char *name = samples ? samples->runtime : NULL;
    return graft_host_runtime(graft_model_host(runs->copy), name, (const graft_model *[]){runs->copy, NULL},
                              &runs->error);
}

static bool run_fixed_model(const struct batching *batching, fixed_runs *runs)
{
    /* Sequences may be short. Images must pass several strides, and some models know just one size. */
    static const int64_t open_sizes[] = {8, 64, 224};
    runs->runtime = runs->copy ? choose_runtime(batching, runs) : NULL;
    if (runs->runtime)
        runs->fixed = trial_new(runs->runtime, g_steal_pointer(&runs->copy), 0, &runs->error);
    for (size_t i = 0; runs->fixed && i < G_N_ELEMENTS(open_sizes); i++) {
        runs->open_size = open_sizes[i];
        if (run_all(batching, runs, &runs->error))
            return true;
    }
    return false;
}

static double *read_elements(const graft_tensor *tensor)
{
    double *elements = g_new0(double, graft_tensor_count(tensor) + 1);
    graft_tensor_read(tensor, 0, graft_tensor_count(tensor), GRAFT_FLOAT64, elements);
    return elements;
}

static double squared_distance(double a, double b)
{
    return a == b || (isnan(a) && isnan(b)) ? 0 : (a - b) * (a - b);
}

static bool has_batched_shape(const graft_tensor *batch, const graft_tensor *single, int axis)
{
    graft_ints a = graft_tensor_shape(batch), b = graft_tensor_shape(single);
    bool fits = a.count == b.count;
    for (int i = 0; fits && i < a.count; i++)
        fits = a.items[i] == b.items[i] * (i == axis ? RUNS : 1);
    return fits;
}

static bool equals_runs(const fixed_runs *runs, guint output, const graft_tensor *batch, int axis)
{
    const graft_tensor *first = runs->results[0]->pdata[output];
    for (int run = 0; run < RUNS; run++)
        if (!has_batched_shape(batch, runs->results[run]->pdata[output], axis))
            return false;
    g_autofree double *got = read_elements(batch), *base = read_elements(first);
    int64_t chunk = count_from(graft_tensor_shape(first), axis);
    double error = 0, spread = 0, largest_error = 0, largest = 0; /* all are squares */
    for (int run = 0; run < RUNS; run++) {
        g_autofree double *wanted = read_elements(runs->results[run]->pdata[output]);
        for (int64_t i = 0; i < graft_tensor_count(first); i++) {
            double distance = squared_distance(got[index_in_batch(i, run, chunk)], wanted[i]);
            if (!isfinite(distance))
                return false;
            error += distance;
            largest_error = MAX(largest_error, distance);
            largest = MAX(largest, isfinite(wanted[i]) ? wanted[i] * wanted[i] : 0);
            spread += isfinite(wanted[i] - base[i]) ? squared_distance(wanted[i], base[i]) : 0;
        }
    }
    return sqrt(largest_error) <= SHARE_OF_LARGEST * sqrt(largest) ||
           (runs->is_coarse && sqrt(error) <= SHARE_OF_SPREAD * sqrt(spread));
}

bool check_opened_model(const struct batching *batching, fixed_runs *runs, char **untried)
{
    if (!run_fixed_model(batching, runs)) {
        *untried = g_strdup(graft_error_message(runs->error));
        return true;
    }
    graft_error *error = NULL;
    g_autoptr(trial) opened =
        trial_new(runs->runtime, copy_model(&(struct copier){.original = model_of(batching)}, &error), 0, &error);
    g_autoptr(GPtrArray) results = opened ? run_once(batching, runs, opened, ALL_RUNS, &error) : NULL;
    if (!results)
        graft_fail(batching->match, "the model does not run on three batches at once: %s", graft_error_message(error));
    graft_error_free(error);
    for (guint i = 0; results && i < results->len; i++) {
        const graft_value *output = graft_graph_output(graft_match_graph(batching->match), (int)i);
        const struct placement *placement = placement_of(batching, output);
        if (placement && !equals_runs(runs, i, results->pdata[i], placement->axis)) {
            graft_fail(batching->match, "the output '%s' of three batches at once differs from that of three runs",
                       graft_value_name(output));
            return false;
        }
    }
    if (results)
        graft_report_text(batching->match, NULL, "checked_with", runs->runtime->name);
    return results;
}
