/* Changing a graph. A patch stages new nodes and replacements while the graph stays as it is. The runtime then checks
 * and commits them: it rewires users, carries over names and metadata, and removes what died.
 *
 * Mistakes are sticky. After the first, calls accept and return NULL and nothing is committed, so a pass checks no
 * result and frees nothing. What this model cannot take (an op that its opset lacks, a constant that overflows, a kept
 * node) makes the rule decline. What no model could take (an unknown op, clashing types, a cycle) fails the pass.
 * Staged values can be read like any other, types and constants included, until the patch is committed or dropped.
 */
#ifndef GRAFT_PATCH_H
#define GRAFT_PATCH_H

#include <graft/match.h>

typedef struct graft_patch graft_patch;
typedef struct graft_draft graft_draft;

/* GRAFT_REWRITTEN while nothing has gone wrong. Otherwise whether the rule will decline or fail, with a reason that
 * lasts until the patch is committed or dropped. */
GRAFT_API graft_outcome graft_patch_outlook(const graft_patch *patch, const char **reason);

/* Constants */

/* Stages a constant that holds the tensor. The caller keeps its own reference. */
GRAFT_API const graft_value *graft_patch_constant(graft_patch *patch, const graft_tensor *tensor);
/* From `elements` of type `given`, converted to `dtype`. */
GRAFT_API const graft_value *graft_patch_tensor(graft_patch *patch, graft_dtype dtype, graft_ints shape,
                                                graft_dtype given, const void *elements);
GRAFT_API const graft_value *graft_patch_ints(graft_patch *patch, graft_ints items); /* int64, rank 1 */
/* A scalar of the element type of `like`. The rule declines if that is an integer and the number is not. */
GRAFT_API const graft_value *graft_patch_scalar_like(graft_patch *patch, const graft_value *like, double number);

/* Ops without attributes. On constants they give a constant, computed lazily if it is large. */

GRAFT_API const graft_value *graft_patch_unary(graft_patch *patch, const char *op, const graft_value *x);
GRAFT_API const graft_value *graft_patch_binary(graft_patch *patch, const char *op, const graft_value *a,
                                                const graft_value *b);

/* Any node. Start a draft, set what it needs, then take its outputs, which finishes it. */

/* A NULL among `inputs` omits that input. */
GRAFT_API graft_draft *graft_patch_node(graft_patch *patch, const char *op, const graft_value *const *inputs,
                                        int count);
/* With the node's inputs, attributes, bodies and number of outputs. */
GRAFT_API graft_draft *graft_patch_copy(graft_patch *patch, const graft_node *node);
/* Whether the graph's opset has this op. */
GRAFT_API bool graft_patch_has_op(const graft_patch *patch, const char *op);

/* Sets an input, or with NULL omits it. An index past the last adds inputs. */
GRAFT_API void graft_draft_set_input(graft_draft *draft, int index, const graft_value *value);
/* Drops inputs from the end, or adds omitted ones. */
GRAFT_API void graft_draft_set_input_count(graft_draft *draft, int count);
/* 1 unless set. A new node also gets any further outputs that its op requires. */
GRAFT_API void graft_draft_set_output_count(graft_draft *draft, int count);

/* By the newest opset's name. Each becomes an attribute or an input, whichever the graph's opset wants. */
GRAFT_API void graft_draft_set_operand(graft_draft *draft, const char *name, const graft_value *value);
GRAFT_API void graft_draft_set_int(graft_draft *draft, const char *name, int64_t number);
GRAFT_API void graft_draft_set_float(graft_draft *draft, const char *name, double number);
GRAFT_API void graft_draft_set_string(graft_draft *draft, const char *name, const char *text);
GRAFT_API void graft_draft_set_ints(graft_draft *draft, const char *name, graft_ints items);
GRAFT_API void graft_draft_set_floats(graft_draft *draft, const char *name, graft_floats items);
GRAFT_API void graft_draft_set_strings(graft_draft *draft, const char *name, const graft_string *items, int64_t count);
GRAFT_API void graft_draft_set_tensor(graft_draft *draft, const char *name, const graft_tensor *tensor);
/* Takes the value of another attribute; NULL goes back to the default. */
GRAFT_API void graft_draft_set_attr(graft_draft *draft, const char *name, const graft_attr *attr);
/* Gives the draft a new body: copies of the staged nodes and constants that compute `outputs` from `inputs`. Each input
 * is the result of a staged node that only stands in for it, with its element type and rank. The body reads other
 * values by name. */
GRAFT_API void graft_draft_set_body(graft_draft *draft, const char *name, const graft_value *const *inputs,
                                    int input_count, const graft_value *const *outputs, int output_count);
/* Takes all of the node's attributes, with the inputs that are attributes in another opset and not yet set. The rule
 * declines if one that the draft's op lacks is not at its default. */
GRAFT_API void graft_draft_set_attrs_of(graft_draft *draft, const graft_node *node);

/* The element type for a new constant at this input: that of the inputs so far to which the signature ties it, else
 * `natural` if that is allowed, else one that is. */
GRAFT_API graft_dtype graft_draft_input_dtype(const graft_draft *draft, int index, graft_dtype natural);

/* Makes the draft, whose op has a domain, the call of a function of the model: the matched nodes that compute `results`
 * (one for each output) from the draft's inputs and from constants. An attribute that graft_draft_set_attr took from
 * one of them becomes a parameter. Equal structures share a function; others get "_2" and so on after the op's name.
 * This finishes the draft. Once for each patch. */
GRAFT_API void graft_draft_outline(graft_draft *draft, const graft_value *const *results);

/* An output of the staged node, even if all its inputs are constants. */
GRAFT_API const graft_value *graft_draft_output(graft_draft *draft, int index);
/* The output computed to a constant, with no node. The rule declines if that cannot be done. */
GRAFT_API const graft_value *graft_draft_fold(graft_draft *draft, int index);
/* Until the patch is committed or dropped, each fold may take this much work, in the units of graft_call_charge, beyond
 * what the size of its constants allows. */
GRAFT_API void graft_patch_limit_work(graft_patch *patch, double work);

/* Stages a copy of a body of `node`, or of the function that it calls, reading `inputs` in place of the graph's own.
 * Fills `outputs`, one for each of the graph's. With `node` NULL and no node staged yet, it is the main graph of a
 * model from graft_match_load_model, and an input that is NULL takes its default. */
GRAFT_API void graft_patch_inline(graft_patch *patch, const graft_node *node, const graft_graph *graph,
                                  const graft_value *const *inputs, const graft_value **outputs);

/* Edits. Each returns GRAFT_REWRITTEN, for use in a return statement. */

/* Every use of `old` moves to `replacement`, but for the patch's own nodes, which may go on reading `old`. */
GRAFT_API graft_outcome graft_patch_replace(graft_patch *patch, const graft_value *old, const graft_value *replacement);
/* Replaces the root's first output. The rule declines if another of its outputs is used and not replaced. */
GRAFT_API graft_outcome graft_patch_replace_root(graft_patch *patch, const graft_value *replacement);
/* For what was unused from the start. */
GRAFT_API graft_outcome graft_patch_remove_node(graft_patch *patch, const graft_node *node);
GRAFT_API graft_outcome graft_patch_remove_stored(graft_patch *patch, const graft_value *value);
GRAFT_API graft_outcome graft_patch_remove_function(graft_patch *patch, const graft_graph *function);

/* In a whole-graph rule, and at once: the main graph and all functions import `domain` at this version. Returns whether
 * any import changed. Nodes keep their meaning, and some become outdated: a copy is spelled for the new version, but
 * only the pass knows whether it means the same. The pass fails if it leaves an outdated node, or if plugins define
 * a node's op, but not at its present version. A node of an op that no plugin defines stays as it is. From then on the
 * pass visits functions before the main graph, and the bodies of unknown ops too. */
GRAFT_API bool graft_patch_set_opset(graft_patch *patch, const char *domain, int64_t version);
/* In a whole-graph rule: whether another pass of the pipeline would rewrite anything, with its options, if `domain`
 * were imported at this version. The model stays as it is. False for a disabled pass; one that the pipeline lacks
 * fails. */
GRAFT_API bool graft_match_would_rewrite(graft_match *match, const char *pass, const char *domain, int64_t version);
/* Whether the node still has the definition of an import that has since been changed. */
GRAFT_API bool graft_node_is_outdated(const graft_node *node);

/* In a whole-graph rule: commits now and leaves the patch empty for the next edit. Returns whether the graph changed.
 * graft_decline there drops what is staged, and the rule may go on. */
GRAFT_API bool graft_patch_commit(graft_patch *patch);
/* As graft_patch_commit, but what would decline fails the model, with `task` before the reason. */
GRAFT_API bool graft_patch_insist(graft_patch *patch, const char *task);
/* Drops what is staged and turns to another graph of the model, so that one call of a rule can serve them all. */
GRAFT_API void graft_patch_enter(graft_patch *patch, const graft_graph *graph);

#endif
