/* One application of a plan to a model. */
#ifndef GRAFT_CORE_RUN_H
#define GRAFT_CORE_RUN_H

#include "core/host/pipeline/plan.h"
#include "core/host/verify/verify.h"

struct step_statistics {
    int64_t runs, rewrites, microseconds;
    int64_t seen;       /* the run's rewrites when the step last ended */
    int64_t last_round; /* of its stage, in which it last rewrote */
    char *advice;
    struct verification verification;
};

struct graft_run {
    const graft_plan *plan;
    graft_model *model;
    const graft_format *target;
    graft_observer *observer;
    void *observer_data;
    graft_explainer *explainer;
    void *explainer_data;
    char *explained;
    bool verifies;
    int64_t limit; /* negative for none */

    const struct step *current;
    int64_t rewrites;
    int64_t inferred_at;                /* the rewrites when inference last started afresh */
    struct step_statistics *statistics; /* by a step's index */
    GPtrArray *warnings;
    json_t *ops_before;
    char *report;
};

/* Whether the run has reached its limit of rewrites. */
bool run_has_stopped(const graft_run *run);

/* How many nodes of each op the model has, in bodies and functions too; the most frequent first. */
json_t *count_ops(const graft_model *model);

#endif
