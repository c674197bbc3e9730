#include "layer-error.h"
#include "rounding.h"
#include "statistics.h"

enum { ERROR_NUMBERS = 3 };

/* Sets `errors` to how far the codes of one row, as it is stored, are from its weights. */
GRAFT_PER_CPU static void decode_errors(const struct layer *layer, int64_t row, const float *weights,
                                        const int8_t *codes, const float *scales, const float *zeros,
                                        float *restrict errors)
{
    int64_t block = block_length(layer), blocks = layer->inputs / block;
    if (!layer->has_row_per_output) {
        for (int64_t j = 0, first = row / block * layer->outputs; j < layer->outputs; j++)
            errors[j] = scales[first + j] * ((float)codes[j] - zeros[first + j]) - weights[j];
        return;
    }
    for (int64_t i = 0, first = row * blocks; i < blocks; i++)
        for (int64_t j = i * block; j < (i + 1) * block; j++)
            errors[j] = scales[first + i] * ((float)codes[j] - zeros[first + i]) - weights[j];
}

static void add_row_error(const struct layer *layer, const struct channel *channels, int64_t row, const float *weights,
                          const float *errors, struct layer_error *sums, double *mean_errors)
{
    if (!layer->has_row_per_output) {
        double squares = dot(weights, weights, layer->outputs);
        sums->noise += channels[row].mean_square * dot(errors, errors, layer->outputs);
        sums->signal += channels[row].mean_square * squares;
        sums->weights += squares;
        for (int64_t n = 0; mean_errors && n < layer->outputs; n++)
            mean_errors[n] += channels[row].mean * errors[n];
        return;
    }
    const struct channel *channel = channels + channel_of(layer, row, 0);
    struct layer_error own = *sums;
    double mean_error = 0;
    for (int64_t first = 0; first < layer->inputs; first += layer->window, channel++)
        for (int64_t k = first; k < first + layer->window; k++) {
            own.noise += channel->mean_square * errors[k] * errors[k];
            own.signal += channel->mean_square * weights[k] * weights[k];
            own.weights += (double)weights[k] * weights[k];
            mean_error += channel->mean * errors[k];
        }
    *sums = own;
    if (mean_errors)
        mean_errors[row] = mean_error;
}

bool estimate_error(const struct layer *layer, double *mean_errors)
{
    g_autofree struct channel *channels = read_input_channels(layer);
    if (!channels || !has_codes(layer))
        return false;
    g_autofree float *weights = read_elements(graft_value_constant(layer->weights), GRAFT_FLOAT32);
    g_autofree int8_t *codes = read_elements(graft_value_note(layer->result, NOTE_CODES), code_dtype(&layer->format));
    g_autofree float *scales = read_elements(graft_value_note(layer->result, NOTE_SCALES), GRAFT_FLOAT32);
    g_autofree float *zeros = read_zero_points(layer);
    if (!weights || !codes || !scales)
        return false;
    int64_t columns = layer->has_row_per_output ? layer->inputs : layer->outputs;
    g_autofree float *errors = g_new(float, columns);
    struct layer_error sums = {0};
    for (int64_t row = 0; row * columns < layer->inputs * layer->outputs; row++) {
        decode_errors(layer, row, weights + row * columns, codes + row * columns, scales, zeros, errors);
        add_row_error(layer, channels, row, weights + row * columns, errors, &sums, mean_errors);
    }
    note_error(layer, sums);
    return true;
}

void note_error(const struct layer *layer, struct layer_error error)
{
    note_numbers(layer->result, NOTE_ERROR, (double[]){error.noise, error.signal, error.weights}, ERROR_NUMBERS);
}

bool read_error(const struct layer *layer, struct layer_error *error)
{
    double numbers[ERROR_NUMBERS] = {0};
    bool is_noted = read_numbers(layer->result, NOTE_ERROR, numbers, ERROR_NUMBERS);
    *error = (struct layer_error){numbers[0], numbers[1], numbers[2]};
    return is_noted;
}
