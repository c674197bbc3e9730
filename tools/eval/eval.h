/* Running a model on the reference kernels, from files to files. */
#ifndef GRAFT_TOOLS_EVAL_EVAL_H
#define GRAFT_TOOLS_EVAL_EVAL_H

#include <graft/host.h>

struct eval_settings {
    char **inputs;      /* as feeds_read takes them */
    const char *data;   /* as list_samples takes it, or NULL */
    const char *folder; /* for the results; it is made if it is missing */
    const char *format; /* of the results: "npy", "npz" or "pb" */
};

/* Runs the model at `path`, and writes output_0, output_1 and so on, or one outputs.npz. If a result cannot be encoded
 * or its name is refused, none is written. With a folder of samples, the results of each go into a folder of its name.
 */
bool eval_file(const graft_host *host, const char *path, const struct eval_settings *settings, graft_error **error);

#endif
