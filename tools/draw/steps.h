/* A model's nodes as an overview sees them: calls are replaced by their functions, and what does not work on the
 * inputs' data is hidden in its first reader. */
#ifndef GRAFT_TOOLS_DRAW_STEPS_H
#define GRAFT_TOOLS_DRAW_STEPS_H

#include <glib.h>
#include <graft/graph.h>

/* What a node's results come from, in rising order. */
enum origin { FROM_CONSTANTS, FROM_SHAPES, FROM_DATA };

/* A node, or an input or output of the model. */
struct step {
    const graft_node *node;    /* with the types that it runs on; NULL for an input or output */
    const graft_node *written; /* the same node in the model, which differs within a function */
    const graft_value *end;    /* that input or output */
    guint order;
    enum origin origin;
    struct step *owner;  /* the step whose body it is in, or NULL */
    struct step *host;   /* itself if it is shown; else the first reader that is, or NULL */
    GPtrArray *sources;  /* the steps that it reads */
    GPtrArray *hidden;   /* the steps that it is the host of */
    GPtrArray *bodies;   /* for each, the GPtrArray of steps that are shown */
    const char *module;  /* such as "encoder/layer.3", or "" */
    const char *weights; /* the name of a layer's weights, or "" */
    guint size, layers;  /* the steps shown, and those with multiply-adds, in it and its bodies */
    guint hash;          /* of the sizes of those layers' weights, and of their work */
    int width;           /* how many results of earlier steps are needed here or soon after; at least 1 */

    /* Where an outline has put it. A step with neither is where its owner is. */
    struct block *block;
    struct step *twin;         /* what stands for it in the first copy of a repeat, */
    const struct frame *frame; /* which this frame shows */
};

struct steps {
    GPtrArray *all;                      /* each after those that it reads */
    GPtrArray *inputs, *shown, *outputs; /* of the main graph */
    GStringChunk *names;
};

/* The model must outlive the result, which the caller frees. */
struct steps *steps_new(const graft_model *model);
void steps_free(struct steps *steps);

#endif
