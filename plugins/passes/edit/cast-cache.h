/* The values that have been converted to another float type. A converted value holds the same numbers as its original.
 * Each is made once, and only if the graph has none yet. */
#ifndef PASSES_EDIT_CAST_CACHE_H
#define PASSES_EDIT_CAST_CACHE_H

#include "plugins/passes/common/block-list.h"

struct cast_cache {
    graft_match *match;
    graft_patch *patch;
    graft_dtype to;
    const block_list *blocked;
    GHashTable *by_value; /* from an original to its converted value */
    GArray *pairs;        /* in the order of making */
    guint committed;      /* how many of them */
};

/* An empty cache for conversions to this type. The caller ends it. */
struct cast_cache cast_cache_begin(graft_match *match, graft_patch *patch, graft_dtype to, const block_list *blocked);
/* Gives each converted value the name of its original, if that has gone, and frees the tables. */
void cast_cache_end(struct cast_cache *cache, const graft_graph *main_graph);

/* A conversion of the value that `graph` can read, or NULL. */
const graft_value *cast_cache_find(const struct cast_cache *cache, const graft_value *value, const graft_graph *graph);
/* The same, or else a new one. The patch must be in `graph`. */
const graft_value *cast_cache_stage(struct cast_cache *cache, const graft_value *value, const graft_graph *graph);
/* Records a conversion that the graph has already. */
void cast_cache_add(struct cast_cache *cache, const graft_value *value, const graft_value *converted);
/* Replaces `old` by `result`, cast back if its type is another. */
void cast_cache_replace(struct cast_cache *cache, const graft_value *old, const graft_value *result);
/* Commits the patch, and returns whether the graph changed. If it did not, the staged conversions are forgotten. */
bool cast_cache_commit(struct cast_cache *cache);

/* Replaces a constant, in the graph that stores it, by a Cast of its conversion. This commits, and leaves the patch in
 * that graph. */
void cast_cache_convert_in_place(struct cast_cache *cache, const graft_value *value);

#endif
