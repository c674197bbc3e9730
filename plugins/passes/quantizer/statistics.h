/* What calibration keeps of an activation. Its size does not depend on the number of samples. */
#ifndef PASSES_QUANTIZER_STATISTICS_H
#define PASSES_QUANTIZER_STATISTICS_H

#include "layer.h"

/* A row of NOTE_CHANNELS. The range holds 0. */
struct channel {
    double lowest, highest, mean, mean_square;
    double nonzero; /* the share of such elements; 0 has a code of its own */
    double count;   /* of the elements that were seen */
    double unit;    /* what the channel has been multiplied by since its peaks were counted */
};

/* A peak is the lowest or the highest of RUN elements. Each channel has a histogram for either sign, with four bins for
 * each power of two. NOTE_PEAKS holds their counts over the number of the channel's elements. */
enum { RUN = 64, PEAK_BINS = 128 };
/* The magnitude at which a bin ends. The last one has no end. */
double end_of_bin(int bin);

/* The channels of a calibrated value, for the caller to free; or NULL. */
struct channel *read_channels(const graft_value *value, int64_t *count);
/* Likewise for a layer's data, if those are the channels that it sums over. */
struct channel *read_input_channels(const struct layer *layer);
/* Notes the channels, and takes them over. */
void note_channels(const graft_value *value, struct channel *channels, int64_t count);

/* Sums over the samples so far. */
typedef struct statistics statistics;

/* With `has_gram`, the sum of x x^T over all vectors of channels is kept too. */
statistics *statistics_new(const graft_value *value, bool has_peaks, bool has_gram);
void statistics_free(statistics *self);
/* Adds the value's elements on a sample. False unless they are finite and have its channels. Threads may add to
 * different statistics at once. */
bool statistics_add(statistics *self, const graft_tensor *elements);
/* Leaves the notes on the value, unless no sample had an element of it. Only statistics_free may follow. */
void statistics_note(statistics *self);

#endif
