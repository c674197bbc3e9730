/* What a graph holds between the reader's calls and model_finish. */
#ifndef GRAFT_CORE_BUILD_H
#define GRAFT_CORE_BUILD_H

#include "core/ir/graph/graph.h"

/* A read of a name that its own graph had not defined yet. */
struct open_read {
    graft_use *use;
    const char *name;
};

struct reading {
    GHashTable *values; /* a set, in which values of one name are equal */
    GArray *open_reads;
    GPtrArray *output_names;
    GPtrArray *attrs; /* of `attrs_node`, which is given them when the reader turns to another */
    graft_node *attrs_node;
};

/* Gives `attrs_node` the attributes that have been collected for it. */
void reading_flush_attrs(struct reading *reading);
void reading_free(struct reading *reading);

#endif
