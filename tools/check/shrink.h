/* Making a failure small. */
#ifndef GRAFT_TOOLS_CHECK_SHRINK_H
#define GRAFT_TOOLS_CHECK_SHRINK_H

#include "tools/check/random.h"
#include "tools/check/trial.h"

/* Takes the instance over, and returns the simplest found of which `still_fails` holds. */
struct instance *shrink_instance(struct generator *generator, struct instance *instance,
                                 bool (*still_fails)(const struct instance *instance, void *data), void *data);
/* Replaces the trial's finding, if it has one, by one whose inputs hold 1, 0 or -1 wherever the difference stays. */
void shrink_inputs(struct trial *trial);

#endif
