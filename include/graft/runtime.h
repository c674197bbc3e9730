/* Defining a runtime: an engine other than the reference kernels that runs whole models, so that two can be compared.
 * A program finds runtimes in the lists of graft_host_plugin. Plugins are loaded at every start, so a runtime opens a
 * large library only in `start`. */
#ifndef GRAFT_RUNTIME_H
#define GRAFT_RUNTIME_H

#include <graft/graph.h>

typedef struct graft_runtime {
    uint32_t size; /* sizeof(graft_runtime) */
    uint32_t flags;
    const char *name;
    /* Optional. Whether the model is of a kind that it runs. It must not need `start`. */
    bool (*accepts)(const graft_model *model);
    /* Is called before `evaluate`, maybe more than once. Returns the engine's version, or NULL with an error. */
    const char *(*start)(graft_error **error);
    /* As graft_evaluate. The given values are inputs of the main graph, and the wanted ones, at least one, are any
     * values of that graph, each once. Random ops that have no seed should draw the same numbers in every model. */
    bool (*evaluate)(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                     const graft_value *const *wanted, graft_tensor **results, int wanted_count, graft_error **error);
} graft_runtime;

#endif
