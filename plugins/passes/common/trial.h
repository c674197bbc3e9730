/* Running a rounded copy of the model on the run's samples, and how far its results are from another's. */
#ifndef PASSES_EDIT_TRIAL_H
#define PASSES_EDIT_TRIAL_H

#include "names.h"

#include <graft/runtime.h>

/* A copy that is loaded. */
typedef struct trial trial;

/* The arguments are as for copy_with_rounding. The caller frees the trial. NULL with an error. */
trial *trial_new(const graft_runtime *runtime, const graft_model *model, GHashTable *rounded, const GPtrArray *watched,
                 graft_error **error);
void trial_free(trial *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trial, trial_free)

/* Reads a sample, as tensors for the inputs of a copy. The caller frees the list. NULL with an error. */
GPtrArray *read_sample(const graft_samples *samples, int64_t index, const graft_model *model, graft_error **error);
/* A tensor for each output of the copy. The caller frees the list, before the trial. NULL with an error. */
GPtrArray *trial_run(trial *self, const GPtrArray *inputs, graft_error **error);

/* The largest error of the first `count` results. Of floats that is the largest difference as a share of the largest
 * expected magnitude, and of other types the share of elements that differ. It is infinite if a shape differs, or a
 * number is finite in only one. */
double results_error(const GPtrArray *expected, const GPtrArray *actual, int count);

#endif
