/* One application of a plan to a model. */
#ifndef GRAFT_CORE_RUN_H
#define GRAFT_CORE_RUN_H

#include "core/host/pipeline/near-misses.h"
#include "core/host/pipeline/plan.h"
#include "core/host/verify/verify.h"

struct step_statistics {
    int64_t runs, rewrites, microseconds;
    int64_t seen;       /* the run's rewrites when the step last ended */
    int64_t last_round; /* of its stage, in which it last rewrote */
    char *advice;
    json_t *reported;           /* the `details` and `nodes` that the pass has given, or NULL */
    const graft_node *last_row; /* of those nodes */
    struct near_misses *misses; /* of the whole pass, at its last step; NULL unless they are collected */
    struct verification verification;
};

struct graft_run {
    const graft_plan *plan;
    graft_model *model;
    const graft_format *format; /* of the output */
    graft_observer *observer;
    void *observer_data;
    graft_progress_observer *progress_observer;
    void *progress_data;
    graft_explainer *explainer;
    void *explainer_data;
    char *explained;
    const graft_samples *samples;
    bool explains, verifies;
    bool is_conversion;    /* see convert.h */
    bool is_portable;      /* see GRAFT_PASS_NEEDS_PORTABLE_OPS */
    graft_format lenient;  /* the output's format as the passes of such a run see it */
    int64_t limit;         /* negative for none */
    int64_t *tested_rules; /* see pass_run */

    const struct step *current;
    struct lowering *lowering;                                           /* the latest choices, or NULL */
    enum { DOES_NOT_TIDY, TIDIES_EXACTLY, TIDIES_WITH_ROUNDING } tidies; /* after lowering */
    int64_t rewrites;
    int64_t conversion_rewrites;
    int64_t inferred_at;                /* the rewrites when inference last started afresh */
    struct step_statistics *statistics; /* by a step's index */
    struct stage_outcome *stages;
    json_t *unmet; /* the names of the passes that were to rewrite and did not */
    GPtrArray *warnings;
    json_t *ops_before;
    json_t *costs_before; /* NULL until a plan with passes is applied */
    char *report;
};

/* Runs the stages that the model's conditions have chosen. */
bool run_stages(graft_run *run, graft_error **error);
/* Whether the run has reached its limit of rewrites. */
bool run_has_stopped(const graft_run *run);

/* Applies the step's pass, as part of this round of its stage. */
bool run_step(graft_run *run, const struct step *step, int64_t round, graft_error **error);
/* Runs further rounds of a stage until one changes nothing. */
bool run_repeat_stage(graft_run *run, int stage, graft_error **error);

/* goal.c: runs the stage that lowers. */
bool run_lower(graft_run *run, int stage, graft_error **error);
/* As describe_misfits, for the model as it is now; NULL if no target is named. */
json_t *run_misfits(graft_run *run);
/* After the last stage: fails, with the nodes that remain, unless the model fits the named target. */
bool run_check_goal(graft_run *run, graft_error **error);

/* Whether graft_run_explain has asked about the step's pass. */
bool run_explains(const graft_run *run, const struct step *step);
/* Those that were collected for the step's pass, or NULL. */
struct near_misses *run_near_misses(const graft_run *run, const struct step *step);

/* expect.c: whether the step's pass is expected to rewrite, and has not yet. */
bool run_awaits_rewrite(const graft_run *run, const struct step *step);
/* After the last stage: fails, with their reasons, if such passes remain. */
bool run_check_expectations(graft_run *run, graft_error **error);

/* report.c: the `report` of a pass_run, for the current step. */
void run_add_to_report(void *run, const graft_node *node, const char *key, const char *text, double number);
/* How many nodes of each op the model has, in bodies and functions too; the most frequent first. */
json_t *count_ops(const graft_model *model);

#endif
