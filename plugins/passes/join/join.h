/* Joining two models, so that the first feeds the second. One is the running model, and the other is read from a file.
 * connect.c finds what feeds what, axes.c what becomes of the axes of the inputs, and join.c changes the model. */
#ifndef PASSES_JOIN_JOIN_H
#define PASSES_JOIN_JOIN_H

#include "plugins/passes/common/names.h"

struct joining {
    graft_match *match;
    const char *path; /* of the other model */
    const graft_graph *first, *second;
    GHashTable *sources;      /* for each input of the second that is connected, the value of the first that feeds it */
    GHashTable *pins;         /* the size that the second demands of an open axis of the first's inputs, by its name */
    GHashTable *renamed_axes; /* the new names of axes of the second's inputs, by their old ones */
};

/* Fills in `sources` and `pins`. False if the model has failed. */
bool connect_models(struct joining *joining);

/* Fills in `renamed_axes`. */
void rename_axes(const struct joining *joining);
/* The type that an input of either model has after the join, as a type of the running one. */
const graft_type *joined_input_type(const struct joining *joining, const graft_value *input);
void advise_of_pins(const struct joining *joining);

/* `name` with the lowest number after it that is no key of `taken`, which gets it. It lasts as long as the match. */
const char *unused_name(graft_match *match, GHashTable *taken, const char *name);
/* For a whole-graph rule. */
graft_outcome join_model(graft_match *match, graft_patch *patch, bool appends);
bool configure_join(const graft_config *options, graft_promise *promise, graft_error **error);
extern const graft_option *const join_options[];

#endif
