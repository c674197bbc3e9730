/* Running the model on the run's samples, to see values of its main graph. */
#ifndef PASSES_QUANTIZER_WATCHING_H
#define PASSES_QUANTIZER_WATCHING_H

#include "notes.h"
#include "plugins/passes/common/trial.h"

#include <graft/model.h>

/* The model's error is measured on this many samples at most. */
enum { MOST_MEASURED_SAMPLES = 16 };

/* The sample that is measured in this place. They are spread evenly. */
int64_t measured_sample(const graft_samples *samples, int64_t place);

/* A copy of the match's model, whose outputs are the model's and then the watched values. `copies`, unless NULL, takes
 * the copy of each value. NULL with an error. */
graft_model *copy_watching(graft_match *match, const GPtrArray *watched, GHashTable *copies, graft_error **error);
/* Takes over such a copy, which may be NULL, and loads it with GRAFT_SESSION_ flags on the runtime that the user has
 * named, or else on the default one. Sets `runtime`, unless that is NULL. NULL with an error. */
trial *load_copy(graft_match *match, graft_model *copy, uint32_t flags, const graft_runtime **runtime,
                 graft_error **error);

/* Fails the model with the error's message, and frees the error. */
graft_outcome fail_with(graft_match *match, graft_error *error);

#endif
