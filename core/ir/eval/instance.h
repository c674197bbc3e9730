/* Running kernels. An instance is a free-standing copy of a node whose inputs are constants: what a kernel sees. */
#ifndef GRAFT_CORE_INSTANCE_H
#define GRAFT_CORE_INSTANCE_H

#include "core/ir/op/call.h"

/* What holds throughout one evaluation, and the values of the graph that is running. */
struct evaluation {
    struct frame *frame;
    uint64_t byte_limit; /* for one kernel */
    bool lazy;           /* large results may be recipes */
    bool is_exhausted;   /* it has failed for want of memory */
    bool is_uncovered;   /* or on a valid case that a kernel lacks */

    bool allows_disputes, is_repeat; /* see graft_call_dispute */
    char *dispute;                   /* the first, after the label of its node; owned */

    /* Optional: stands in for node_run, in bodies and functions too. */
    char *(*run)(const graft_node *node, const graft_tensor *const *inputs, struct evaluation *evaluation,
                 graft_tensor **outputs);
    void *data;
};

/* `inputs` has a tensor, or NULL, for each input; they are retained. */
graft_node *instance_new(const graft_node *node, const graft_tensor *const *inputs);
void instance_free(graft_node *instance);

/* These return NULL, or a message that the caller frees. They fill `outputs`, which start out NULL, for each output
 * that the node has; the caller releases them. */
char *node_run(const graft_node *node, const graft_tensor *const *inputs, struct evaluation *evaluation,
               graft_tensor **outputs);
/* From the known tensors of its inputs, lazily, and within a limit of memory. The caller meters the work. */
char *node_fold(const graft_node *node, graft_tensor **outputs);
/* The same, with `tensor` in place of one input. */
char *node_fold_with(const graft_node *node, int input, const graft_tensor *tensor, graft_tensor **outputs);

/* evaluate.c: as graft_evaluate. */
char *evaluate_values(struct evaluation *evaluation, const graft_value *const *given,
                      const graft_tensor *const *tensors, int given_count, const graft_value *const *wanted,
                      graft_tensor **results, int wanted_count);

#endif
