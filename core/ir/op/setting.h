/* A setting is what passes read by name: an attribute, the input that took its place, or a default. */
#ifndef GRAFT_CORE_SETTING_H
#define GRAFT_CORE_SETTING_H

#include "core/ir/graph/graph.h"
#include "core/ir/op/signature.h"

struct setting {
    const graft_attr *value; /* NULL if it is unknown, or absent with no default */
    bool given, unknown;
};

/* By the name that the newest version of the op uses. */
struct setting node_setting(const graft_node *node, const char *name);
/* The attribute that the file spells so, or NULL. */
const graft_attr *node_own_attr(const graft_node *node, const char *name);
/* The default that holds in this version, also for a setting that only other versions have. */
const graft_attr *setting_default(const struct op_version *version, const char *name);
/* Whether `value`, which is NULL for none, means on this node what leaving the setting out does. */
bool setting_is_default(const graft_node *node, const char *name, const graft_attr *value);
/* Whether the node's own setting is known to be such a value. */
bool node_is_at_default(const graft_node *node, const char *name);
/* Whether any version of the op has a setting or input of that name. */
bool setting_exists(const struct op_version *version, const char *name);

/* equivalence.c: whether the two have the same nodes, in the same order and wired alike. */
bool functions_alike(const graft_graph *a, const graft_graph *b);

#endif
