/* What search-scales and gptq share: each improves the codes of calibrated layers in blocks, one layer to a thread. */
#ifndef PASSES_QUANTIZER_REFINING_H
#define PASSES_QUANTIZER_REFINING_H

#include "rounding.h"

/* A layer in memory. Its matrices have a row for each input or block, however the model stores them. */
struct refinement {
    struct layer layer;
    float *weights, *scales, *zero_points;
    float *mean_squares; /* of each input */
    float *gram;         /* the upper triangle, if it was asked for */
    float *codes;        /* NULL, unless the job chooses others than the nearest */
    double noise;        /* with those codes: see struct layer_error */
};

/* Calls `refine` for each layer, and notes what it leaves: its codes, or else its scales and zero points. */
graft_outcome refine_layers(graft_match *match, const char *task, bool needs_gram,
                            void (*refine)(struct refinement *refinement, const void *settings), const void *settings);

#endif
