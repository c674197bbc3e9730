/* An output, as the writer of a model sees it. */
#ifndef GRAFT_CORE_OUTPUT_H
#define GRAFT_CORE_OUTPUT_H

#include "core/host/io/transaction.h"

#include <graft/format.h>
#include <graft/output.h>

struct graft_output {
    const graft_host *host;
    struct transaction transaction;
    struct input_set *sources;
    mode_t mode; /* the most that a new file allows */

    const graft_model *model;   /* NULL unless one is written */
    const graft_format *format; /* in which it is */
    bool is_written;
};

/* Adds the main file or, after that, a sidecar. NULL if the output may not replace what is at `path`. */
struct new_file *output_create(graft_output *output, const char *path, graft_error **error);

#endif
