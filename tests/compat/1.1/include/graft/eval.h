/* Running a graph, or part of one, on the operator sets' reference kernels. */
#ifndef GRAFT_EVAL_H
#define GRAFT_EVAL_H

#include <graft/graph.h>

/* Computes the `wanted` values from the `given` ones and from what the model stores, running only the nodes between.
 * Any value may be given, in any shape that its readers accept. An undefined element is a failure only if a wanted
 * value depends on it. The caller releases the results. */
GRAFT_API bool graft_evaluate(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                              const graft_value *const *wanted, graft_tensor **results, int wanted_count,
                              graft_error **error);

#endif
