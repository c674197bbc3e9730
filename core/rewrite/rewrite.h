/* Running one pass over one model: what a pipeline needs of the matcher and the driver. */
#ifndef GRAFT_CORE_REWRITE_H
#define GRAFT_CORE_REWRITE_H

#include <glib.h>
#include <graft/format.h>
#include <graft/pass.h>
#include <graft/runtime.h>

/* A pass with its patterns compiled. It does not change, so any number of models may share it. */
struct compiled_pass;

struct compiled_rule {
    const graft_rule *rule;
    const struct pattern *pattern; /* NULL for a whole-graph rule */
};

/* The descriptors must be of their current size, and last. The error names plugin, rule and column. */
struct compiled_pass *pass_compile(const graft_pass *pass, const char *plugin, graft_error **error);
/* Its GRAFT_PASS_ flags. */
uint32_t compiled_pass_flags(const struct compiled_pass *compiled);
/* NULL past the last. */
const struct compiled_rule *compiled_pass_rule(const struct compiled_pass *compiled, int index);
void compiled_pass_free(struct compiled_pass *compiled);

/* A patch that has passed the commit's own checks, while its graph is still untouched. */
struct commit;

enum hook_verdict {
    HOOK_ACCEPTS,
    HOOK_DECLINES, /* the rule is taken to have declined */
    HOOK_REFUTES,  /* the rewrite is wrong, and the pass fails */
};

/* Has a say in each commit. Unless it accepts, it sets `reason`, which the caller frees, and no later hook is asked. */
struct commit_hook {
    enum hook_verdict (*check)(const struct commit *commit, void *data, char **reason);
    void *data;
};

enum { WHOLE_MATCH = INT_MAX };

struct pass_run {
    const struct compiled_pass *pass;
    const graft_config *options; /* a map, with the defaults filled in */
    graft_promise promise;
    const graft_format *format;  /* that the model will be saved in, or NULL */
    const struct target *target; /* for the host's hooks and answers; may be NULL */
    int64_t rewrite_limit;       /* stop, with success, after this many; negative for no limit. May be lifted */

    /* Optional. Told of each near miss and each refusal; `node` is NULL in a whole-graph rule. `progress` is the
     * number of the pattern's parts that matched, or WHOLE_MATCH. */
    void (*explain)(void *data, const graft_rule *rule, const graft_node *node, int progress, const char *reason);
    /* Optional. Whether a rule with a pattern is to be tried at a node. */
    bool (*selects)(void *data, const graft_rule *rule, const graft_node *node);
    /* Optional. Runs the pass of this name as a trial, and sets `would_rewrite`. False if there is no such pass. */
    bool (*try_pass)(void *data, const char *name, bool *would_rewrite);
    /* Optional, each. They serve the public functions of like names. With a NULL `text`, the field is the number. */
    bool (*apply_rest)(void *data, graft_model *other, graft_error **error);
    const graft_model *(*load_model)(void *data, const char *path, graft_error **error);
    bool (*apply_pipeline)(void *data, graft_model *model, const char *text, graft_error **error);
    void (*report)(void *data, const graft_node *node, const char *key, const char *text, double number);
    void (*progress)(void *data, const char *task, int64_t done, int64_t total);
    void *data;

    const struct commit_hook *hooks; /* in order; one without a function ends them */
    char **advice;                   /* if set, takes the first advice, for the caller to free */
    /* If set, the pass is under test: each rule's commits are added up here, and a mistake refutes the pass. */
    int64_t *tested_rules;
    /* If set, the run is a trial: the first patch that could be committed sets this, and ends the run unapplied. */
    bool *would_rewrite;
    const graft_samples *samples; /* optional */

    int64_t rewrites; /* set by pass_apply */
};

/* Rewrites until no rule fires. The error names plugin, rule and node, and no file. */
bool pass_apply(graft_model *model, struct pass_run *run, graft_error **error);

/* After the last pass: drops the inputs that were to go once unused, and corrects the declarations that are proven
 * wrong. Adds to `warnings`, which frees them, what the user should know of that. */
void rewriting_finish(graft_model *model, GPtrArray *warnings);

#endif
