/* A value's twin holds the same numbers in another float type. Each is made once, and only if there is none yet. */
#ifndef PASSES_EDIT_TWINS_H
#define PASSES_EDIT_TWINS_H

#include "names.h"

struct twins {
    graft_match *match;
    graft_patch *patch;
    graft_dtype to;
    GHashTable *by_value;
    GArray *pairs;   /* in the order of making */
    guint committed; /* how many of them */
};

struct twins twins_begin(graft_match *match, graft_patch *patch, graft_dtype to);
/* Gives each twin the name of its value, if that has gone, and frees the tables. */
void twins_end(struct twins *twins, const graft_graph *main_graph);

/* A twin that `graph` can read, or NULL. */
const graft_value *twins_find(const struct twins *twins, const graft_value *value, const graft_graph *graph);
/* The same, or else a new one. The patch must be in `graph`. */
const graft_value *twins_stage(struct twins *twins, const graft_value *value, const graft_graph *graph);
void twins_add(struct twins *twins, const graft_value *value, const graft_value *twin);
/* Replaces `old` by `result`, cast back if it is a twin. */
void twins_replace(struct twins *twins, const graft_value *old, const graft_value *result);
/* Commits the patch, and forgets the staged twins if that fails. */
bool twins_commit(struct twins *twins);

/* Replaces a constant, in the graph that stores it, by a Cast of its twin. This commits, and leaves the patch in that
 * graph. */
void twins_convert_in_place(struct twins *twins, const graft_value *value);

#endif
