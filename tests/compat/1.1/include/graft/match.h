/* What a rule's callback is given. The match lasts until the callback returns.
 *
 * Patterns, in short (docs/patterns.md has the rest):
 *   Mul(x, Sigmoid(x))               a name used twice is one value; commutative ops match in both orders
 *   c=Conv|ConvTranspose(_, w:const, b:const?)   a named node, alternatives, any value, a constant, an optional one
 *   Relu(Add(a, b):shared)           this Add may have other users
 *   Pow(x, 2) | Mul(x, x)            alternatives; a number is a one-element constant, and ~0.7071 is a close one
 *   Cast?(x)                         the Cast may be missing
 *   Split(x)[1]   Concat(parts...)   Conv(x, ...)   *(...)   com.microsoft.Gelu(x)
 *   Softmax<axis=-1>(x)   LeakyRelu<alpha=a>(x)      an attribute that must have a value, or is given a name
 * Inputs that are attributes in another opset (`axes`, `pads`) need not be written.
 */
#ifndef GRAFT_MATCH_H
#define GRAFT_MATCH_H

#include <graft/attr.h>
#include <graft/config.h>

typedef struct graft_match graft_match;

typedef enum graft_outcome {
    GRAFT_DECLINED = 0,
    GRAFT_REWRITTEN = 1, /* commit what the patch holds */
    GRAFT_FAILED = 2,
} graft_outcome;

/* The graph stays as it was, and matching goes on. `--explain` shows the reason. */
GRAFT_API graft_outcome graft_decline(graft_match *match, const char *format, ...) GRAFT_PRINTF(2, 3);
/* The model fails, with the pass and the node added to the message. */
GRAFT_API graft_outcome graft_fail(graft_match *match, const char *format, ...) GRAFT_PRINTF(2, 3);
/* The same for a fault in the pass itself: the plugin and the rule are named too, and it counts as refuted. */
GRAFT_API graft_outcome graft_blame(graft_match *match, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Fails with "there is no WHAT 'NAME'" and the nearest of `known`, a list that ends with NULL. */
GRAFT_API graft_outcome graft_fail_unknown(graft_match *match, const char *what, const char *name,
                                           const char *const *known);
/* A line for the run's summary, on what the user could do to get more. The first of the pass's last turn stands. */
GRAFT_API void graft_advise(graft_match *match, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Adds a field to the pass's entry in the run's report: to the row of `node` in its `nodes`, or with NULL to its
 * `details`. Calls in a row for one node share a row. A number that is not finite becomes null. */
GRAFT_API void graft_report_text(graft_match *match, const graft_node *node, const char *key, const char *text);
GRAFT_API void graft_report_number(graft_match *match, const graft_node *node, const char *key, double number);
/* Tells whoever waits for a long task, such as "calibrating", how far it is. Start with 0, and end with `total`. */
GRAFT_API void graft_progress(graft_match *match, const char *task, int64_t done, int64_t total);

/* The graph that the patch changes: the root's, or the one that a whole-graph rule is called for. */
GRAFT_API const graft_graph *graft_match_graph(const graft_match *match);
/* The format that the model will be saved in, as far as that is known; or NULL. */
GRAFT_API const struct graft_format *graft_match_format(const graft_match *match);
GRAFT_API const graft_node *graft_match_root(const graft_match *match); /* NULL in a whole-graph rule */

/* The nodes of the match, named or not, the root first; NULL past the last. */
GRAFT_API const graft_node *graft_match_node_at(const graft_match *match, int index);

/* What a name is bound to; NULL for an optional part that is absent. A name that the pattern lacks fails the pass.
 * The name "" stands for the root. */
GRAFT_API const graft_value *graft_match_value(graft_match *match, const char *name);
GRAFT_API const graft_node *graft_match_node(graft_match *match, const char *name);
GRAFT_API const graft_tensor *graft_match_tensor(graft_match *match, const char *name);
GRAFT_API const graft_attr *graft_match_attr(graft_match *match, const char *name);
/* One of the values of `name...`; NULL past the last. */
GRAFT_API const graft_value *graft_match_item(graft_match *match, const char *name, int index);

/* The node at which the value decides something discrete, such as a size, an index or a mask; or NULL. That is a step
 * function, a threshold or a quantizer, reached through ops that keep ties exact. The commit asks this of every rewrite
 * that promises `rounding`. The answer is for the graph as it was at the first question of this run of the pass. */
GRAFT_API const graft_node *graft_match_discrete_reader(graft_match *match, const graft_value *value);

/* Asking the target: the named one, or else the default if a pass of the plan has GRAFT_PASS_HEEDS_TARGET. */

/* With an `opset` of 0: why the target cannot run the node, live or staged. With another: why a runtime of the target
 * that runs it now could not in that version of its domain. NULL if there is no such reason. The text names no node. */
GRAFT_API const char *graft_match_target_lacks(graft_match *match, const graft_node *node, int64_t opset);
/* Whether the node is part of a spelling that the target keeps. */
GRAFT_API bool graft_match_target_keeps(graft_match *match, const graft_node *node);
/* Of the versions of the default domain that the target takes, the nearest to this one. */
GRAFT_API int64_t graft_match_target_opset(const graft_match *match, int64_t opset);
/* A setting of the target, such as "int8-saturates", from the first of its files that has it; or NULL. */
GRAFT_API const graft_config *graft_match_target_setting(const graft_match *match, const char *key);

/* Applies the passes that follow the running one in its stage to another model, such as a copy on which their effect
 * is to be measured. They have their options and the target, but no samples, and report nothing. */
GRAFT_API bool graft_match_apply_rest(graft_match *match, graft_model *other, graft_error **error);

/* These two are for a whole-graph rule with nothing staged. */

/* Reads another model, for graft_patch_inline, and applies its format's `export_pipeline`. It lasts as long as the
 * running model, and its files count among those that this was read from. NULL if that fails the running model. */
GRAFT_API const graft_model *graft_match_load_model(graft_match *match, const char *path);
/* Applies a pipeline, given in YAML or JSON, to the running model or to a loaded one. It ends the loan of that model's
 * tensors, as the end of a pass does. */
GRAFT_API bool graft_match_apply_pipeline(graft_match *match, const graft_model *model, const char *text,
                                          graft_error **error);

/* An option of the running pass, or its default; NULL if it has neither. */
GRAFT_API const graft_config *graft_match_option(graft_match *match, const char *name);
/* The `data` of the running rule. */
GRAFT_API const void *graft_match_data(const graft_match *match);
/* Zeroed memory that lasts until the callback returns. */
GRAFT_API void *graft_match_scratch(graft_match *match, int64_t count, size_t item_size);

#endif
