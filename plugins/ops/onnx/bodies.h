/* What the ops with bodies share. */
#ifndef GRAFT_OPS_ONNX_BODIES_H
#define GRAFT_OPS_ONNX_BODIES_H

#include "plugins/ops/onnx/pieces.h"

/* The graph in an attribute. NULL if it is not known, or, failing the call, if it has other numbers of operands. */
const graft_graph *find_body(graft_call *call, const char *name, int inputs, int outputs);
/* The type that inference last gave an output of the body. */
const graft_type *body_output_type(const graft_graph *body, int output);

/* Infers a body that feeds its first `carried` outputs back to the inputs from `first` on. `inputs` holds the types of
 * the first run, and is widened until it holds for every run. */
void infer_repeated(graft_call *call, const graft_graph *body, const graft_type **inputs, int first, int carried);

/* The state of such a body between runs. */
typedef struct repetition {
    graft_call *call;
    const graft_graph *body;
    int first, carried;
    GPtrArray *inputs;    /* of the next run; set them with repetition_feed */
    GPtrArray *collected; /* for each output after the carried ones, a list of what the runs gave */
    int64_t outer_last_run;
} repetition;

/* Prepares the runs of a body, with `first` and `carried` as for infer_repeated. The caller ends them. */
repetition repetition_begin(graft_call *call, const graft_graph *body, int first, int carried);
/* For a loop that may never end: until its repetition_end, it and those within it may run only so often. */
enum { MOST_OPEN_ENDED_RUNS = 3000000 };
void repetition_limit_runs(void);
/* Sets an input of the next run, and takes the tensor over. NULL fails the call. */
void repetition_feed(repetition *runs, int input, graft_tensor *tensor);
/* Runs the body once, feeds the carried outputs back and collects the others. False once the call has failed. */
bool repetition_run(repetition *runs);
/* Gives list `index` of `collected` as an output, stacked along a new axis. */
void repetition_stack(repetition *runs, int index, int output, int64_t axis);
/* Releases the inputs and all that was collected. */
void repetition_end(repetition *runs);

#endif
