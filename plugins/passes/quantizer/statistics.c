#include "statistics.h"
#include "vectors.h"

enum { CHANNEL_NUMBERS = sizeof(struct channel) / sizeof(double), LAST_AXIS = -1, WHOLE = 0 };
/* A bin is a float's exponent and two more bits, from 2^-12 on. */
enum { BIN_SHIFT = 21, FIRST_BIN = (127 - 12) << 2 };
enum { PIECE = 64 * RUN, VECTORS_AT_ONCE = 4 * RUN };

struct statistics {
    const graft_value *value;
    int axis; /* of the channels: 1, LAST_AXIS, or WHOLE if there is just one */
    int64_t count, elements_per_channel;
    struct channel *channels; /* with sums in place of means */
    float *peaks;
    float *gram;
};

double end_of_bin(int bin)
{
    return bin == PEAK_BINS - 1 ? INFINITY : float_of((uint32_t)(bin + 1 + FIRST_BIN) << BIN_SHIFT);
}

static int bin_of(float peak)
{
    int bin = (int)(bits_of(fabsf(peak)) >> BIN_SHIFT) - FIRST_BIN;
    return CLAMP(bin, 0, PEAK_BINS - 1);
}

/* A product sums over the last axis, and a convolution over axis 1. The reader with the lowest id decides. */
static int channel_axis(const graft_value *value, int64_t *count)
{
    struct layer first = {0}, layer;
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (graft_use_index(use) == 0 && read_chosen_layer(graft_use_node(use), &layer) && layer.kind != TABLE &&
            (!first.node || graft_node_id(layer.node) < graft_node_id(first.node)))
            first = layer;
    if (first.node) {
        *count = input_channels(&first);
        return first.kind == PRODUCT ? LAST_AXIS : 1;
    }
    graft_dim channels = graft_value_dim(value, 1);
    bool has_channels = graft_dim_is_static(channels) && channels.size > 0 && graft_value_rank(value) > 2;
    *count = has_channels ? channels.size : 1;
    return has_channels ? 1 : WHOLE;
}

struct channel *read_channels(const graft_value *value, int64_t *count)
{
    const graft_tensor *note = graft_value_note(value, NOTE_CHANNELS);
    *count = graft_tensor_count(note) / CHANNEL_NUMBERS;
    return read_elements(note, GRAFT_FLOAT64);
}

struct channel *read_input_channels(const struct layer *layer)
{
    int64_t count, noted_count;
    g_autofree struct channel *channels = layer->kind == TABLE ? NULL : read_channels(layer->data, &noted_count);
    /* Only a value that both kinds of layer read can have been calibrated along another axis. */
    bool is_ambiguous = channels && graft_value_use_count(layer->data) > 1 && kit_is_read_by(layer->data, "Conv") &&
                        kit_is_read_by(layer->data, "MatMul");
    if (is_ambiguous && channel_axis(layer->data, &count) != (layer->kind == PRODUCT ? LAST_AXIS : 1))
        return NULL;
    return channels && noted_count == input_channels(layer) ? g_steal_pointer(&channels) : NULL;
}

void note_channels(const graft_value *value, struct channel *channels, int64_t count)
{
    give_note(value, NOTE_CHANNELS, tensor_adopting(GRAFT_FLOAT64, KIT_INTS(count, CHANNEL_NUMBERS), channels));
}

statistics *statistics_new(const graft_value *value, bool has_peaks, bool has_gram)
{
    statistics *self = g_new0(statistics, 1);
    self->value = value;
    self->axis = channel_axis(value, &self->count);
    self->channels = g_new0(struct channel, self->count);
    if (has_peaks)
        self->peaks = g_new0(float, self->count * 2 * PEAK_BINS);
    if (has_gram && self->axis == LAST_AXIS)
        self->gram = g_new0(float, self->count * self->count);
    return self;
}

void statistics_free(statistics *self)
{
    g_free(self->channels);
    g_free(self->peaks);
    g_free(self->gram);
    g_free(self);
}

/* There must be room to fill the last run up with zeros, which change no sum. */
GRAFT_PER_CPU static bool add_to_channel(statistics *self, int64_t index, float *elements, int64_t count)
{
    float ones[RUN];
    for (int i = 0; i < RUN; i++)
        ones[i] = 1;
    memset(elements + count, 0, (size_t)(-count & (RUN - 1)) * sizeof *elements);
    struct channel *channel = &self->channels[index];
    for (const float *run = elements; run < elements + count; run += RUN) {
        struct span span = span_of(EMPTY_SPAN, run, RUN);
        if (!isfinite(low_end(span)) || !isfinite(high_end(span)))
            return false;
        int nonzero = 0;
        for (int i = 0; i < RUN; i++)
            nonzero += run[i] != 0;
        channel->lowest = MIN(channel->lowest, low_end(span));
        channel->highest = MAX(channel->highest, high_end(span));
        channel->mean += dot(run, ones, RUN);
        channel->mean_square += dot(run, run, RUN);
        channel->nonzero += nonzero;
        if (self->peaks) {
            self->peaks[2 * index * PEAK_BINS + bin_of(low_end(span))]++;
            self->peaks[(2 * index + 1) * PEAK_BINS + bin_of(high_end(span))]++;
        }
    }
    return true;
}

/* For channels whose elements lie together, `inner` at a time. */
static bool add_planes(statistics *self, const graft_tensor *elements, int64_t inner)
{
    float piece[PIECE];
    for (int64_t plane = 0; plane * inner < graft_tensor_count(elements); plane++)
        for (int64_t first = 0; first < inner; first += PIECE) {
            int64_t length = MIN(inner - first, PIECE);
            if (!graft_tensor_read(elements, plane * inner + first, length, GRAFT_FLOAT32, piece) ||
                !add_to_channel(self, plane % self->count, piece, length))
                return false;
        }
    return true;
}

/* For vectors that have an element of each channel. */
static bool add_vectors(statistics *self, const graft_tensor *elements)
{
    int64_t width = self->count, total = graft_tensor_count(elements) / width;
    g_autofree float *vectors = g_new(float, MIN(total, VECTORS_AT_ONCE) * width);
    float column[VECTORS_AT_ONCE];
    for (int64_t first = 0; first < total; first += VECTORS_AT_ONCE) {
        int64_t length = MIN(total - first, VECTORS_AT_ONCE);
        if (!graft_tensor_read(elements, first * width, length * width, GRAFT_FLOAT32, vectors))
            return false;
        for (int64_t channel = 0; channel < width; channel++) {
            for (int64_t i = 0; i < length; i++)
                column[i] = vectors[i * width + channel];
            if (!add_to_channel(self, channel, column, length))
                return false;
        }
        if (self->gram)
            add_product(self->gram, width, 1, (struct strided){vectors, 1, width}, vectors, width, width, width, length,
                        true);
    }
    return true;
}

bool statistics_add(statistics *self, const graft_tensor *elements)
{
    graft_ints shape = graft_tensor_shape(elements);
    int64_t count = graft_tensor_count(elements), axis = self->axis == LAST_AXIS ? shape.count - 1 : self->axis;
    if (self->axis != WHOLE && (axis < 0 || axis >= shape.count || shape.items[axis] != self->count))
        return false;
    self->elements_per_channel += count / self->count;
    if (count == 0)
        return true;
    if (self->axis == LAST_AXIS)
        return add_vectors(self, elements);
    return add_planes(self, elements, self->axis == WHOLE ? count : count / shape.items[0] / self->count);
}

void statistics_note(statistics *self)
{
    double elements = (double)self->elements_per_channel;
    if (elements == 0)
        return;
    for (struct channel *channel = self->channels; channel < self->channels + self->count; channel++) {
        channel->mean /= elements;
        channel->mean_square /= elements;
        channel->nonzero /= elements;
        channel->count = elements;
        channel->unit = 1;
    }
    note_channels(self->value, g_steal_pointer(&self->channels), self->count);
    for (int64_t i = 0; self->peaks && i < self->count * 2 * PEAK_BINS; i++)
        if (self->peaks[i] != 0) /* most pages have never been touched */
            self->peaks[i] /= (float)elements;
    if (self->peaks)
        give_note(self->value, NOTE_PEAKS,
                  tensor_adopting(GRAFT_FLOAT32, KIT_INTS(self->count, 2, PEAK_BINS), g_steal_pointer(&self->peaks)));
    for (int64_t i = 0; self->gram && i < self->count; i++)
        for (int64_t j = i; j < self->count; j++)
            self->gram[i * self->count + j] /= (float)elements;
    if (self->gram)
        give_note(self->value, NOTE_GRAM,
                  tensor_adopting(GRAFT_FLOAT32, KIT_INTS(self->count, self->count), g_steal_pointer(&self->gram)));
}
