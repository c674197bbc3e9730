/* Targets: what the machine that will run the model accepts. docs/targets.md has the format of their files. */
#ifndef GRAFT_CORE_TARGET_H
#define GRAFT_CORE_TARGET_H

#include "core/base/config.h"
#include "core/host/host.h"
#include "core/ir/graph/graph.h"
#include "core/rewrite/rewrite.h"

#include <jansson.h>

#define TARGET_SUFFIX ".target.yaml"
/* What passes with GRAFT_PASS_HEEDS_TARGET are held to if no target is named. */
#define DEFAULT_TARGET "default"

/* Both ends are inclusive. */
struct opset_range {
    int64_t oldest, newest;
};

#define EVERY_OPSET ((struct opset_range){0, INT64_MAX})

/* One form in which a target has an op, one exception to those, or a spelling that it keeps. */
struct op_form {
    struct target *target;
    struct opset_range opsets;
    const graft_config *types;             /* a list, a map from operands to lists, or NULL for any */
    const struct compiled_rule *condition; /* for a dry run, which tests `match` and `where`; or NULL */
    const graft_config *match, *where;
    const graft_rule *where_rule; /* once it is compiled */
    const char *why;              /* may be NULL */
    const struct op_form *next;
};

struct target_file {
    const char *name, *path;
    const graft_config *root;
    GHashTable *ops;      /* of struct op_form, by op or by "domain.*"; NULL if the file sets no limit */
    const char *op_lines; /* the text of the file that `ops` names, or NULL */
    const struct op_form *exceptions;
    const struct op_form *slow; /* nodes that it has, but runs more slowly than what they would replace */
};

/* A file together with those that its `all-of` names. Threads may share it. */
struct target {
    struct arena arena;
    const graft_host *host;
    const char *name;
    GPtrArray *files; /* of struct target_file, its own first */
    GPtrArray *paths; /* of those, and of their lists of ops */
    struct opset_range opsets;
    bool needs_static_shapes, runs_functions;
    GHashTable *allowed; /* the scalars that name further lowerings, by their text */

    const struct op_form *keeps; /* with conditions alone */
    GHashTable *kept_ops;        /* that occur in those patterns, or "*" */
    int kept_height;             /* of the tallest */

    GArray *provided;
    int condition_count;
    bool is_lazy;
    GMutex lock; /* for what a lazy target reads late, and the arena */
};

/* read.c */

/* `name` is a scalar: a path if it holds a "/" or a ".", and else the name of a file on the plugin path.
 * Reading all of a large target takes longer than rewriting a small model. So a lazy one is taken on trust: a condition
 * is compiled at its first match, and a file of ops, which must have one to a line, is parsed op by op. */
struct target *target_load(const graft_host *host, const graft_config *name, bool is_lazy, graft_error **error);
/* Accepts NULL. */
void target_free(struct target *target);
/* The names of the targets on the plugin path, in a new array that ends with NULL. Adds their files to `paths`. */
GPtrArray *target_list(const graft_host *host, GPtrArray *paths);

/* forms.c */

/* From a number, or a list of the first and the last, in which `latest` sets no bound. NULL sets none at all. */
bool opset_range_read(const graft_config *config, struct opset_range *range, graft_error **error);
/* Reads the value of `ops`: a list, a map, or the path of a file that holds one. */
bool forms_read_ops(struct target *target, struct target_file *file, const graft_config *ops, graft_error **error);
/* Puts the items of `lacks`, `slow` or `keeps` at the head of the chain. Each is a pattern, or a map with `match`. */
bool forms_read_patterns(struct target *target, const graft_config *list, const struct op_form **chain,
                         graft_error **error);
/* The first form that a file with `ops` has under this name, or NULL. */
const struct op_form *forms_of_op(const struct target *target, const struct target_file *file, const char *op);

/* describe.c: a new object with its name, summary, version and a checksum of its files. */
json_t *target_describe(const struct target *target);

/* support.c */

/* Whether this file of a target has the node, live or staged, in that version of its domain. If not, and `reason` is
 * set, it takes a text that names no node, for the caller to free. */
bool target_file_has(const struct target *target, const struct target_file *file, const graft_node *node, int64_t opset,
                     char **reason);
/* Whether the file lists the node as slow. If so, `reason` is set in the same way. */
bool target_file_is_slow(const struct target_file *file, const graft_node *node, char **reason);
/* Whether all its files have the node, in the opset of its graph. */
bool target_has(const struct target *target, const graft_node *node, char **reason);
/* The value of a key in the first of its files that has it, or NULL. */
const graft_config *target_setting(const struct target *target, const char *key);
/* Whether the target runs the nodes of this graph. It does not look into the functions whose calls it lists as ops. */
bool target_runs_graph(const struct target *target, const graft_graph *graph);

/* veto.c. A commit hook: declines what makes the model worse for the target, unless the pass insists or edits the
 * interface. With NULL it accepts all. */
enum hook_verdict ask_target(const struct commit *commit, void *target, char **reason);

#endif
