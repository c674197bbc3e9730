/* Why one pass left nodes alone, over a whole run. */
#ifndef GRAFT_CORE_NEAR_MISSES_H
#define GRAFT_CORE_NEAR_MISSES_H

#include <graft/pass.h>
#include <jansson.h>

struct near_misses;

struct near_misses *near_misses_new(void);
/* Accepts NULL. */
void near_misses_free(struct near_misses *misses);
/* The pass runs again, and will repeat what still holds. */
void near_misses_outdate(struct near_misses *misses);
/* `node` is NULL in a whole-graph rule. A greater `progress` is a nearer miss. */
void near_misses_add(struct near_misses *misses, const graft_rule *rule, const graft_node *node, int progress,
                     const char *reason);
/* A new array with an object for each group of reasons that differ only in the names of nodes and values, the nearest
 * and then the largest first. It has those that still hold, or with `of_removed` those at nodes that have since been
 * rewritten. */
json_t *near_misses_group(const struct near_misses *misses, const graft_model *model, bool of_removed);

#endif
