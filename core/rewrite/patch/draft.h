/* A node as a pass describes it, before it is spelled for an opset. */
#ifndef GRAFT_CORE_DRAFT_H
#define GRAFT_CORE_DRAFT_H

#include "core/ir/op/signature.h"
#include "core/rewrite/patch/patch.h"

/* With neither attribute nor operand, the setting goes back to its default. */
struct draft_setting {
    const char *name;
    const graft_attr *attr;
    graft_value *operand;
    struct draft_setting *next;
};

struct graft_draft {
    graft_patch *patch;
    const char *op;
    const struct op_version *versions; /* NULL for an op that no plugin defines */
    const graft_node *source;          /* of a copy */
    graft_graph *function;             /* of an outlined call */
    graft_value **inputs;
    int input_count, output_count;
    struct draft_setting *settings, **last_setting;
    bool edited;
    graft_node *node;     /* once it is staged */
    graft_value **folded; /* once it is computed */
};

/* The version of the op that the patch's graph sees; NULL if it has none. */
const struct op_version *version_in_graph(const graft_patch *patch, const struct op_version *versions);

/* Makes the node as `version` wants it, not yet inferred; NULL if the patch has become unsound. */
graft_node *draft_spell(graft_draft *draft, const struct op_version *version);

#endif
