/* Running a copy of the model on the run's samples. */
#ifndef PASSES_COMMON_TRIAL_H
#define PASSES_COMMON_TRIAL_H

#include "names.h"

#include <graft/runtime.h>

/* A copy that is loaded. */
typedef struct trial trial;

/* Takes over a result of copy_model, which may be NULL, and loads it with GRAFT_SESSION_ flags. The caller frees the
 * trial. NULL with an error. */
trial *trial_new(const graft_runtime *runtime, graft_model *copy, uint32_t flags, graft_error **error);
void trial_free(trial *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trial, trial_free)

/* Reads a sample, as tensors for the inputs of a copy. The caller frees the list. NULL with an error. */
GPtrArray *read_sample(const graft_samples *samples, int64_t index, const graft_model *model, graft_error **error);
/* A tensor for each output of the copy. The caller frees the list, before the trial. NULL with an error. */
GPtrArray *trial_run(trial *self, const GPtrArray *inputs, graft_error **error);

/* Whether two results are of one kind and shape. */
bool have_one_shape(const graft_tensor *a, const graft_tensor *b);

#endif
