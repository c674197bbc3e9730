/* Changing what a model takes, gives and is called.
 *
 * These edits are staged in the patch of a whole-graph rule, in the main graph, and not in one patch with replacements
 * or removals. They are what a user asked for, so one that cannot be done changes nothing and fails the model. All but
 * graft_patch_strip and graft_patch_declare_all need the promise `changes-model`. Once inputs or outputs have changed,
 * inference starts afresh and every declared type is brought in line with it. A commit takes time linear in the model:
 * stage many edits at once.
 */
#ifndef GRAFT_EDIT_H
#define GRAFT_EDIT_H

#include <graft/patch.h>

/* Gives an input another type. The commit fails, naming the node, if the graph cannot take it. For an output, the type
 * fills in what inference cannot prove. A pass with another promise than `changes-model` may declare an output too, but
 * only with what is proven of it: nothing is then inferred again. */
GRAFT_API void graft_patch_declare(graft_patch *patch, const graft_value *value, const graft_type *type);
/* A further input, with a made-up name. Nodes can read it, and a list of inputs can have it, once it is committed. */
GRAFT_API const graft_value *graft_patch_add_input(graft_patch *patch, const graft_type *type);
/* All the inputs, in order. A value that is no input yet is cut from what gave it. An input that is left out becomes a
 * constant if it has a default, and else must be unused. */
GRAFT_API void graft_patch_set_inputs(graft_patch *patch, const graft_value *const *values, int count);
/* The input goes when the run ends, if the passes until then leave it unused. */
GRAFT_API void graft_patch_drop_if_unused(graft_patch *patch, const graft_value *input);
/* All the outputs, in order; they may be staged. What only the former outputs needed is removed. */
GRAFT_API void graft_patch_set_outputs(graft_patch *patch, const graft_value *const *values, int count);
/* For a value of the main graph or of a body in it. Names change all at once, so they may be swapped. With "" the value
 * gets a made-up name, and one that takes its old name takes its aliases, declared axes and notes too. */
GRAFT_API void graft_patch_rename(graft_patch *patch, const graft_value *value, const char *name);
/* Drops all descriptions and metadata, but for the model's entries with these keys. The list ends with NULL. */
GRAFT_API void graft_patch_strip(graft_patch *patch, const char *const *kept_keys);
/* When the run ends, each result of a node in the main graph and its bodies is declared with what is proven of it. */
GRAFT_API void graft_patch_declare_all(graft_patch *patch);

#endif
