/* Running both sides of a region on many sets of inputs. */
#ifndef GRAFT_CORE_TRIAL_H
#define GRAFT_CORE_TRIAL_H

#include "core/host/verify/finding.h"
#include "core/host/verify/region.h"
#include "core/ir/eval/work.h"

struct trial_settings {
    graft_promise promise;
    uint64_t seed;
    struct work_account *work;
    double least_work; /* that a round may take, however small the region and its inputs are */
    /* Inputs of a few elements get up to this many rounds, if that is more than the usual 20. */
    int most_rounds;
    int64_t most_long_elements;   /* in the inputs, when an axis is made longer than a constant */
    int64_t most_sought_elements; /* likewise, when larger sizes are sought that the original accepts; 0 for any */
    bool notes_extremes;          /* else the verdict is never GRAFT_DIFFERS_ON_EXTREMES */
};

/* Holds the new side to the promise. The caller frees the finding. */
graft_finding *trial_run(const struct region *region, struct trial_settings settings);

#endif
