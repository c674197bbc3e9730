/* A pipeline resolved against a host: stages of steps, each a pass with its options. */
#ifndef GRAFT_CORE_PLAN_H
#define GRAFT_CORE_PLAN_H

#include "core/host/host.h"
#include "core/host/pipeline/pipeline.h"

#include <jansson.h>

struct stage {
    const char *name;
    bool repeats;
    bool is_ahead, is_behind; /* made for one pass that joins first, or last */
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
    graft_config *options;
    graft_promise promise;
    struct constraint *constraints;
    struct compiled_pass *compiled; /* NULL if it is disabled */
    int stage;
    int earliest_stage;   /* a step that was not listed in a stage may move down to this one */
    int index;            /* in the plan's steps */
    struct step *earlier; /* the previous step of the same pass */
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
    char *json;
};

/* A pass that an entry of the pipeline defines. */
struct inline_pass {
    struct registration registration;
    const graft_config *entry;
};

/* The step of this pass that was added last, or NULL. `earlier` leads to the others. */
struct step *plan_last_step(const graft_plan *plan, const char *pass);
/* Makes the passes that the pipeline's entries define, and checks the keys of the other entries. */
bool plan_define_passes(graft_plan *plan, graft_error **error);
/* One of those, or a plugin's. The error suggests the nearest name. */
const struct registration *plan_find_pass(const graft_plan *plan, const graft_config *name, graft_error **error);

/* Moves each step that was not listed in a stage to the last one that its constraints allow. */
void plan_settle(graft_plan *plan);
/* Sorts the steps. The error shows each edge of a cycle or of a conflict between stages. */
bool plan_order(graft_plan *plan, graft_error **error);

/* The caller frees the text. */
char *plan_describe(graft_plan *plan);
/* Bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *text_to_json(const char *text);

#endif
