/* Chooses each block's scale s and zero point z to minimise the error that its inputs would show:
 *
 *   sum over k of a[k] * (w[k] - s * c[k])^2,  with c = code - z and a[k] = mean(x[k]^2)
 *
 * It tries scales a little finer and coarser than the one that spans the block, and fits s to the codes of each by
 * least squares. Needs calibration, and codes in blocks. */
#include "refining.h"

/* How many output channels are searched side by side. */
enum { WIDTH = 32 };
/* The steps across a block's range, less those that its codes have. */
static const float extra_steps[] = {0, -1, -0.7F, -0.4F, -0.2F, 0.2F, 0.4F, 0.7F, 1, 1.4F, 1.8F, 2.4F, 3};
/* An input that was quiet on the samples still counts by this share of the block's typical one. */
#define LEAST_IMPORTANCE 0.1F

struct block {
    int64_t length;
    float lowest, highest; /* codes */
    float (*weights)[WIDTH];
    float *importance;
    float low[WIDTH], width[WIDTH]; /* of the range */
    float gain[WIDTH], scales[WIDTH], zero_points[WIDTH];
};

/* With s fitted, the error is sum(a w^2) - sum(a w c)^2 / sum(a c^2), and the last term is the gain. */
GRAFT_PER_CPU static void try_grid(struct block *restrict block, float extra, float offset)
{
    float steps = block->highest - block->lowest, reciprocals[WIDTH], zeros[WIDTH], wc[WIDTH] = {0}, cc[WIDTH] = {0};
    float highest_zero = block->lowest < 0 ? 0 : block->highest;
    for (int j = 0; j < WIDTH; j++) {
        reciprocals[j] = (steps + extra) / block->width[j];
        zeros[j] = nearest_within(-block->low[j] * reciprocals[j] - extra / 2 + offset, 0, highest_zero);
    }
    for (int64_t k = 0; k < block->length; k++)
        for (int j = 0; j < WIDTH; j++) {
            float w = block->weights[k][j];
            float c = nearest_within(w * reciprocals[j] + zeros[j], block->lowest, block->highest) - zeros[j];
            wc[j] += block->importance[k] * c * w;
            cc[j] += block->importance[k] * c * c;
        }
    for (int j = 0; j < WIDTH; j++) {
        float scale = wc[j] / cc[j], gain = scale * wc[j];
        bool is_better = gain > block->gain[j];
        block->scales[j] = is_better ? scale : block->scales[j];
        block->zero_points[j] = is_better ? zeros[j] : block->zero_points[j];
        block->gain[j] = is_better ? gain : block->gain[j];
    }
}

static void weigh_inputs(struct block *block, const float *mean_squares)
{
    double logarithms = 0;
    for (int64_t k = 0; k < block->length; k++)
        logarithms += log(mean_squares[k] + 1e-30);
    double typical = exp(logarithms / (double)block->length), largest = 0;
    for (int64_t k = 0; k < block->length; k++)
        largest = fmax(largest, mean_squares[k] + typical);
    for (int64_t k = 0; k < block->length; k++)
        block->importance[k] = (float)((mean_squares[k] + LEAST_IMPORTANCE * typical) / largest);
}

/* A block of zeros gains nothing, and keeps the scale that it has. */
static void search_block(struct block *block, const float *weights, int64_t stride, int64_t count, float *scales,
                         float *zero_points)
{
    struct span spans[WIDTH];
    for (int j = 0; j < WIDTH; j++)
        spans[j] = EMPTY_SPAN;
    widen_by_columns(spans, weights, block->length, count, stride);
    for (int64_t k = 0; k < block->length; k++)
        memcpy(block->weights[k], weights + k * stride, (size_t)count * sizeof *weights);
    bool is_symmetric = block->lowest < 0;
    for (int j = 0; j < WIDTH; j++) {
        float below = -low_end(spans[j]), above = high_end(spans[j]);
        block->low[j] = -below;
        block->width[j] = is_symmetric ? 2 * MAX(below, above) : below + above;
        block->gain[j] = 0;
    }
    memcpy(block->scales, scales, (size_t)count * sizeof *scales);
    memcpy(block->zero_points, zero_points, (size_t)count * sizeof *scales);
    /* The zero point is tried on both sides of the one that would centre the range. */
    for (size_t i = 0; i < G_N_ELEMENTS(extra_steps); i++)
        for (int side = 0; side < 2 - is_symmetric; side++)
            try_grid(block, extra_steps[i], (float)side - 0.5F);
    memcpy(scales, block->scales, (size_t)count * sizeof *scales);
    memcpy(zero_points, block->zero_points, (size_t)count * sizeof *scales);
}

static void search_layer(struct refinement *self, const void *settings G_GNUC_UNUSED)
{
    const struct format *format = &self->layer.format;
    int64_t n = self->layer.outputs, blocks = self->layer.inputs / format->block;
    g_autofree float *weights = g_new0(float, (size_t)format->block *WIDTH);
    g_autofree float *importance = g_new(float, format->block);
    struct block block = {format->block, (float)lowest_code(format), (float)format->highest, (void *)weights,
                          .importance = importance};
    for (int64_t i = 0; i < blocks; i++) {
        weigh_inputs(&block, self->mean_squares + i * format->block);
        for (int64_t j = 0; j < n; j += WIDTH)
            search_block(&block, self->weights + i * format->block * n + j, n, MIN(n - j, WIDTH),
                         self->scales + i * n + j, self->zero_points + i * n + j);
    }
    round_scales(self->layer.dtype, self->scales, blocks * n);
}

static graft_outcome search_all(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    return refine_layers(match, "searching scales", false, search_layer, NULL);
}

GRAFT_PASS_PLUGIN("search-scales", .summary = "Fits the scale of each block to the inputs that matter most",
                  QUANTIZER_STEP, .rules = GRAFT_RULES(GRAFT_RULE(NULL, search_all)),
                  .run_after = GRAFT_NAMES("round-weights"))
