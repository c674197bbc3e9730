/* A pipeline resolved against a host: stages of steps, each a pass with its options. */
#ifndef GRAFT_CORE_PLAN_H
#define GRAFT_CORE_PLAN_H

#include "core/host/host.h"
#include "core/host/pipeline/condition.h"

#include <jansson.h>

enum { MAX_STAGES = 256 };

struct stage {
    const char *name;
    const struct condition *condition;
    bool repeats;
    bool is_ahead, is_behind; /* made for one pass that joins first, or last */
    bool lowers;              /* it is the named target's */
};

/* The step that holds it runs before, or after, the pass `other`. */
struct constraint {
    const char *other;
    bool before;
    const char *declarer;
    struct constraint *next;
};

struct step {
    const graft_pass *pass;
    const struct registration *registration;
    const graft_config *place;       /* the name that brought it in */
    const char *origin;              /* the same, for people */
    const graft_config *disabled_by; /* what disabled it; NULL if it runs */
    const char *left_out_for;        /* why --exact did so; else NULL */
    const graft_config *expected_by; /* its `expect`, or NULL */
    bool is_asked_for;               /* by a flag, which goes before --exact */
    bool awaits_allowance;           /* it is a lowering that is disabled since it changes results */
    graft_config *options;
    graft_promise promise;
    struct constraint *constraints;
    struct compiled_pass *compiled; /* NULL if it is disabled, unless it is in the stage that lowers */
    int stage;
    int earliest_stage;   /* a step that was not listed in a stage may move down to this one */
    int index;            /* in the plan's steps */
    struct step *earlier; /* the previous step of the same pass */
};

/* The name of a node or value to keep, in the models that meet the condition. */
struct kept {
    const char *name;
    const struct condition *condition;
};

struct graft_plan {
    struct arena arena;
    const graft_host *host;
    const graft_pipeline *pipeline;
    GPtrArray *stages;
    GPtrArray *steps;     /* as they were added, and then in the order that they run */
    GHashTable *by_pass;  /* the step added last, by the pass's name */
    GHashTable *defined;  /* of struct inline_pass, by name */
    GHashTable *compiled; /* by descriptor */
    GArray *provided;
    GArray *keep; /* of struct kept */
    struct parameters parameters;
    struct target *target;             /* the named one; else the default, or NULL if no pass heeds it */
    const struct condition *condition; /* of the `include` whose stages are being added */
    char *json;
};

/* A pass that an entry of the pipeline defines. */
struct inline_pass {
    struct registration registration;
    const graft_config *entry;
};

/* What a model makes of a stage's condition. */
struct stage_outcome {
    bool is_skipped, is_undecided;
    char *reason; /* NULL for a stage without a condition */
};

/* The step of this pass that was added last, or NULL. `earlier` leads to the others. */
struct step *plan_last_step(const graft_plan *plan, const char *pass);
/* The stage that the step is in now. */
const struct stage *plan_stage_of(const graft_plan *plan, const struct step *step);
/* Whether the pass runs, in the stage of `user` or an earlier one, on every model that `user` runs on. */
bool plan_runs_ahead(const graft_plan *plan, const char *pass, const struct step *user);
/* Adds an empty stage at this index, and moves the later ones along. */
struct stage *plan_insert_stage(graft_plan *plan, int place, const char *name, const struct condition *condition);
/* Adds a step of the pass that the scalar names. NULL with an error. */
struct step *plan_add_step(graft_plan *plan, const graft_config *name, int earliest_stage, int stage,
                           graft_error **error);
/* The --disable that has the last word on the pass, or NULL. */
const graft_config *plan_disabling_flag(const graft_plan *plan, const char *pass);
/* Whether the entry says `expect: rewrites`. */
bool entry_expects_rewrites(const graft_config *entry);
/* Makes the passes that the pipeline's entries define, and checks the keys of the other entries. */
bool plan_define_passes(graft_plan *plan, graft_error **error);
/* One of those, or a plugin's. The error suggests the nearest name. */
const struct registration *plan_find_pass(const graft_plan *plan, const graft_config *name, graft_error **error);

/* Moves each step that was not listed in a stage to the last one that its constraints allow. */
void plan_settle(graft_plan *plan);
/* Sorts the steps. The error shows each edge of a cycle or of a conflict between stages. */
bool plan_order(graft_plan *plan, graft_error **error);

/* Checks the order across the stages that one model takes, which `outcomes` gives by their index. With NULL it checks
 * what does not depend on the model. */
bool plan_check_order_of(const graft_plan *plan, const struct stage_outcome *outcomes, graft_error **error);
/* Whether the step changes what the model is meant to compute, so that a result without it would be wrong. */
bool step_is_deliberate(const struct step *step);
/* In a plan whose steps are sorted and configured: disables those that --exact leaves out. */
void plan_keep_exact(graft_plan *plan);

/* goal.c: loads the target. A named one adds a last stage, of all lowerings. */
bool plan_add_target(graft_plan *plan, graft_error **error);
/* Once those are configured: disables the ones that a flag says to, or that change results and are not allowed. */
void plan_withhold_lowerings(graft_plan *plan);
/* Whether it promises `exact` or `rounding`. */
bool step_keeps_results(const struct step *step);
/* Whether a lowering has a whole-graph rule, and so is not chosen node by node. */
bool step_lowers_model(const struct step *step);

/* The caller frees the text. */
char *plan_describe(graft_plan *plan);
/* A new object with the value of each parameter that is read, or NULL if there is none. */
json_t *describe_parameters(const graft_plan *plan);
/* Bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *text_to_json(const char *text);

#endif
