/* One call of an op's `infer` or `compute`. */
#ifndef GRAFT_CORE_CALL_H
#define GRAFT_CORE_CALL_H

#include "core/ir/graph/graph.h"

struct result {
    const graft_type *type;
    const graft_dim *items; /* in the call's scratch memory */
    graft_tensor *tensor;
    void *buffer;
    graft_dtype buffer_dtype;
};

struct graft_call {
    graft_node *node;
    struct result *results; /* one for each output */
    char *failure;
    bool version_lacks; /* the failure is what this opset allows, not an inconsistency */
    bool random;
    unsigned step_inputs;
    bool afresh; /* inference: forget what was known of the bodies */

    struct evaluation *evaluation; /* kernels */
    int64_t first, count;          /* of output 0; `count` is negative for all of it */
    void *target;                  /* where that range is wanted in the output's own type, or NULL */
    uint64_t bytes_left;
    bool is_exhausted; /* it has failed for want of memory */
    bool is_uncovered; /* or on a valid case that the kernel lacks */

    struct scratch *scratch;
    struct result few_results[2];
};

/* A call without results or a failure. Clearing it frees all that it has handed out. */
void call_init(graft_call *call, graft_node *node);
void call_clear(graft_call *call);
/* Checks the node against its signature, and runs `infer`. */
void call_infer(graft_call *call);
/* Runs the kernel, after call_infer. */
void call_compute(graft_call *call);
/* The failure of a call that the budget of work has stopped. */
#define TOO_MUCH_WORK "it takes more work than the budget allows"
/* Moves a computed output out of the call, in its own type. NULL if the call fails on that. */
graft_tensor *call_take_tensor(graft_call *call, int output);

/* The number of elements, or -1 unless the type is a tensor of static shape within the limits. */
int64_t type_static_shape(const graft_type *type, int64_t shape[GRAFT_MAX_RANK]);

#endif
