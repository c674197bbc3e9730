/* A commit in its two halves: every check is made while the graph is still untouched, and applying cannot fail. */
#ifndef GRAFT_CORE_COMMIT_H
#define GRAFT_CORE_COMMIT_H

#include "core/rewrite/patch/patch.h"

struct commit {
    graft_patch *patch;
    /* The earliest producer of what is replaced, or NULL for the graph's start. All users come after it. */
    graft_node *anchor;
    /* What the replacements need and does not yet stand before those users: staged nodes, and live ones that move up.
     */
    GPtrArray *placed;
    GPtrArray *constants; /* the staged ones that are read */
    GPtrArray *reads;     /* working space */
};

/* Fills in the commit, or leaves the patch unsound. */
void commit_check(struct commit *commit);
/* Rewires the uses, places the new nodes, removes the dead ones and infers again. */
void commit_apply(struct commit *commit);
/* The same two halves for a patch that replaces nothing: what `values` need is added at the graph's end. */
void commit_check_additions(struct commit *commit, const GPtrArray *values);
void commit_apply_additions(struct commit *commit);
/* The live nodes that a checked commit will remove, readers first. The caller frees the array. */
GPtrArray *commit_dying_nodes(const struct commit *commit);
/* Removes those of the values that are unused, and all that only they needed. Empties the array. */
void remove_if_unused(graft_patch *patch, GPtrArray *released);

/* The version at which the graph imports a domain. Failing that, the one at which the rest of the model does, or the
 * format's default; or 0. */
int64_t opset_to_import(const graft_graph *graph, const char *domain);
/* Adds the imports that `node` needs, at the versions that `source`, which may be NULL, sees. */
void import_domains(graft_graph *graph, const graft_node *node, const graft_node *source);

/* ports.c */

/* Whether the value is no named port, but has the name of one. No other value may take such a name. */
bool has_name_of_port(const graft_value *value);
/* Refuses a patch, with its order planned, after which a name would mean another value or be defined twice. */
void commit_check_ports(const struct commit *commit);

/* ties.c: refuses a change in rounding to a value that decides something discrete. */
void commit_check_ties(const struct commit *commit);

/* outline.c: makes the function a part of the model, unless it is one already. */
void commit_function(graft_graph *function);

/* names.c: after the uses have moved and the dead are gone, passes on names and origins, and names what is new. */
void commit_name(const struct commit *commit);

static inline struct replacement *replacement_at(const graft_patch *patch, guint index)
{
    return &g_array_index(patch->replacements, struct replacement, index);
}

#endif
