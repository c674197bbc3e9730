/* How much a layer's codes change its result, as the statistics of its data predict it. */
#ifndef PASSES_QUANTIZER_LAYER_ERROR_H
#define PASSES_QUANTIZER_LAYER_ERROR_H

#include "layer.h"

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
