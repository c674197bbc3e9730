/* Choosing sizes for the open axes of a graph's inputs. */
#ifndef GRAFT_TOOLS_SAMPLES_AXES_H
#define GRAFT_TOOLS_SAMPLES_AXES_H

#include "tools/samples/samples.h"

/* The name of an open axis of an input, or NULL. The model lends it. */
const char *axis_name(const graft_value *input, int axis);

/* Starts with no size for any name. The graph must outlive the result, which the caller frees. */
struct axis_sizes *axis_sizes_new(const graft_graph *graph, enum spread spread);
/* Frees the sizes and their tables. */
void axis_sizes_free(struct axis_sizes *sizes);
/* Gives a name this size, unless it has one, and returns the size that it has. The name is borrowed, and may be NULL.
 */
int64_t axis_sizes_set(struct axis_sizes *sizes, const char *name, int64_t size);
/* Chooses a size for each name that has none yet. Call it once, after the last size that is given. */
void axis_sizes_complete(struct axis_sizes *sizes);
/* The size for one axis of an input, once the sizes are complete. */
int64_t axis_sizes_get(struct axis_sizes *sizes, const graft_value *input, int axis);

#endif
