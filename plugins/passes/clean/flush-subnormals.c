/* Subnormal weights and biases of a layer become 0. Weight decay leaves them in dead channels, and a processor takes up
 * to a hundred times as long over each.
 *
 * Needs float weights, some of which are at least LEAST_ORDINARY. Beside those, the terms that go are far below a unit
 * of rounding. A dead channel has no other terms, so no op that would magnify it may follow closely.
 *
 * Subnormals matter only in numbers, and reading every weight would cost more than the rest of a run. So a tensor is
 * read whole only if a sample of it has one. */
#include <graft/kit/pass.h>

#include <float.h>
#include <math.h>

/* A sample costs a page fault, unless an earlier one lay near it. So small tensors get more of them. */
enum { SAMPLES_IF_LARGE = 16, SAMPLES_IF_SMALL = 128, MOST_SMALL_BYTES = 1 << 20, SAMPLE_LENGTH = 32 };
enum { MOST_RESULTS = 3 /* an LSTM's */, MOST_READERS = 32 };
#define LEAST_ORDINARY 0x1p-40

static bool sample_has_subnormal(const graft_tensor *tensor)
{
    int64_t count = graft_tensor_count(tensor);
    int64_t samples = graft_tensor_bytes(tensor) > MOST_SMALL_BYTES ? SAMPLES_IF_LARGE : SAMPLES_IF_SMALL;
    float sample[SAMPLE_LENGTH];
    for (int64_t i = 0, end = 0; i < samples && end < count; i++) {
        int64_t first = count > samples * SAMPLE_LENGTH ? i * (count - SAMPLE_LENGTH) / (samples - 1) : end;
        end = first + SAMPLE_LENGTH < count ? first + SAMPLE_LENGTH : count;
        if (!graft_tensor_read(tensor, first, end - first, GRAFT_FLOAT32, sample))
            return false;
        for (int64_t k = 0; k < end - first; k++)
            if (fpclassify(sample[k]) == FP_SUBNORMAL)
                return true;
    }
    return false;
}

#define LAYERS "Conv|ConvTranspose|Gemm|MatMul|RNN|GRU|LSTM"

static bool has_subnormal_weights(const graft_value *value)
{
    return graft_value_constant(value) && graft_value_dtype(value) == GRAFT_FLOAT32 &&
           sample_has_subnormal(graft_value_constant(value));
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

/* Looks past the ops that keep a tiny number tiny, at no more readers than `budget` has left. */
static bool is_magnified(const graft_value *value, int *budget)
{
    for (const graft_use *use = graft_value_first_use(value); use && *budget > 0; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        --*budget;
        if (magnifies(reader, graft_use_index(use)))
            return true;
        bool stays_tiny = graft_node_has_trait(reader, GRAFT_OP_MOVES_DATA) ||
                          graft_node_is(reader, "Relu|LeakyRelu|PRelu|Tanh|Abs|Neg|Mul|Div|Cast|MaxPool|AveragePool");
        if (stays_tiny && is_magnified(graft_node_output(reader, 0), budget))
            return true;
    }
    return false;
}

static graft_outcome flush(graft_match *match, graft_patch *patch)
{
    const graft_node *layer = graft_match_root(match);
    graft_draft *draft = NULL;
    for (int i = 0; i < graft_node_input_count(layer); i++) {
        const graft_value *weights = graft_node_input(layer, i);
        if (!has_subnormal_weights(weights))
            continue;
        KIT_DECLINE_ON(match, check_flushable(weights, layer));
        const graft_value *is_tiny = kit_with_number(patch, "Less", graft_patch_unary(patch, "Abs", weights), FLT_MIN);
        const graft_value *flushed = kit_where(patch, is_tiny, graft_patch_scalar_like(patch, weights, 0), weights);
        draft = draft ? draft : graft_patch_copy(patch, layer);
        graft_draft_set_input(draft, i, flushed);
    }
    if (!draft)
        return graft_decline(match, "no subnormal float weight was seen");
    if (kit_all_within(graft_match_value(match, "w"), -LEAST_ORDINARY, LEAST_ORDINARY))
        return graft_decline(match, "all its weights are tiny, so they may be scaled up later");
    if (is_magnified(graft_node_output(layer, 0), &(int){MOST_READERS}))
        return graft_decline(match, "a later op would magnify a dead channel");
    const graft_value *results[MOST_RESULTS];
    for (int i = 0; i < graft_node_output_count(layer); i++)
        results[i] = graft_draft_output(draft, i);
    return kit_replace_outputs(patch, layer, results);
}

GRAFT_PASS_PLUGIN("flush-subnormals", .summary = "Sets the subnormal weights of layers to 0, since they are slow",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_ONCE,
                  .rules = GRAFT_RULES(GRAFT_RULE(LAYERS "(_, w:const, ...) | Gemm|MatMul(w:const, ...)", flush)),
                  .run_after = GRAFT_NAMES("conv-scale-fuse", "scale-conv-fuse"))
