/* The state of a running rule: its match, and the patch that it stages. */
#ifndef GRAFT_CORE_PATCH_H
#define GRAFT_CORE_PATCH_H

#include "core/rewrite/match/matcher.h"
#include "core/rewrite/rewrite.h"

struct replacement {
    graft_value *old, *value;
    graft_value *output; /* what graph outputs get in place of `old`: `value`, a copy of it, or NULL to stay */
};

struct graft_patch {
    graft_match *match;
    graft_graph *graph;
    struct arena arena; /* drafts, and the rule's other small things; cleared with the patch */
    GPtrArray *nodes;   /* staged in `graph` itself */
    GPtrArray *constants;
    GArray *replacements;
    GPtrArray *dropped_nodes, *dropped_values, *dropped_functions;
    GHashTable *sources;     /* for a staged copy or a fold, the node that it was made from */
    uint32_t first_value_id; /* that this patch may have made */
    double work_limit;       /* of each fold */
    graft_graph *outlined;
    bool replaces_root;
    struct edits *edits; /* of the interface, or NULL */
    const char *task;    /* while a commit is insisted on */
    char *refusal;       /* the rule declines */
};

struct graft_match {
    graft_model *model;
    struct pass_run *run;
    const graft_rule *rule;
    const graft_node *root;
    struct matcher matcher;
    graft_patch patch;
    GPtrArray *scratch;
    char *mistake;   /* the pass fails */
    bool differs;    /* and that is because a rewrite changed a result */
    bool deliberate; /* or because the rule said so, in words meant for the user */
    bool called;     /* the pattern has matched this root */
    bool is_dry;     /* nothing will be committed, so the root may be staged: see dry-run.h */

    GPtrArray *touched;           /* nodes near the last commits, which may match anew */
    GHashTable *reported;         /* what has been explained already */
    GHashTable *discrete_readers; /* by value, from the first question in this run of the pass */
    GHashTable *refusals; /* once the pass has changed an opset: why each outdated node was last left as it is */
};

/* Whether the running pass has changed the version of an import. */
static inline bool match_changes_opset(const graft_match *match)
{
    return match->refusals != NULL;
}

/* For a change that is about to be made. Returns whether the run is a trial, which then has its answer and stops. */
static inline bool match_ends_trial(graft_match *match)
{
    if (!match->run->would_rewrite)
        return false;
    *match->run->would_rewrite = true;
    match->run->rewrite_limit = match->run->rewrites;
    return true;
}

/* Both return NULL. The first of each stands. */
void *patch_refuse(graft_patch *patch, const char *format, ...) GRAFT_PRINTF(2, 3);
void *patch_mistake(graft_patch *patch, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Whether there has been no refusal, no mistake, and no read of an attribute that is not known. */
bool patch_is_sound(const graft_patch *patch);
/* Whether anything is to be replaced, removed or edited. Staged nodes alone change nothing. */
bool patch_has_edits(const graft_patch *patch);

/* An empty patch, which serves for all the rules of one run of a pass. */
void patch_init(graft_patch *patch, graft_match *match);
/* Drops what is staged, and with it the refusal. */
void patch_reset(graft_patch *patch);
void patch_clear(graft_patch *patch);

/* The value, if the patch's nodes may read it; else a mistake or refusal, and NULL. */
graft_value *patch_readable(graft_patch *patch, const graft_value *value, const char *role);
/* Stages a value that stores the tensor. */
graft_value *patch_add_constant(graft_patch *patch, const graft_tensor *tensor, const char *name);

/* ties.c: refuses `node`'s `result` as the fold of `value`, which may be NULL, if runtimes round it differently and it
 * reaches a step or a threshold. */
void patch_check_fold(graft_patch *patch, const graft_value *value, const graft_node *node, const graft_tensor *result);

/* opset.c. The outdated nodes with their reasons, as a text to free; NULL if there are none. */
char *outdated_nodes(const graft_match *match);

/* rule-context.c */

/* Makes and frees the patch and the tables of a match whose model and run are set. */
void match_init(graft_match *match);
void match_clear(graft_match *match);
/* Sets the matcher up for a rule with a pattern. */
void match_select_rule(graft_match *match, const struct compiled_rule *rule);

/* Whether anyone would read the reason for a refusal, so that it is worth making. */
bool match_wants_reasons(const graft_match *match);
/* Passes a reason on to --explain, once for each rule and node. */
void match_explain(graft_match *match, const graft_node *node, int progress, const char *reason);

#endif
