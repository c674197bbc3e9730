/* A copy of a model in the middle of a run, for a pass to measure. It shares the model's constants. */
#ifndef PASSES_COMMON_MODEL_COPY_H
#define PASSES_COMMON_MODEL_COPY_H

#include "names.h"

#include <graft/build.h>

struct copier {
    const graft_model *original;
    /* Optional, each: the names that the copy of a node reads and gives. They may add nodes to the graph. */
    const char *(*input_name)(struct copier *copier, graft_graph *graph, const graft_node *node, int index);
    const char *(*output_name)(struct copier *copier, graft_graph *graph, const graft_node *node, int index);
    /* Optional. Adds nodes and outputs to the copy of the main graph. */
    void (*finish)(struct copier *copier, graft_graph *graph);
    const void *data;   /* for those three */
    GHashTable *copies; /* optional; takes the copy of each input and of each node's result */

    /* copy_model sets these. */
    graft_model *model;
    GStringChunk *names;
    int64_t new_values;
};

/* Whether the copy has this input of the main graph: it is used, and no constant. A default is left out. */
bool is_fed(const graft_value *input);

/* The copy's inputs are those that are fed, in order, and its outputs start with the model's. The caller frees the
 * copy, before the model. NULL with an error. */
graft_model *copy_model(struct copier *copier, graft_error **error);

/* A type of another model as one of `model`, without its symbols. */
const graft_type *copy_type(const graft_model *model, const graft_type *type);

/* For the callbacks: the name of a value of the original, and a name that nothing has yet. */
const char *name_in_copy(struct copier *copier, const graft_value *value);
const char *new_name_in_copy(struct copier *copier);

#endif
