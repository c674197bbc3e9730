/* What the Python package needs of the tools and the kit, beyond the ABI. Its declarations are made from this header,
 * so it includes only the ABI's. */
#ifndef GRAFT_TOOLS_PYTHON_BINDING_H
#define GRAFT_TOOLS_PYTHON_BINDING_H

#include <graft/pipeline.h>

/* kit_outputs_or_folds, which no module exports. */
GRAFT_API void binding_outputs(graft_match *match, graft_patch *patch, graft_draft *draft, const char *op,
                               bool reads_constants, const graft_value **outputs, int count);

/* A hash of the texts in a tree of settings, and of their arrangement. */
GRAFT_API uint64_t binding_hash_config(const graft_config *config);

/* Tells `found` the path of each sample, as list_samples gives them. */
GRAFT_API bool binding_list_samples(const char *data, const char *model_path, void (*found)(const char *path),
                                    graft_error **error);
/* Both fill `tensors` as the `read` of graft_samples does: from an .npz file, and from arrays with inputs' names. */
GRAFT_API bool binding_read_sample(const graft_graph *graph, const char *path, graft_tensor **tensors,
                                   graft_error **error);
GRAFT_API bool binding_take_sample(const graft_graph *graph, const char *label, const char *const *names,
                                   const graft_tensor *const *arrays, int count, graft_tensor **tensors,
                                   graft_error **error);

/* Python handles a signal only while its own code runs. So between passes, now and then, the run asks `goes_on`. */
typedef struct binding_watch {
    graft_run *run;
    bool (*goes_on)(void);
    int64_t asked_at;
} binding_watch;

/* `watch` must last as long as its run. */
GRAFT_API void binding_start_watch(binding_watch *watch);

#endif
