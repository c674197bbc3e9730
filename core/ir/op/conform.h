/* Checking a node against its signature. */
#ifndef GRAFT_CORE_CONFORM_H
#define GRAFT_CORE_CONFORM_H

#include "core/ir/graph/graph.h"
#include "core/ir/op/signature.h"

struct conformance {
    char *problem;      /* NULL if there is none; the caller frees it */
    bool version_lacks; /* the problem is what this version allows, not an inconsistency */
    graft_dtype bound[MOST_TYPE_VARIABLES];
};

/* Also sets the node's `foreign` and `has_unknown_attr`. */
struct conformance node_conform(graft_node *node);
/* The element type that the signature implies for a tensor operand, or GRAFT_UNTYPED. */
graft_dtype conformance_dtype(const struct conformance *conformance, const struct formal *formal);
/* Why the version does not allow an output's inferred type, or NULL. The caller frees it. */
char *node_conform_outputs(const graft_node *node);

#endif
