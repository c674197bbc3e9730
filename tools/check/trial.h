/* Applying the pass under test to one instance, and judging the result. */
#ifndef GRAFT_TOOLS_CHECK_TRIAL_H
#define GRAFT_TOOLS_CHECK_TRIAL_H

#include "tools/check/instance.h"

#include <graft/pipeline.h>
#include <graft/verify.h>

/* The pass with one set of options. */
struct variant {
    const graft_plan *plan;
    int index; /* of the pass in the plan */
    graft_promise promise;
    char **sets; /* the options, each as PASS.OPTION=VALUE */
};

/* What a process that checks a pass shares with the one that started it. If it dies, it is started again with the same
 * seed, and runs each trial from the fatal one on in a process of its own first. */
struct watch {
    int64_t trials;
    int64_t fatal_trial; /* counted from 1; 0 for none */
    bool has_hung;       /* so that further trials would take too long */
};

struct candidate {
    const graft_host *host;
    const json_t *ops; /* as graft_ops_json gives them */
    const graft_pass *pass;
    int rule_count;
    GArray *variants; /* the plan's own first */
    struct watch *watch;
    graft_explainer *explainer; /* is told why the pass declined */
    void *explainer_data;
};

enum outcome {
    INVALID,
    DECLINED,
    STOPPED,    /* the pass failed the model on purpose */
    UNPROMISED, /* it fired, with options that change the model on purpose */
    NOT_COMPARED,
    HELD,
    HELD_BUT_FOR_EXTREMES,
    REFUTED,
};

struct trial {
    enum outcome outcome;
    char *message;     /* from STOPPED on, but for HELD */
    int64_t *rewrites; /* by rule */
    graft_promise promise;
    graft_model *before, *after;
    graft_finding *finding; /* NULL unless they were compared */
};

#define DOES_NOT_RUN "the original does not run on made-up inputs"

/* Whether every node of the instance runs, also those that are unused or in a branch that is not taken. */
bool runs_whole(const graft_host *host, const struct instance *instance, uint64_t seed);

/* `seed` chooses the inputs. The caller clears the result. */
struct trial trial_run(const struct candidate *candidate, const struct instance *instance, uint64_t seed);
/* Sets the outcome, and a copy of the message. */
void trial_conclude(struct trial *trial, enum outcome outcome, const char *message);
/* Frees what the trial holds. */
void trial_clear(struct trial *trial);
typedef struct trial owned_trial; /* g_auto needs a name of one word */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_trial, trial_clear)

/* Whether the trial's pass and the plan undo each other on its result, which this goes on rewriting. If so, returns the
 * names of the plan's passes that take part, which the caller frees. */
char *find_loop(const struct candidate *candidate, const struct instance *instance, struct trial *trial,
                const graft_plan *plan);

/* How a process ended, from the status that waitpid gave. The caller frees it. */
char *describe_death(int status);

#endif
