/* Running both sides of a region on many sets of inputs. */
#ifndef GRAFT_CORE_TRIAL_H
#define GRAFT_CORE_TRIAL_H

#include "core/host/verify/finding.h"
#include "core/host/verify/region.h"
#include "core/ir/eval/work.h"

/* Holds the new side to the promise, and charges `work` for that. The caller frees the finding. */
graft_finding *trial_run(const struct region *region, graft_promise promise, uint64_t seed, struct work_account *work);

#endif
