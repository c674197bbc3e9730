/* Brings the channels of a layer's data closer in range, so that one scale serves them all better:
 *
 *   x W = (x / c) (diag(c) W),  with c[k] = (range of x[k] / largest range)^alpha
 *
 * The layer before takes 1 / c into its weights and bias if only Relu, LeakyRelu and MaxPool lie between. Otherwise a
 * product gets a Mul. The alpha is the one for which the statistics predict the least error of 8-bit data and weights.
 * Without samples, a channel's range is taken from the weights that compute it. Needs float32 weights that nothing
 * else reads. */
#include "statistics.h"
#include "vectors.h"

#include <graft/runtime.h>

enum { LONGEST_CHAIN = 4, MOST_READERS = 8 };
/* After pooling, a few samples leave most channels quiet that another class of input would fire. */
enum { FEWEST_ELEMENTS = 512 };
/* A channel that was quiet on the samples need not be on other inputs, so it counts as this share of the loudest. */
#define LEAST_RANGE 0.1
/* For the same reason, a stronger alpha must bring the error down to this share. */
#define WORTHWHILE 0.7
static const double alphas[] = {0.25, 0.5, 0.75};

struct site {
    const graft_value *x;
    struct layer readers[MOST_READERS];
    int reader_count;
    struct layer source;                    /* its node is NULL if a Mul must do */
    const graft_node *chain[LONGEST_CHAIN]; /* from x back to the source */
    int chain_length;
    int64_t count; /* of channels */
};

static bool read_own_layer(const graft_node *node, struct layer *layer)
{
    return (read_chosen_layer(node, layer) || !read_layer(node, layer)) && layer->kind != TABLE &&
           layer->dtype == GRAFT_FLOAT32 && kit_only_reader(layer->weights) == node;
}

static void find_source(struct site *site)
{
    const graft_value *value = site->x;
    bool is_convolution = site->readers[0].kind == CONVOLUTION;
    while (site->chain_length < LONGEST_CHAIN &&
           graft_node_is(graft_value_producer(value), is_convolution ? "Relu|LeakyRelu|MaxPool" : "Relu|LeakyRelu") &&
           graft_node_output_count(graft_value_producer(value)) == 1) {
        site->chain[site->chain_length++] = graft_value_producer(value);
        value = graft_node_input(graft_value_producer(value), 0);
        if (graft_value_use_count(value) != 1)
            return;
    }
    struct layer source;
    if (graft_value_graph(value) == graft_node_graph(site->readers[0].node) &&
        read_own_layer(graft_value_producer(value), &source) && source.kind == site->readers[0].kind &&
        source.outputs == site->count && !source.addend)
        site->source = source;
}

static int by_id(const void *a, const void *b)
{
    return (int)(graft_node_id(((const struct layer *)a)->node) - graft_node_id(((const struct layer *)b)->node));
}

static kit_refusal read_site(const graft_node *root, struct site *site)
{
    struct layer first, other;
    if (!read_own_layer(root, &first))
        return "it has no float32 weights of its own";
    *site = (struct site){first.data, {first}, 1, .count = input_channels(&first)};
    bool has_other_readers = graft_value_use_count(site->x) > MOST_READERS;
    for (const graft_use *use = graft_value_first_use(site->x); use && graft_value_use_count(site->x) <= MOST_READERS;
         use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        if (reader == root && graft_use_index(use) == 0)
            continue;
        if (graft_use_index(use) == 0 && graft_node_graph(reader) == graft_node_graph(root) &&
            read_own_layer(reader, &other) && other.kind == first.kind && input_channels(&other) == site->count)
            site->readers[site->reader_count++] = other;
        else
            has_other_readers = true;
    }
    qsort(site->readers, (size_t)site->reader_count, sizeof first, by_id);
    if (!has_other_readers)
        find_source(site);
    return site->source.node || first.kind == PRODUCT ? NULL : "no layer before it can take the factors";
}

/* The weights with a row for each output channel. The caller frees them. */
static float *read_rows(const struct layer *layer)
{
    g_autofree float *stored = read_elements(graft_value_constant(layer->weights), GRAFT_FLOAT32);
    if (!stored || layer->has_row_per_output)
        return g_steal_pointer(&stored);
    float *rows = g_new(float, (size_t)(layer->inputs * layer->outputs));
    transpose(rows, stored, layer->inputs, layer->outputs);
    return rows;
}

/* As if the source's own inputs were independent, with a variance of 1. */
static struct channel *guess_channels(const struct layer *source)
{
    enum { DEVIATIONS = 4 };
    g_autofree float *rows = source->node ? read_rows(source) : NULL;
    struct channel *channels = rows ? g_new0(struct channel, source->outputs) : NULL;
    for (int64_t n = 0; rows && n < source->outputs; n++) {
        double variance = dot(rows + n * source->inputs, rows + n * source->inputs, source->inputs);
        channels[n] = (struct channel){0, DEVIATIONS * sqrt(variance), 0, variance, 1, INFINITY, 1};
    }
    return channels;
}

static void fill_factors(const struct site *site, const struct channel *channels, double alpha, double *factors)
{
    double largest = 0;
    for (int64_t i = 0; i < site->count; i++)
        largest = fmax(largest, fmax(-channels[i].lowest, channels[i].highest));
    for (int64_t i = 0; i < site->count; i++)
        factors[i] = pow(fmax(fmax(-channels[i].lowest, channels[i].highest) / largest, LEAST_RANGE), alpha);
}

/* The summed square error of the layer's result, if rounding errors are uniform and independent. */
GRAFT_PER_CPU static double predict_error(const struct layer *layer, const float *rows, const struct channel *channels,
                                          const double *factors)
{
    double low = 0, high = 0, error = 0, input_power = 0;
    for (int64_t i = 0; i < input_channels(layer); i++) {
        low = fmin(low, channels[i].lowest / factors[i]);
        high = fmax(high, channels[i].highest / factors[i]);
    }
    int64_t width = layer->inputs;
    g_autofree float *buffer = g_new(float, 3 * width);
    float *restrict by_input = buffer, *restrict nonzero = buffer + width, *restrict scaled = buffer + 2 * width;
    double data_step = (high - low) / UINT8_STEPS,
           highest = layer->format.highest ? layer->format.highest : HIGHEST_INT8;
    for (int64_t n = 0; n < layer->outputs; n++) {
        if (n % (layer->outputs / layer->groups) == 0) {
            input_power = 0;
            for (int64_t k = 0; k < width; k++) {
                int64_t i = channel_of(layer, n, k);
                by_input[k] = (float)factors[i];
                nonzero[k] = (float)sqrt(channels[i].nonzero);
                input_power += channels[i].mean_square / (factors[i] * factors[i]);
            }
        }
        for (int64_t k = 0; k < width; k++)
            scaled[k] = rows[n * width + k] * by_input[k];
        struct span span = span_of(EMPTY_SPAN, scaled, width);
        double weight_step = fmaxf(-low_end(span), high_end(span)) / highest;
        for (int64_t k = 0; k < width; k++)
            scaled[k] *= nonzero[k];
        error += data_step * data_step * dot(scaled, scaled, width) + weight_step * weight_step * input_power;
    }
    return error;
}

/* Fills the factors of the best alpha. False if none is worthwhile. */
static bool choose_factors(const struct site *site, const struct channel *channels, double *factors)
{
    double shares[G_N_ELEMENTS(alphas)] = {0}, least = 1, best = 0;
    for (const struct layer *reader = site->readers; reader < site->readers + site->reader_count; reader++) {
        g_autofree float *rows = read_rows(reader);
        if (!rows)
            return false;
        fill_factors(site, channels, 0, factors);
        double before = predict_error(reader, rows, channels, factors);
        for (size_t i = 0; i < G_N_ELEMENTS(alphas); i++) {
            fill_factors(site, channels, alphas[i], factors);
            shares[i] += predict_error(reader, rows, channels, factors) / before / site->reader_count;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(alphas); i++)
        if (shares[i] < WORTHWHILE * least) {
            least = shares[i];
            best = alphas[i];
        }
    fill_factors(site, channels, best, factors);
    return best > 0;
}

/* The copy of a value has its notes, with the statistics of its divided channels. */
static const graft_value *divided(const struct site *site, const double *factors, const graft_value *copy,
                                  const graft_value *original)
{
    graft_value_copy_notes(copy, original);
    int64_t count;
    g_autofree struct channel *channels = read_channels(original, &count);
    graft_value_set_note(copy, NOTE_CHANNELS, NULL);
    if (!channels || count != site->count)
        return copy;
    for (int64_t i = 0; i < count; i++) {
        channels[i].lowest /= factors[i];
        channels[i].highest /= factors[i];
        channels[i].mean /= factors[i];
        channels[i].mean_square /= factors[i] * factors[i];
        channels[i].unit /= factors[i];
    }
    note_channels(copy, g_steal_pointer(&channels), count);
    return copy;
}

static const graft_value *stage_factors(graft_patch *patch, const double *factors, graft_ints shape)
{
    return graft_patch_tensor(patch, GRAFT_FLOAT32, shape, GRAFT_FLOAT64, factors);
}

/* The weights `op` a factor for each output channel, or for each input channel. */
static const graft_value *scale_weights(graft_patch *patch, const struct layer *layer, const char *op,
                                        const double *factors, bool by_output)
{
    int64_t groups = layer->groups, n = layer->outputs, channels = layer->inputs / layer->window;
    graft_ints shape =
        layer->has_row_per_output ? KIT_INTS(groups, n / groups, channels, layer->window) : KIT_INTS(channels, n);
    graft_ints by_rows = by_output ? KIT_INTS(groups, n / groups, 1, 1) : KIT_INTS(groups, 1, channels, 1);
    graft_ints by_columns = by_output ? KIT_INTS(1, n) : KIT_INTS(channels, 1);
    const graft_value *scaled =
        graft_patch_binary(patch, op, kit_reshape(patch, layer->weights, shape),
                           stage_factors(patch, factors, layer->has_row_per_output ? by_rows : by_columns));
    return kit_reshape(patch, scaled, graft_tensor_shape(graft_value_constant(layer->weights)));
}

static const graft_value *stage_data(graft_patch *patch, const struct site *site, const double *factors)
{
    const struct layer *source = &site->source;
    const graft_value *vector = stage_factors(patch, factors, KIT_INTS(site->count));
    if (!source->node) {
        const graft_value *y =
            graft_patch_binary(patch, "Mul", site->x, graft_patch_unary(patch, "Reciprocal", vector));
        divided(site, factors, y, site->x);
        for (const char *const *key = GRAFT_NAMES(NOTE_FORMAT, NOTE_REASON, NOTE_RESULTS); *key; key++)
            graft_value_set_note(y, *key, NULL);
        return y;
    }
    graft_draft *copy = graft_patch_copy(patch, source->node);
    graft_draft_set_input(copy, 1, scale_weights(patch, source, "Div", factors, true));
    if (source->bias)
        graft_draft_set_input(copy, 2, graft_patch_binary(patch, "Div", source->bias, vector));
    const graft_value *y = divided(site, factors, graft_draft_output(copy, 0), source->result);
    for (int i = site->chain_length - 1; i >= 0; i--) {
        copy = graft_patch_copy(patch, site->chain[i]);
        graft_draft_set_input(copy, 0, y);
        y = divided(site, factors, graft_draft_output(copy, 0), graft_node_output(site->chain[i], 0));
    }
    return y;
}

static graft_outcome equalize(graft_match *match, graft_patch *patch)
{
    struct site site;
    KIT_DECLINE_ON(match, read_site(graft_match_root(match), &site));
    bool is_calibrated = graft_value_note(site.x, NOTE_CHANNELS);
    if (graft_match_samples(match) && site.readers[0].format.form != FORM_STATIC)
        return graft_decline(match, "its data is not quantized statically");
    g_autofree struct channel *channels =
        is_calibrated ? read_input_channels(&site.readers[0]) : guess_channels(&site.source);
    if (!channels)
        return graft_decline(match, "the ranges of its channels are not known");
    if (channels->count < FEWEST_ELEMENTS)
        return graft_decline(match, "the samples show too few elements of each channel");
    double *factors = graft_match_scratch(match, site.count, sizeof *factors);
    if (!choose_factors(&site, channels, factors))
        return graft_decline(match, "its channels are even enough");

    const graft_value *data = stage_data(patch, &site, factors);
    for (const struct layer *reader = site.readers; reader < site.readers + site.reader_count; reader++) {
        graft_draft *copy = graft_patch_copy(patch, reader->node);
        graft_draft_set_input(copy, 0, data);
        graft_draft_set_input(copy, 1, scale_weights(patch, reader, "Mul", factors, false));
        graft_value_copy_notes(graft_draft_output(copy, 0), reader->result);
        graft_patch_replace(patch, reader->result, graft_draft_output(copy, 0));
    }
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("equalize-channels", .summary = "Evens out the ranges of the channels that a layer reads",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_ONCE,
                  .rules = GRAFT_RULES(GRAFT_RULE("Conv|MatMul|Gemm(...)", equalize)),
                  .run_after = GRAFT_NAMES("calibrate"))
