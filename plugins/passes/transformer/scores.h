/* What happens to attention scores between their product and the Softmax. */
#ifndef TRANSFORMER_SCORES_H
#define TRANSFORMER_SCORES_H

#include "heads.h"

enum { MOST_SCORE_STEPS = 8 };

/* The nodes from the product of Q and K to the Softmax. */
typedef struct score_path {
    const graft_node *product;
    const graft_value *values[MOST_SCORE_STEPS + 1]; /* from the product's result on; each has one use */
    int steps;
} score_path;

/* The path as softcap * tanh(scale * product / softcap) + mask. */
typedef struct score_terms {
    double scale;
    double softcap;          /* 0 for none */
    const graft_value *mask; /* NULL for none */
} score_terms;

/* Sets `path` by following scales, masks, Tanh and Reshape back to a MatMul. False if they lead to none. */
bool trace_scores(const graft_value *scores, score_path *path);
/* Adds the path to `terms`. Refuses a step that has no place there. `near` is for spread_to. */
kit_refusal gather_terms(graft_patch *patch, const score_path *path, const graft_value *const *near,
                         score_terms *terms);

/* The value without its constant positive factors, which go into `scale`. */
const graft_value *without_scale(const graft_value *value, double *scale);

#endif
