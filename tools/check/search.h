/* The search for an instance on which one pass is wrong. */
#ifndef GRAFT_TOOLS_CHECK_SEARCH_H
#define GRAFT_TOOLS_CHECK_SEARCH_H

#include "tools/check/check.h"
#include "tools/check/expand.h"
#include "tools/check/trial.h"

/* One rule of the pass. */
struct rule_search {
    json_t *pattern; /* NULL for a whole-graph rule */
    int64_t fired, held;
    bool changes_model;     /* on purpose, under some options */
    GPtrArray *parents;     /* some instances on which it held */
    int64_t draws, matches; /* instances from its pattern, and those on which it fired */
    struct profile profile; /* of the last of those */
    GArray *near_profiles;  /* until then, those that gave a new reason for declining */
};

/* The first instance that showed something, and what that was. */
struct example {
    int64_t count;
    struct instance *instance;
    uint64_t seed;
    char *message;
};

struct search {
    const struct check_settings *settings;
    const json_t *step; /* the pass, as graft_plan_json describes it */
    struct candidate candidate;
    struct generator generator;
    const graft_plan *simplify; /* NULL unless the pass could loop with it */
    struct rule_search *rules;

    GPtrArray *seeds;       /* the inputs of its text cases */
    bool cases_rewrite;     /* some case expects a rewrite */
    int64_t unusable_cases; /* which no instance can hold */
    GPtrArray *pipelines;   /* and plans, of the variants after the first */
    GPtrArray *plans;

    GHashTable *seen;    /* the hashes of the instances tried */
    GHashTable *reasons; /* for declining, without their digits, each with its count */
    bool has_new_reason; /* in the last trial */
    bool is_mutating;
    char *last_reason;           /* the last to become common, before that began */
    GPtrArray *near_misses;      /* an instance for each of those */
    GPtrArray *held;             /* a sample of all instances on which the pass held */
    int64_t counts[REFUTED + 1]; /* by outcome */
    struct example examples[REFUTED + 1], loop;
    int64_t loop_tests;
    GPtrArray *failures; /* the features of each */
};

/* seeds.c */

/* The files of cases that lie beside the pass and have its name or its plugin's, and those of the settings. The caller
 * frees the list. */
char **find_case_files(const json_t *step, const struct check_settings *settings);
/* Fills `seeds` and the candidate's variants, of which the plan's own becomes the first. */
void load_seeds(struct search *search, const graft_plan *plan, int index);

/* search.c */

/* The instances so far on which the pass has fired and held. */
int64_t count_held(const struct search *search);
/* Checks the pass at that index of the plan, and returns a new entry for the report. Of the candidate only the host,
 * the ops and the watch need be set. */
json_t *check_pass(struct candidate candidate, const graft_plan *plan, int index, const json_t *step,
                   const struct check_settings *settings);
/* The JSON of graft/describe.h, whose text this frees. NULL for NULL. */
json_t *parse_description(char *text);

/* report.c */

/* A new entry with the pass's name, plugin and promise, a status, and the reason for that unless it is NULL. */
json_t *new_entry(const json_t *step, const char *status, const char *reason);
/* The entry for a finished search. This shrinks its examples. */
json_t *report_search(struct search *search);

#endif
