/* Making trees of settings. A tree lives in an arena, and may share subtrees with others. */
#ifndef GRAFT_CORE_CONFIG_H
#define GRAFT_CORE_CONFIG_H

#include "core/base/arena.h"

#include <graft/config.h>

enum { CONFIG_MAX_WEIGHT = 16 << 20 }; /* no file without aliases reaches it */

struct config_source {
    const char *label;
    const char *text; /* NULL if places in it mean nothing to the user, who then sees just the label */
};

struct graft_config {
    graft_config_kind kind;
    int count;
    const char *text;
    const graft_config **items;
    const graft_config **keys;
    const struct config_source *source;
    int line, column; /* from 1 */
    int height;       /* of the tree below, */
    size_t weight;    /* and its size, with aliases expanded */
    bool is_quoted;   /* and so text, whatever it looks like */

    /* If parameters were substituted: the scalar in the file, and the offset there of each byte of `text` and its end.
     */
    const graft_config *written;
    const uint32_t *written_offsets;
};

/* A scalar that comes from no file. */
const graft_config *config_literal(struct arena *arena, const char *label, const char *text);
/* An empty node with room for `capacity` children, at the place of another. */
graft_config *config_new_at(struct arena *arena, const graft_config *place, graft_config_kind kind, int capacity);
/* Adds a child to a node from config_new_at. `key` is for a map. */
void config_append(graft_config *config, const graft_config *key, const graft_config *item);
/* Fails unless the keys of the map are names, and differ. */
bool config_check_map(const graft_config *map, graft_error **error);
/* Whether two trees say the same, wherever they were written. */
bool config_equal(const graft_config *a, const graft_config *b);
/* "FILE:LINE:COLUMN" */
const char *config_place(struct arena *arena, const graft_config *config);

/* Each is false unless the whole scalar is of that type. */
bool config_to_bool(const graft_config *config, bool *value);
bool config_to_int(const graft_config *config, int64_t *value);
bool config_to_float(const graft_config *config, double *value);

/* Fails with "WHAT must be WANTED, not" what it is. */
bool config_mismatch(const graft_config *config, const char *what, const char *wanted, graft_error **error);

/* The key itself, or its value even if that is empty. NULL if `map` is no map or lacks the key. */
const graft_config *config_find_key(const graft_config *map, const char *key);
const graft_config *config_find_value(const graft_config *map, const char *key);

/* For a list in which one alone counts as a list. */
int config_list_count(const graft_config *config);
const graft_config *config_list_item(const graft_config *config, int index);

#endif
