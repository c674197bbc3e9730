/* Describing a pass. Descriptors are constant and live as long as their plugin. Lists end with NULL, and a NULL list is
 * empty. A pass keeps no state in statics: it may run on several models at once. */
#ifndef GRAFT_PASS_H
#define GRAFT_PASS_H

#include <graft/patch.h>

typedef int32_t graft_promise;
enum {
    GRAFT_PROMISE_ROUNDING = 0,      /* equal in real arithmetic */
    GRAFT_PROMISE_EXACT = 1,         /* the same bits, the sign of zero aside */
    GRAFT_PROMISE_REQUANTIZES = 2,   /* rare values move by one quantization step */
    GRAFT_PROMISE_CHANGES_MODEL = 3, /* computes something else, on purpose */
};

/* "exact", "rounding", "requantizes" or "changes-model"; NULL for any other number. */
GRAFT_API const char *graft_promise_name(graft_promise promise);

enum {
    /* An attribute that the pattern does not mention must be at its default, unless the pattern has `<...>` there.
     * A default counts as one however it is spelled, in the node or in the pattern. */
    GRAFT_RULE_DEFAULT_ATTRIBUTES = 1 << 0,
};

/* Nodes are offered in topological order, a graph before its bodies; for each, rules are tried as listed.
 * A rule without a pattern is called once for each graph, and commits for itself. */
typedef struct graft_rule {
    uint32_t size; /* sizeof(graft_rule) */
    uint32_t flags;
    const char *name;
    const char *pattern;
    graft_outcome (*rewrite)(graft_match *match, graft_patch *patch);
    const void *data;
} graft_rule;

typedef int32_t graft_option_type;
enum {
    GRAFT_OPTION_BOOL = 1,
    GRAFT_OPTION_INT = 2,
    GRAFT_OPTION_FLOAT = 3,
    GRAFT_OPTION_STRING = 4,
    /* Of a file that the result depends on. In a pipeline file, a relative one starts at that file's folder. */
    GRAFT_OPTION_PATH = 5,
    GRAFT_OPTION_LIST = 1 << 8, /* added to one of the above: a list of them; one alone counts as a list */
    GRAFT_OPTION_MAP = 1 << 9,  /* likewise: a map from names to them, or to lists of them */
};

typedef struct graft_option {
    uint32_t size; /* sizeof(graft_option) */
    graft_option_type type;
    const char *name;
    const char *fallback; /* the default, as YAML; NULL for "not set" */
    const char *summary;
    const char *const *choices; /* for strings: all that are allowed */
} graft_option;

enum {
    /* The pass would match its own results: they are not offered to it, and a repeated stage runs it once. */
    GRAFT_PASS_ONCE = 1 << 0,
    /* Added by --enable or beside `extends`, the pass gets a stage of its own before, or after, the others. */
    GRAFT_PASS_JOINS_FIRST = 1 << 1,
    GRAFT_PASS_JOINS_LAST = 1 << 2,
    /* Though it promises `rounding`, exact results stay exact, so it may rewrite before a discrete reader. */
    GRAFT_PASS_IGNORES_TIES = 1 << 3,
    /* The pass only chooses, renames or converts the model's inputs and outputs. A program that compares the result
     * with the original applies it to the original too, so that the two can be paired. */
    GRAFT_PASS_EDITS_INTERFACE = 1 << 4,
    /* The pass converts the model to the precision or the ops of a target, and does not change its purpose. Unless it
     * is exact, --exact leaves it out with a warning, even if it promises `changes-model`. */
    GRAFT_PASS_CONVERTS = 1 << 5,
    /* The pass writes ops with others. With a named target it runs unasked: each rule with a pattern at the nodes that
     * the target lacks, where it leads to what the target has, and first in dry runs, whose root may be staged. A pass
     * with a whole-graph rule runs once, at every node. One that does not promise `exact` or `rounding` must be allowed
     * by the target. */
    GRAFT_PASS_LOWERS = 1 << 6,
    /* With no named target, a commit that would make the model worse for the default one is declined. */
    GRAFT_PASS_HEEDS_TARGET = 1 << 7,
    /* The pass weighs a slower node against those that it removes, so the target's list `slow` does not hold it back.
     */
    GRAFT_PASS_WEIGHS_COSTS = 1 << 8,
    /* The pass reads and writes ops that only some formats hold. A run that has it starts with the `export_pipeline` of
     * the input's format, and ends with the `import_pipeline` of the output's, which has no say until then. */
    GRAFT_PASS_NEEDS_PORTABLE_OPS = 1 << 9,
};

typedef struct graft_pass {
    uint32_t size; /* sizeof(graft_pass) */
    uint16_t flags;
    uint16_t promise; /* a graft_promise */
    const char *name;
    const char *summary;
    const graft_rule *const *rules;
    const graft_option *const *options;
    const char *const *run_before;
    const char *const *run_after;
    const char *const *required; /* passes that this one pulls into the pipeline, and runs after */
    /* Optional. Sees the map of options before any model is read: refuses them with graft_config_fail, or adjusts
     * the promise to them. */
    bool (*configure)(const graft_config *options, graft_promise *promise, graft_error **error);
} graft_pass;

/* Shorthands for descriptors at file scope, in C. */
#define GRAFT_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define GRAFT_RULES(...) ((const graft_rule *const[]){__VA_ARGS__, NULL})
#define GRAFT_RULE(pattern_, rewrite_)                                                                                 \
    (&(const graft_rule){.size = sizeof(graft_rule), .name = #rewrite_, .pattern = (pattern_), .rewrite = (rewrite_)})
#define GRAFT_OPTIONS(...) ((const graft_option *const[]){__VA_ARGS__, NULL})
#define GRAFT_OPTION(...) (&(const graft_option){.size = sizeof(graft_option), __VA_ARGS__})

#endif
