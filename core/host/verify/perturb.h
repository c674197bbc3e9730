/* Monte Carlo arithmetic: a side runs with a few random units of rounding added to what each node reads and gives. How
 * far that moves an element of the result shows how much rounding it holds, whatever the ops are. */
#ifndef GRAFT_CORE_PERTURB_H
#define GRAFT_CORE_PERTURB_H

#include "core/host/verify/survey.h"

/* A tie that both sides meet exactly must be decided alike, so no run may break one. */
enum perturbing {
    RECORD_DECISIONS, /* nothing is perturbed */
    REPLAY_DECISIONS, /* all is, and each node that decides gives what was recorded */
    KEEP_TIES,        /* round numbers are not, and other decisions may change */
};

struct perturbation {
    enum perturbing mode;
    uint64_t seed;
    const struct survey *survey;
    GPtrArray *decisions; /* tensors, in the order of the run */

    bool is_exhausted;   /* a run has failed for want of memory */
    bool has_overflowed; /* finite operands gave a result that is not; on the old side, only while recording */
};

/* Runs one side as region_run does, and returns the results, or NULL if it fails. */
GPtrArray *run_perturbed(const struct region *region, enum side side, const GPtrArray *inputs,
                         struct perturbation *perturbation);

#endif
