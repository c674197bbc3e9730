/* Subnormal weights and biases of a layer become 0. Weight decay leaves them in dead channels, and a processor takes up
 * to a hundred times as long over each.
 *
 * Needs float weights, some of which are at least LEAST_ORDINARY. Beside those, the terms that go are far below a unit
 * of rounding. A dead channel has no other terms, so no op that would magnify it may follow closely.
 *
 * Subnormals matter only in numbers, and reading every weight would cost more than the rest of a run. So the weights of
 * a graph are read whole only if a sample of them has one. */
#include <graft/kit/pass.h>

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

/* Samples are short, since each element of a transposed weight is a read of its own from the file. */
enum { SAMPLES_OF_GRAPH = 512, FEWEST_SAMPLES = 2, SAMPLE_LENGTH = 4 };
/* So many in a row cost as much as one more read. */
enum { ELEMENTS_PER_READ = 1024 };
enum { MOST_RESULTS = 3 /* an LSTM's */, MOST_READERS = 32 };
#define LEAST_ORDINARY 0x1p-40
#define LAYERS "Conv|ConvTranspose|Gemm|MatMul|RNN|GRU|LSTM"

/* NULL unless the input is a float constant. */
static const graft_tensor *float_weights(const graft_node *layer, int input)
{
    const graft_value *value = graft_node_input(layer, input);
    return graft_value_dtype(value) == GRAFT_FLOAT32 ? graft_value_constant(value) : NULL;
}

/* False also if the elements cannot be read. */
static bool range_has_subnormal(const graft_tensor *tensor, int64_t first, int64_t end)
{
    enum { BLOCK = 8192, LANES = 16, MAGNITUDE = INT32_MAX, LARGEST_SUBNORMAL = (1 << 23) - 1 };
    uint32_t block[BLOCK + LANES]; /* the bits of floats */
    int found[LANES] = {0}, any = 0;
    for (int64_t length; !any && first < end; first += length) {
        length = MIN(end - first, BLOCK);
        memset(block + length, 0, LANES * sizeof *block);
        if (!graft_tensor_read(tensor, first, length, GRAFT_FLOAT32, block))
            return false;
        for (int64_t i = 0; i < length; i += LANES)
#pragma GCC unroll 16
            for (int lane = 0; lane < LANES; lane++)
                found[lane] |= (block[i + lane] & MAGNITUDE) - 1 < LARGEST_SUBNORMAL;
        for (int lane = 0; lane < LANES; lane++)
            any |= found[lane];
    }
    return any;
}

/* The golden ratio spreads the samples evenly, and keeps them out of step with rows and channels. */
static bool sample_has_subnormal(const graft_tensor *tensor, int samples)
{
    int64_t count = graft_tensor_count(tensor);
    if (count <= (int64_t)samples * ELEMENTS_PER_READ)
        return range_has_subnormal(tensor, 0, count);
    for (int i = 0; i < samples; i++) {
        int64_t first = (int64_t)(fmod(i * 0.6180339887, 1) * (double)(count - SAMPLE_LENGTH));
        if (range_has_subnormal(tensor, first, first + SAMPLE_LENGTH))
            return true;
    }
    return false;
}

/* The first layer from this node on, or NULL. */
static const graft_node *find_layer(const graft_node *node)
{
    while (node && !graft_node_is(node, LAYERS))
        node = graft_node_next(node);
    return node;
}

/* Biases are left out: a dead channel shows in the weights too. */
static bool layers_show_subnormal(const graft_node *first)
{
    int count = 0;
    for (const graft_node *layer = first; layer; layer = find_layer(graft_node_next(layer)))
        count++;
    for (const graft_node *layer = first; layer; layer = find_layer(graft_node_next(layer)))
        for (int i = 0; i < graft_node_input_count(layer); i++)
            if (float_weights(layer, i) && graft_value_rank(graft_node_input(layer, i)) > 1 &&
                sample_has_subnormal(float_weights(layer, i), FEWEST_SAMPLES + SAMPLES_OF_GRAPH / count))
                return true;
    return false;
}

/* What many layers share is only sampled, to keep the pass linear. */
static bool has_subnormal(const graft_node *layer, int input)
{
    const graft_tensor *weights = float_weights(layer, input);
    if (weights && graft_value_use_count(graft_node_input(layer, input)) > MOST_READERS)
        return sample_has_subnormal(weights, FEWEST_SAMPLES);
    return weights && range_has_subnormal(weights, 0, graft_tensor_count(weights));
}

/* Other readers would keep the tensor as it is, so that the file held it twice. */
static kit_refusal check_flushable(const graft_value *weights, const graft_node *layer)
{
    if (graft_value_graph(weights) != graft_node_graph(layer))
        return "its weights lie in an outer graph";
    if (graft_value_use_count(weights) > MOST_READERS)
        return "so many layers share its weights that their copies would take too much memory";
    for (const graft_use *use = graft_value_first_use(weights); use; use = graft_use_next(use))
        if (!graft_node_is(graft_use_node(use), LAYERS))
            return "its weights serve for something else too";
    return NULL;
}

static bool is_ordinary(double number, void *unused)
{
    (void)unused;
    return fabs(number) >= LEAST_ORDINARY;
}

/* Whether the reader may give a result of ordinary size for a subnormal operand, and another for 0. */
static bool magnifies(const graft_node *reader, int index)
{
    if (graft_node_is(reader, "Log|Reciprocal|Sign|Ceil|Floor|LpNormalization|ReduceLogSum"))
        return true;
    const graft_value *other = graft_node_input(reader, !index);
    if (graft_node_is(reader, "Pow"))
        return index == 0 && !kit_all_within(other, 0.5, INFINITY);
    if (graft_node_is(reader, "Div"))
        return index == 1 ||
               (graft_value_constant(other) && !graft_tensor_all(graft_value_constant(other), is_ordinary, NULL));
    return graft_node_is(reader, "Mul|" LAYERS) && graft_value_constant(other) &&
           !kit_all_within(other, -1 / LEAST_ORDINARY, 1 / LEAST_ORDINARY);
}

/* Whether the reader gives the same for a subnormal operand as for 0. */
static bool absorbs(const graft_node *reader, int index)
{
    const graft_tensor *other = graft_value_constant(graft_node_input(reader, !index));
    if (graft_node_is(reader, "Add|Sub"))
        return other && graft_tensor_all(other, is_ordinary, NULL);
    return graft_node_is(reader, "Exp|Sigmoid|Softmax|LogSoftmax|Softplus|Cos|Cosh");
}

/* Looks past the ops that may keep a tiny number tiny, at no more readers than `budget` has left. */
static bool is_magnified(const graft_value *value, int *budget)
{
    for (const graft_use *use = graft_value_first_use(value); use && *budget > 0; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        --*budget;
        if (magnifies(reader, graft_use_index(use)))
            return true;
        if (reader && !absorbs(reader, graft_use_index(use)) && is_magnified(graft_node_output(reader, 0), budget))
            return true;
    }
    return false;
}

static kit_refusal flush_layer(graft_patch *patch, const graft_node *layer)
{
    graft_draft *draft = NULL;
    for (int i = 0; i < graft_node_input_count(layer); i++) {
        if (!has_subnormal(layer, i))
            continue;
        const graft_value *weights = graft_node_input(layer, i);
        kit_refusal reason = check_flushable(weights, layer);
        if (reason)
            return reason;
        const graft_value *is_tiny = kit_with_number(patch, "Less", graft_patch_unary(patch, "Abs", weights), FLT_MIN);
        const graft_value *flushed = kit_where(patch, is_tiny, graft_patch_scalar_like(patch, weights, 0), weights);
        draft = draft ? draft : graft_patch_copy(patch, layer);
        graft_draft_set_input(draft, i, flushed);
    }
    if (!draft)
        return "no subnormal float weight was seen";
    const graft_value *factor = graft_node_input(layer, float_weights(layer, 1) ? 1 : 0);
    if (!graft_value_constant(factor) || kit_all_within(factor, -LEAST_ORDINARY, LEAST_ORDINARY))
        return "all its weights are tiny or computed, so they may be scaled up later";
    if (is_magnified(graft_node_output(layer, 0), &(int){MOST_READERS}))
        return "a later op would magnify a dead channel";
    const graft_value *results[MOST_RESULTS];
    for (int i = 0; i < graft_node_output_count(layer); i++)
        results[i] = graft_draft_output(draft, i);
    kit_replace_outputs(patch, layer, results);
    return NULL;
}

static graft_outcome flush(graft_match *match, graft_patch *patch)
{
    const graft_node *first = find_layer(graft_graph_first_node(graft_match_graph(match)));
    if (!layers_show_subnormal(first))
        return graft_decline(match, "no subnormal float weight was seen");
    for (const graft_node *layer = first; layer; layer = find_layer(graft_node_next(layer))) {
        kit_refusal reason = flush_layer(patch, layer);
        if (reason)
            graft_decline(match, "%s: %s", graft_node_label(layer), reason);
        else
            graft_patch_commit(patch);
    }
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("flush-subnormals", .summary = "Sets the subnormal weights of layers to 0, since they are slow",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_ONCE,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, flush)),
                  .run_after = GRAFT_NAMES("conv-scale-fuse", "scale-conv-fuse"))
