/* A model as a whole. Its graphs, nodes and values are in graph.h. */
#ifndef GRAFT_CORE_MODEL_H
#define GRAFT_CORE_MODEL_H

#include "core/support/arena.h"

#include <glib.h>
#include <graft/format.h>

struct graft_model {
    const graft_host *host;
    const graft_format *format;
    const void *origin;
    struct model_files *files;
    uint64_t bytes_read, bytes_written;

    struct arena arena; /* nothing in it is freed early, so a stale handle can still be recognised */
    struct shapes *shapes;
    graft_graph *main;
    GPtrArray *functions;
    GHashTable *functions_by_key;
    GHashTable *properties;
    GPtrArray *metadata; /* keys and values in turn */
    GHashTable *op_names;
    GPtrArray *tensors; /* references that last as long as the model */
    GPtrArray *retired; /* references to drop when the running pass ends */
    GPtrArray *graphs;  /* every graph ever made, staged and removed ones too */

    struct names *value_names, *node_names; /* made at the first commit */
    const char *build_fault;

    int64_t last_node_id, last_value_id;
    int64_t live_nodes;
    int64_t commits;
    int64_t expanded_nodes; /* copied out of functions to infer their calls */
    uint32_t last_visit;
    bool has_kept_nodes;
    bool distinct_dims;
    bool inferred;

    /* The first attribute read since the last reset whose value is not known, and its node. */
    const char *doubted_name;
    const graft_node *doubted_node;
};

graft_model *model_new(const graft_host *host, const graft_format *format);
/* Ends the reader's work: resolves names, sorts nodes and finds their definitions. The error names no file. */
bool model_finish(graft_model *model, graft_error **error);

#endif
