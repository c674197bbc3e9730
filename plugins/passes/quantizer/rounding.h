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

/* These three replace the layer's codes, and what was derived from them. No function here holds a whole layer. */

/* Each block's scale spans its weights, and each weight gets the nearest code. `least_scales` is NULL, or has a bound
 * for each output channel. False if the weights cannot be read. */
bool round_to_nearest(const struct layer *layer, const float *least_scales);
/* Each weight gets the nearest code on this grid. The arrays lie like the weights, with blocks in place of inputs, and
 * are taken over. */
void round_to_grid(const struct layer *layer, float *scales, float *zero_points);
/* The layer gets the codes of another, which has the same weights and format. */
void share_codes(const struct layer *layer, const struct layer *source);

/* The noted zero points, or zeros, for the caller to free. */
float *read_zero_points(const struct layer *layer);

/* Gives a layer of 4 bits the nearest codes of 8. False if the weights cannot be read. */
bool widen_layer(struct layer *layer);

/* Sums of squares, from which the error of a layer's result follows if its inputs are uncorrelated. */
struct layer_error {
    double noise;   /* of the error that the rounded weights cause */
    double signal;  /* of the result */
    double weights; /* of the weights */
};

/* Notes the error of the layer's codes, if its data has been calibrated. Sets `mean_errors`, unless NULL, to the mean
 * error of each output channel. False if it has noted nothing. */
bool estimate_error(const struct layer *layer, double *mean_errors);
void note_error(const struct layer *layer, struct layer_error error);
bool read_error(const struct layer *layer, struct layer_error *error);

#endif
