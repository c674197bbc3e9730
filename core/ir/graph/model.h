/* A model as a whole. Its graphs, nodes and values are in graph.h. */
#ifndef GRAFT_CORE_MODEL_H
#define GRAFT_CORE_MODEL_H

#include "core/base/arena.h"
#include "core/ir/eval/work.h"

#include <glib.h>
#include <graft/format.h>

/* What it means that axes of the inputs have one name. */
enum dim_names { NAMES_PIN_TOGETHER, NAMES_ARE_TRUSTED, NAMES_MEAN_NOTHING };

struct graft_model {
    const graft_host *host;
    struct op_table *ops; /* the host's */
    const graft_format *format;
    const void *origin;
    const char *label;         /* its path, or what stands for that; NULL unless it was read */
    struct model_files *files; /* NULL unless it was read */
    void (*free_files)(struct model_files *files);
    uint64_t bytes_read, bytes_written;
    GPtrArray *paths_read, *paths_written;
    GPtrArray *loaded; /* the models that passes have read, whose tensors and texts this one may share */

    struct arena arena; /* nothing in it is freed early, so a stale handle can still be recognised */
    struct shapes *shapes;
    graft_graph *main;
    GPtrArray *functions;
    GHashTable *functions_by_key;
    GHashTable *properties;
    GPtrArray *metadata; /* keys and values in turn */
    GPtrArray *given_names;
    GHashTable *op_names;
    const struct op_name *last_op_name;
    GHashTable *port_names;     /* see rewrite/ports.c; NULL until a commit needs it */
    GHashTable *shared_details; /* of nodes, by type */
    GHashTable *notes;          /* by value, tables from keys to tensors; NULL until one is set */
    GPtrArray *tensors;         /* references that last as long as the model */
    GPtrArray *holders;         /* values that hold, or once held, references */
    GPtrArray *retired;         /* references to drop when the running pass ends */
    GPtrArray *graphs;          /* every graph ever made, staged and removed ones too */

    struct recipe_cache *recipe_cache;
    struct work_meter *meter; /* of the evaluation that is running, if it has a budget */
    struct work_account folding_work;
    const char *build_fault;

    uint32_t last_node_id, last_value_id;
    uint64_t last_name_number;
    int64_t live_nodes;
    int64_t commits;
    int64_t expanded_nodes; /* copied out of functions to infer their calls */
    uint32_t last_visit;
    bool has_kept_nodes;
    bool has_new_interface, is_stripped;
    bool declares_all;    /* see graft_patch_declare_all */
    bool may_be_reshaped; /* the inputs' declared extents count as symbols, unless they are final */
    enum dim_names dim_names;
    bool inferred;
    bool may_infer_more; /* a symbol was derived, a type refined or a constraint seen: see model_infer_again */
    GArray *constraints; /* while the whole model is inferred */

    /* The first attribute read since the last reset whose value is not known, and its node. */
    struct unknown_attr {
        const graft_node *node;
        char name[48];
    } unknown_attr;
};

/* A model without a graph, for a reader to build. It only stores `host`. */
graft_model *model_new(const graft_host *host, struct op_table *ops, const graft_format *format);
/* Ends the reader's work: resolves names, sorts nodes and finds their definitions. The error names no file. */
bool model_finish(graft_model *model, graft_error **error);

/* Puts the keep mark on the nodes of each name, or else on whatever gives the value of that name. Returns the first
 * name that nothing has, or NULL. */
const char *model_keep(graft_model *model, const GPtrArray *names);

/* Infers every node afresh, but keeps the equalities that were found between the inputs' axes: the nodes that required
 * them may be gone, yet the model is still meant only for the inputs that it accepted. */
void model_infer_again(graft_model *model);

/* Drops the references of what has been removed. */
void model_release_retired(graft_model *model);
/* Drops the notes of all values. */
void model_drop_notes(graft_model *model);

#endif
