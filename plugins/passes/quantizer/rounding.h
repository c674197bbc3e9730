/* A layer's weights as codes: w = scale * (code - zero point), with a scale for each block of an output channel. */
#ifndef PASSES_QUANTIZER_ROUNDING_H
#define PASSES_QUANTIZER_ROUNDING_H

#include "layer.h"
#include "vectors.h"

/* The type of the codes, and the lowest of them. */
graft_dtype code_dtype(const struct format *format);
int lowest_code(const struct format *format);
/* How many inputs share a scale. */
int64_t block_length(const struct layer *layer);

/* The range of all weights. Its ends are not finite if a weight is not, or cannot be read. */
struct span span_of_weights(const struct layer *layer);
/* Makes each scale a positive number of that type. */
void round_scales(graft_dtype dtype, float *scales, int64_t count);

/* Holds the scales and zero points of the layer that was read last, since its codes need them too. Counted. */
typedef struct grid_cache grid_cache;
grid_cache *grid_cache_new(void);
void grid_cache_release(grid_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(grid_cache, grid_cache_release)

/* These four replace the layer's codes with lazy ones. */

/* For a layer in blocks. Each scale spans its weights, and each weight gets the nearest code. `cache` may be NULL. */
void round_blocks(const struct layer *layer, grid_cache *cache);
/* Likewise for a layer without blocks, with a lower bound for each scale. False if the weights cannot be read. */
bool round_channels(const struct layer *layer, const float *least_scales);
/* Each weight gets the nearest code on this grid. The arrays lie like the weights, with blocks in place of inputs, and
 * are taken over. */
void round_to_grid(const struct layer *layer, float *scales, float *zero_points);
/* The layer gets the codes of another, which has the same weights and format. */
void share_codes(const struct layer *layer, const struct layer *source);

/* The noted zero points, or zeros, for the caller to free. */
float *read_zero_points(const struct layer *layer);
/* Whether the layer has codes, scales and any zero points, in the types and sizes that its format requires. Another
 * plugin may have noted them. */
bool has_codes(const struct layer *layer);

/* Gives a layer of 4 bits the nearest codes of 8. */
void widen_layer(struct layer *layer);

#endif
