/* The edits of graft/edit.h while they are staged, and the steps of their commit. */
#ifndef GRAFT_CORE_EDIT_H
#define GRAFT_CORE_EDIT_H

#include "core/rewrite/patch/patch.h"

#include <graft/edit.h>

struct edits {
    GHashTable *types, *names;     /* by value */
    GPtrArray *renamed;            /* the keys of `names`, in order */
    GPtrArray *inputs, *outputs;   /* NULL where they stay */
    GPtrArray *added, *expendable; /* inputs */
    char **kept_keys;              /* NULL unless the model is stripped */
    bool declares_all;
};

/* What new input shapes leave of the extents that are declared elsewhere. */
enum trust { TRUST_NOTHING, TRUST_NUMBERS, TRUST_ALL };

/* Frees them, committed or not. */
void edits_free(struct edits *edits);

/* commit.c: the two halves of a commit, for a patch with edits. */

/* Leaves the patch unsound if the edits cannot be made. */
void edits_check(struct commit *commit);
/* Only new input types can still fail, in inference. Then the patch is unsound and the model is as it was. */
bool edits_apply(struct commit *commit);

/* names.c */

/* Refuses new names that are empty or would be defined twice. */
void edits_check_names(graft_patch *patch);
/* Gives all the new names at once. */
void edits_give_names(graft_patch *patch);

/* types.c */

/* Gives the new types, drops the declared extents that they outdate, and infers afresh. If the graph cannot take that,
 * it is undone and the patch becomes unsound. */
void edits_declare(graft_patch *patch);
/* Gives outputs the types that a pass has found proven, which changes nothing else, and takes them out of the edits. */
void edits_declare_proven(graft_patch *patch);
/* Rewrites the declarations under the main graph from what is proven, and gives one to each new input and output. */
void declarations_update(graft_model *model);
/* Corrects the declarations that are proven wrong, and adds a text to `warnings` for each output among them. */
void declarations_correct(graft_model *model, GPtrArray *warnings);
/* A declaration for the value that holds whatever the inputs' sizes; `named` is from named_input_dims. */
const graft_type *declaration_for(const graft_value *value, GHashTable *named, enum trust trust);
/* For type_map_dims: the number, or the name in `named`, that may be declared for a proven extent; else unknown. */
graft_dim if_declarable(graft_dim dim, bool contained, const void *named);
/* From the symbol of each input's axis to the name that is declared for it. */
GHashTable *named_input_dims(const graft_model *model);

/* declare-all.c: declares every result of a node under the main graph. */
void declarations_complete(graft_model *model);

/* The live values of the main graph and its bodies. */
GPtrArray *values_under_main(const graft_model *model);

#endif
