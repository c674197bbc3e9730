/* Checks on a runtime that a batch of three equals three runs of the fixed model. */
#ifndef PASSES_BATCH_CHECK_H
#define PASSES_BATCH_CHECK_H

#include "batching.h"

typedef struct fixed_runs fixed_runs;

/* Keeps a copy of the model, which still has its fixed batch. The caller frees the result. */
fixed_runs *fixed_runs_new(const struct batching *batching);
void fixed_runs_free(fixed_runs *runs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fixed_runs, fixed_runs_free)

/* Runs the copy three times on seeded inputs, and the opened model on all of them at once. Fails the model unless it
 * gives the same. If the copy does not run on such inputs, it sets `untried` to the cause, which the caller frees. */
bool check_opened_model(const struct batching *batching, fixed_runs *runs, char **untried);

#endif
