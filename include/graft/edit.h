/* Changing what a model takes, gives and is called.
 *
 * These edits are staged in the patch of a whole-graph rule, in the main graph, and not in one patch with replacements
 * or removals. They are what a user asked for, so one that cannot be done changes nothing and fails the model. All but
 * graft_patch_strip need the promise `changes-model`. Once inputs or outputs have changed, inference starts afresh and
 * every declared type is brought in line with it. A commit takes time linear in the model: stage many edits at once.
 */
#ifndef GRAFT_EDIT_H
#define GRAFT_EDIT_H

#include <graft/patch.h>

/* Gives an input another type. The commit fails, naming the node, if the graph cannot take it. */
GRAFT_API void graft_patch_declare(graft_patch *patch, const graft_value *input, const graft_type *type);
/* All the inputs, in order. A value that is no input yet is cut from what gave it. An input that is left out becomes a
 * constant if it has a default, and else must be unused. */
GRAFT_API void graft_patch_set_inputs(graft_patch *patch, const graft_value *const *values, int count);
/* All the outputs, in order; they may be staged. What only the former outputs needed is removed. */
GRAFT_API void graft_patch_set_outputs(graft_patch *patch, const graft_value *const *values, int count);
/* For a value of the main graph or of a body in it. Names change all at once, so they may be swapped. With "" the value
 * gets a made-up name, and one that takes its old name takes its aliases, declared axes and notes too. */
GRAFT_API void graft_patch_rename(graft_patch *patch, const graft_value *value, const char *name);
/* Drops all descriptions and metadata, but for the model's entries with these keys. The list ends with NULL. */
GRAFT_API void graft_patch_strip(graft_patch *patch, const char *const *kept_keys);

/* For any whole-graph rule */

/* As graft_patch_commit, but what would decline fails the model, with `task` before the reason. */
GRAFT_API bool graft_patch_insist(graft_patch *patch, const char *task);
/* Drops what is staged and turns to another graph of the model, so that one call of a rule can serve them all. */
GRAFT_API void graft_patch_enter(graft_patch *patch, const graft_graph *graph);
/* Fails with "there is no WHAT 'NAME'" and the nearest of `known`, a list that ends with NULL. */
GRAFT_API graft_outcome graft_fail_unknown(graft_match *match, const char *what, const char *name,
                                           const char *const *known);
/* Whether the signature of the node's op, in this opset, lets that input be a tensor of this type. */
GRAFT_API bool graft_node_allows(const graft_node *node, int input, graft_dtype dtype);

/* For a format's writer, whose origins these edits outdate */

/* Inputs, outputs and declared types are to be taken from the graph. */
GRAFT_API bool graft_model_has_new_interface(const graft_model *model);
/* Of descriptions and metadata, only what graft_model_metadata lists is to be written. */
GRAFT_API bool graft_model_is_stripped(const graft_model *model);
/* The names that graft_patch_rename has given; NULL past the last. */
GRAFT_API const char *graft_model_given_name(const graft_model *model, int index);

#endif
