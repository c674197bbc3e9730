/* One round of a trial: both sides run on one set of inputs, and their results are held to the promise. */
#ifndef GRAFT_CORE_ROUND_H
#define GRAFT_CORE_ROUND_H

#include "core/host/verify/feed.h"
#include "core/host/verify/finding.h"
#include "core/ir/eval/work.h"

#define IN_DOUBT "the results seem to differ, but are too large to make sure"

/* What all rounds of a trial share. */
struct sides {
    const struct region *region;
    struct survey survey;
    graft_promise promise;
    bool is_screen;    /* see trial.c */
    bool *is_compared; /* by output: whether an element of it could have differed so far */
};

struct round {
    graft_finding *finding; /* the caller frees it */
    bool is_too_large;      /* for the budget of work or of memory */
    bool is_in_doubt;       /* it is too large, and a difference has been seen */
    double work;
    int64_t compared;
    /* Under `requantizes`: the elements that differ, if none is known to have moved by more than a step. */
    int64_t moved;
};

/* The verdict is GRAFT_NOT_COMPARED if the original does not run. `work` is charged for one run of each side, with
 * `limit` as in work_start. */
struct round round_run(const struct sides *sides, const struct feed *feed, struct work_account *work, double limit);

#endif
