/* Rewriting models, one or many. Each is a job, done in a process of its own, which yields one JSON record.
 * docs/batch.md gives the meaning of the settings, which are named after the flags of `graft run`. */
#ifndef GRAFT_TOOLS_BATCH_BATCH_H
#define GRAFT_TOOLS_BATCH_BATCH_H

#include "tools/compare/compare.h"

#include <graft/pipeline.h>

/* Texts and lists are NULL where they are not set. */
struct batch_settings {
    graft_host *host; /* it is told which files are inputs */
    const graft_pipeline *pipeline;
    graft_plan *plan; /* NULL until batch_plan, which batch_run calls in time; the caller frees it */

    /* Either one model and `output`, or any number of models and folders and `out_dir`. */
    char **models; /* ends with NULL, and is never NULL itself */
    char *output, *out_dir, *files_from, *relative_to, *shard;
    char **excluded;
    char **input_shapes; /* the plan applies them; a batch checks that some model has each name */

    gboolean distinct_dims, external_data, inline_data, sync;
    gboolean verify, compare;
    struct compare_settings comparing; /* its trusts_dim_names holds for the rewriting too */

    int jobs;                /* at once; at least 1 */
    double timeout;          /* in seconds; 0 for none */
    uint64_t memory_limit;   /* in bytes; 0 for none */
    char *memory_limit_text; /* the same, for messages */

    char *report, *depfile, *depfile_target;
    gboolean resume, json;

    char *explain;
    char **print_after;
    gint64 stop_after; /* negative for none */
};

/* Makes the plan, unless it is made. That loads the passes. */
bool batch_plan(struct batch_settings *settings, graft_error **error);

/* Does all jobs, prints progress and results, and returns the exit status. A model that fails is no error: `error`,
 * which must not be NULL, is for what stops the whole batch. A signal that ends the batch is raised again. */
graft_status batch_run(struct batch_settings *settings, graft_error **error);

#endif
