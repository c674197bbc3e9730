#include "rounding.h"
#include "layer-error.h"

enum { STRIPE_ELEMENTS = 1 << 15 };
/* Its reciprocal is finite, and its products are normal. */
#define LEAST_SCALE 1e-25F

/* What the lazy tensors of a layer share. The weights are a matrix as they are stored, and are read in stripes: a few
 * rows that hold whole blocks. */
struct rounding {
    graft_tensor *weights;
    struct layer layer; /* its handles are not used, since they may be stale */
    int64_t rows, columns, stripe_rows, block;
    float *scales, *zero_points; /* of all blocks, or NULL to compute those of a stripe when it is read */
    grid_cache *cache;           /* for the latter; may be NULL */
};

struct grid_cache {
    const struct rounding *owner;
    int64_t rows; /* of the owner, from the first on, whose blocks are here */
    float *scales, *zero_points;
};

struct stripe {
    int64_t first_row, rows;
    float *weights, *scales, *zero_points, *reciprocals;
    struct span *spans;
};

enum part { CODES, SCALES, ZERO_POINTS };

graft_dtype code_dtype(const struct format *format)
{
    return format->bits == 4 ? GRAFT_UINT4 : GRAFT_INT8;
}

int lowest_code(const struct format *format)
{
    return format->bits == 4 ? 0 : -format->highest;
}

int64_t block_length(const struct layer *layer)
{
    return layer->format.block ? layer->format.block : layer->inputs;
}

static struct rounding rounding_of(const struct layer *layer)
{
    struct rounding self = {(graft_tensor *)graft_value_constant(layer->weights), *layer, .block = block_length(layer)};
    self.rows = layer->has_row_per_output ? layer->outputs : layer->inputs;
    self.columns = layer->has_row_per_output ? layer->inputs : layer->outputs;
    int64_t unit = layer->has_row_per_output ? 1 : MAX(layer->format.block, 1);
    self.stripe_rows = MIN(MAX(STRIPE_ELEMENTS / self.columns / unit, 1) * unit, self.rows);
    return self;
}

/* The index of the first block that the row has a part in. */
static int64_t first_block(const struct rounding *self, int64_t row)
{
    return self->layer.has_row_per_output ? row * (self->columns / self->block) : row / self->block * self->columns;
}

static int64_t blocks_in(const struct rounding *self, int64_t rows)
{
    return MAX(first_block(self, rows), first_block(self, self->layer.has_row_per_output ? 1 : self->block));
}

static struct stripe stripe_new(const struct rounding *self)
{
    int64_t blocks = blocks_in(self, self->stripe_rows);
    return (struct stripe){.weights = g_new(float, self->stripe_rows * self->columns),
                           .scales = g_new(float, blocks),
                           .zero_points = g_new0(float, blocks),
                           .reciprocals = g_new(float, blocks),
                           .spans = g_new(struct span, blocks)};
}

static void stripe_clear(struct stripe *stripe)
{
    g_free(stripe->weights);
    g_free(stripe->scales);
    g_free(stripe->zero_points);
    g_free(stripe->reciprocals);
    g_free(stripe->spans);
}
#define AUTO_STRIPE __attribute__((cleanup(stripe_clear))) struct stripe

static bool read_stripe(const struct rounding *self, struct stripe *stripe, int64_t first_row)
{
    stripe->first_row = first_row;
    stripe->rows = MIN(self->stripe_rows, self->rows - first_row);
    return graft_tensor_read(self->weights, first_row * self->columns, stripe->rows * self->columns, GRAFT_FLOAT32,
                             stripe->weights);
}

GRAFT_PER_CPU struct span span_of_weights(const struct layer *layer)
{
    struct rounding self = rounding_of(layer);
    AUTO_STRIPE stripe = stripe_new(&self);
    struct span span = EMPTY_SPAN;
    for (int64_t row = 0; row < self.rows; row += self.stripe_rows)
        span = read_stripe(&self, &stripe, row) ? span_of(span, stripe.weights, stripe.rows * self.columns)
                                                : widened(span, NAN);
    return span;
}

/* Scales */

static void empty_spans(struct span *spans, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        spans[i] = EMPTY_SPAN;
}

/* `spans` starts at the stripe's first block. */
GRAFT_PER_CPU static void widen_spans(const struct rounding *self, const struct stripe *stripe,
                                      struct span *restrict spans)
{
    const float *weights = stripe->weights;
    int64_t block = self->block, columns = self->columns;
    if (self->layer.has_row_per_output) {
        for (int64_t i = 0; i < stripe->rows * columns / block; i++)
            spans[i] = span_of(spans[i], weights + i * block, block);
        return;
    }
    for (int64_t row = 0; row < stripe->rows; row += block)
        widen_by_columns(spans + row / block * columns, weights + row * columns, MIN(block, stripe->rows - row),
                         columns, columns);
}

void round_scales(graft_dtype dtype, float *scales, int64_t count)
{
    float least = fmaxf(LEAST_SCALE, (float)(graft_dtype_smallest_normal(dtype) * graft_dtype_epsilon(dtype)));
    for (int64_t i = 0; i < count; i++)
        scales[i] = scales[i] > least ? scales[i] : least;
    if (dtype == GRAFT_FLOAT32)
        return;
    g_autofree void *narrow = g_malloc_n((size_t)count, graft_dtype_size(dtype));
    graft_dtype_convert(GRAFT_FLOAT32, scales, dtype, narrow, count);
    graft_dtype_convert(dtype, narrow, GRAFT_FLOAT32, scales, count);
}

GRAFT_PER_CPU static void fit_spans(const struct rounding *self, const struct span *spans, int64_t count,
                                    float *restrict scales, float *restrict zero_points)
{
    bool is_symmetric = lowest_code(&self->layer.format) < 0;
    float highest = (float)self->layer.format.highest;
    for (int64_t i = 0; i < count; i++) {
        float below = -low_end(spans[i]), above = high_end(spans[i]);
        scales[i] = (is_symmetric ? MAX(below, above) : below + above) / highest;
    }
    round_scales(self->layer.dtype, scales, count);
    for (int64_t i = 0; !is_symmetric && i < count; i++)
        zero_points[i] = nearest_within(-low_end(spans[i]) / scales[i], 0, highest);
}

static void copy_grid(float *to_scales, float *to_zeros, const float *scales, const float *zeros, int64_t count)
{
    memcpy(to_scales, scales, (size_t)count * sizeof *scales);
    memcpy(to_zeros, zeros, (size_t)count * sizeof *zeros);
}

static void add_to_cache(const struct rounding *self, const struct stripe *stripe)
{
    grid_cache *cache = self->cache;
    if (cache && stripe->first_row == 0) {
        int64_t all = blocks_in(self, self->rows);
        *cache = (grid_cache){self, 0, g_renew(float, cache->scales, all), g_renew(float, cache->zero_points, all)};
    }
    if (!cache || cache->owner != self || cache->rows != stripe->first_row)
        return;
    int64_t first = first_block(self, stripe->first_row);
    copy_grid(cache->scales + first, cache->zero_points + first, stripe->scales, stripe->zero_points,
              blocks_in(self, stripe->rows));
    cache->rows += stripe->rows;
}

/* Reads a stripe with the scales and zero points of its blocks. */
static bool load_stripe(const struct rounding *self, struct stripe *stripe, int64_t first_row, bool needs_weights)
{
    int64_t first = first_block(self, first_row),
            count = blocks_in(self, MIN(self->stripe_rows, self->rows - first_row));
    bool is_cached = self->cache && self->cache->owner == self && first_row < self->cache->rows;
    const float *scales = is_cached ? self->cache->scales : self->scales;
    const float *zero_points = is_cached ? self->cache->zero_points : self->zero_points;
    if ((needs_weights || !scales) && !read_stripe(self, stripe, first_row))
        return false;
    if (scales) {
        copy_grid(stripe->scales, stripe->zero_points, scales + first, zero_points + first, count);
        return true;
    }
    empty_spans(stripe->spans, count);
    widen_spans(self, stripe, stripe->spans);
    fit_spans(self, stripe->spans, count, stripe->scales, stripe->zero_points);
    add_to_cache(self, stripe);
    return true;
}

/* Codes */

GRAFT_PER_CPU static void encode(const struct rounding *self, const struct stripe *stripe, int8_t *restrict codes)
{
    float lowest = (float)lowest_code(&self->layer.format), highest = (float)self->layer.format.highest;
    const float *weights = stripe->weights, *zeros = stripe->zero_points;
    float *reciprocals = stripe->reciprocals;
    int64_t block = self->block, columns = self->columns, blocks = blocks_in(self, stripe->rows);
    for (int64_t i = 0; i < blocks; i++)
        reciprocals[i] = 1 / stripe->scales[i];
    if (self->layer.has_row_per_output) {
        for (int64_t i = 0; i < blocks; i++)
            for (int64_t j = i * block; j < (i + 1) * block; j++)
                codes[j] = (int8_t)nearest_within(weights[j] * reciprocals[i] + zeros[i], lowest, highest);
        return;
    }
    for (int64_t row = 0; row < stripe->rows; row++, weights += columns, codes += columns)
        for (int64_t j = 0, first = row / block * columns; j < columns; j++)
            codes[j] = (int8_t)nearest_within(weights[j] * reciprocals[first + j] + zeros[first + j], lowest, highest);
}

static bool fill_part(const struct rounding *self, enum part part, int64_t first, int64_t count, char *buffer)
{
    AUTO_STRIPE stripe = stripe_new(self);
    int64_t length = part == CODES ? self->stripe_rows * self->columns : blocks_in(self, self->stripe_rows);
    g_autofree int8_t *codes = g_new(int8_t, length);
    for (int64_t at = first, taken; at < first + count; at += taken) {
        if (!load_stripe(self, &stripe, at / length * self->stripe_rows, part == CODES))
            return false;
        int64_t start = at % length;
        taken = MIN(length - start, first + count - at);
        if (part == CODES)
            encode(self, &stripe, codes);
        for (int64_t i = start; part == ZERO_POINTS && i < start + taken; i++)
            codes[i] = (int8_t)stripe.zero_points[i];
        if (part == SCALES)
            memcpy((float *)buffer + (at - first), stripe.scales + start, (size_t)taken * sizeof(float));
        else
            memcpy(buffer + (at - first), codes + start, (size_t)taken);
    }
    return true;
}

static bool fill_codes(void *self, int64_t first, int64_t count, void *buffer)
{
    return fill_part(self, CODES, first, count, buffer);
}

static bool fill_scales(void *self, int64_t first, int64_t count, void *buffer)
{
    return fill_part(self, SCALES, first, count, buffer);
}

static bool fill_zero_points(void *self, int64_t first, int64_t count, void *buffer)
{
    return fill_part(self, ZERO_POINTS, first, count, buffer);
}

grid_cache *grid_cache_new(void)
{
    return g_atomic_rc_box_new0(grid_cache);
}

static void grid_cache_clear(void *data)
{
    g_free(((grid_cache *)data)->scales);
    g_free(((grid_cache *)data)->zero_points);
}

void grid_cache_release(grid_cache *cache)
{
    g_atomic_rc_box_release_full(cache, grid_cache_clear);
}

static void rounding_clear(void *data)
{
    struct rounding *self = data;
    if (self->cache && self->cache->owner == self)
        self->cache->owner = NULL;
    g_clear_pointer(&self->cache, grid_cache_release);
    graft_tensor_release(self->weights);
    g_free(self->scales);
    g_free(self->zero_points);
}

static void rounding_release(void *self)
{
    g_atomic_rc_box_release_full(self, rounding_clear);
}

static void note_part(struct rounding *self, const char *key, graft_dtype dtype, graft_ints shape,
                      graft_tensor_filler *fill)
{
    give_note(self->layer.result, key,
              graft_tensor_new_lazy(dtype, shape, fill, g_atomic_rc_box_acquire(self), rounding_release));
}

static void note_rounding(const struct layer *layer, float *scales, float *zero_points, grid_cache *cache)
{
    struct rounding *self = g_atomic_rc_box_new(struct rounding);
    *self = rounding_of(layer);
    graft_tensor_retain(self->weights);
    self->scales = scales;
    self->zero_points = zero_points;
    self->cache = cache ? g_atomic_rc_box_acquire(cache) : NULL;
    int64_t blocks = layer->inputs / self->block, n = layer->outputs;
    const int64_t extents[] = {layer->has_row_per_output ? n : blocks, layer->has_row_per_output ? blocks : n};
    graft_ints shape = layer->format.block ? (graft_ints){extents, 2} : (graft_ints){&n, 1};
    note_part(self, NOTE_CODES, code_dtype(&layer->format), graft_tensor_shape(self->weights), fill_codes);
    note_part(self, NOTE_SCALES, GRAFT_FLOAT32, shape, fill_scales);
    graft_value_set_note(layer->result, NOTE_ZERO_POINTS, NULL);
    if (lowest_code(&layer->format) == 0)
        note_part(self, NOTE_ZERO_POINTS, code_dtype(&layer->format), shape, fill_zero_points);
    graft_value_set_note(layer->result, NOTE_ERROR, NULL);
    graft_value_set_note(layer->result, NOTE_BIAS_SHIFT, NULL);
    rounding_release(self);
}

void round_to_grid(const struct layer *layer, float *scales, float *zero_points)
{
    note_rounding(layer, scales, zero_points, NULL);
}

/* The scales of small blocks would outgrow memory as the weights do, so they are lazy too. */
void round_blocks(const struct layer *layer, grid_cache *cache)
{
    note_rounding(layer, NULL, NULL, cache);
}

bool round_channels(const struct layer *layer, const float *least_scales)
{
    struct rounding self = rounding_of(layer);
    AUTO_STRIPE stripe = stripe_new(&self);
    g_autofree struct span *spans = g_new(struct span, layer->outputs);
    empty_spans(spans, layer->outputs);
    for (int64_t row = 0; row < self.rows; row += self.stripe_rows) {
        if (!read_stripe(&self, &stripe, row))
            return false;
        widen_spans(&self, &stripe, spans + first_block(&self, row));
    }
    float *scales = g_new(float, layer->outputs), *zero_points = g_new0(float, layer->outputs);
    fit_spans(&self, spans, layer->outputs, scales, zero_points);
    for (int64_t n = 0; n < layer->outputs; n++)
        scales[n] = fmaxf(scales[n], least_scales[n]);
    round_to_grid(layer, scales, zero_points);
    return true;
}

void share_codes(const struct layer *layer, const struct layer *source)
{
    for (const char *const *key = GRAFT_NAMES(NOTE_CODES, NOTE_SCALES, NOTE_ZERO_POINTS); *key; key++)
        graft_value_set_note(layer->result, *key, graft_value_note(source->result, *key));
}

void widen_layer(struct layer *layer)
{
    layer->format = (struct format){FORM_WEIGHTS, 8, fitting_block(layer, BLOCK_OF_8_BITS), HIGHEST_INT8};
    note_format(layer);
    round_blocks(layer, NULL);
    estimate_error(layer, NULL);
}

float *read_zero_points(const struct layer *layer)
{
    float *noted = read_elements(graft_value_note(layer->result, NOTE_ZERO_POINTS), GRAFT_FLOAT32);
    return noted ? noted : g_new0(float, layer->inputs / block_length(layer) * layer->outputs);
}

bool has_codes(const struct layer *layer)
{
    const graft_tensor *codes = graft_value_note(layer->result, NOTE_CODES);
    const graft_tensor *zero_points = graft_value_note(layer->result, NOTE_ZERO_POINTS);
    int64_t weights = layer->inputs * layer->outputs, blocks = weights / block_length(layer);
    return graft_tensor_dtype(codes) == code_dtype(&layer->format) && graft_tensor_count(codes) == weights &&
           graft_tensor_count(graft_value_note(layer->result, NOTE_SCALES)) == blocks &&
           graft_tensor_count(zero_points) == (lowest_code(&layer->format) ? 0 : blocks);
}
