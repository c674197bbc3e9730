/* One model of a comparison on a runtime. It is loaded when it first runs, and stays so until it is closed. */
#ifndef GRAFT_TOOLS_COMPARE_RUNNER_H
#define GRAFT_TOOLS_COMPARE_RUNNER_H

#include <glib.h>
#include <graft/runtime.h>

/* The caller sets the first fields, and zeroes the rest. */
typedef struct {
    const graft_runtime *runtime;
    const graft_model *model;
    const char *label;      /* for messages */
    uint32_t flags;         /* GRAFT_SESSION_ */
    const GPtrArray *inner; /* optional: values, maybe of another model, whose namesakes are wanted too */

    graft_session *session;
    GPtrArray *given;
    gint64 microseconds; /* that the runtime took for the last run */
} runner;

/* The outputs and the inner values by name, from tensors by the names of inputs. The caller frees the table, and the
 * model lends the names. NULL with an error. */
GHashTable *runner_run(runner *self, GHashTable *feeds, graft_error **error);
/* Unloads the model. It may be run again. */
void runner_close(runner *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(runner, runner_close)

/* An empty table from lent names to tensors, which it releases. */
GHashTable *tensor_table_new(void);
/* The graph's values by name. The caller frees the table. */
GHashTable *values_by_name(const graft_graph *graph);

#endif
