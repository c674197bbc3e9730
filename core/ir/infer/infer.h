/* Type and shape inference. A rewrite keeps every value as it was, so what has been proven stays true, and inferring
 * again only ever refines it. */
#ifndef GRAFT_CORE_INFER_H
#define GRAFT_CORE_INFER_H

#include "core/ir/graph/graph.h"

enum inference {
    INFER_REFINE,
    INFER_AFRESH, /* the inputs mean something new: forget the old results */
};

/* Starts from what the inputs declare. */
void model_infer_now(graft_model *model);

/* Nothing is inferred until something asks. */
static inline void model_infer(graft_model *model)
{
    if (!model->inferred)
        model_infer_now(model);
}

/* Sets the node's fault and its outputs' types. Adds the outputs that changed to `changed`, which may be NULL.
 * Returns whether the fault, if any, is only what this opset allows. */
bool node_infer(graft_node *node, enum inference inference, GPtrArray *changed);
/* Infers the `nodes` again, and downstream for as long as anything changes. */
void infer_downstream(const GPtrArray *nodes, enum inference inference);

/* constraints.c */

struct dim_constraint {
    graft_node *node;
    graft_dim_relation relation;
    graft_dim a, b;
};

/* Gives one symbol to the axes of inputs that the constraints prove equal. Returns whether there were any. */
bool unite_input_dims(graft_model *model, const GArray *constraints);

/* facts.c */

struct facts {
    const graft_type *type;
    const graft_dim *items;
    const graft_tensor *known;
};

/* Records what is proven of a value, giving each unknown extent a symbol. Returns whether anything changed. */
bool value_learn(graft_value *value, struct facts facts, enum inference inference);
/* Whether no value could have both types. */
bool types_clash(const graft_type *a, const graft_type *b);
/* The exact type of a tensor or container. */
const graft_type *type_of_tensor(const graft_model *model, const graft_tensor *tensor);
/* The type with each extent mapped. `map` is told whether the tensor lies within a container. */
const graft_type *type_map_dims(const graft_model *model, const graft_type *type,
                                graft_dim (*map)(graft_dim dim, bool contained, const void *data), const void *data);

#endif
