/* The tensors that a user gives for a model's inputs. */
#ifndef GRAFT_TOOLS_SAMPLES_FEEDS_H
#define GRAFT_TOOLS_SAMPLES_FEEDS_H

#include <glib.h>
#include <graft/host.h>

/* Reads `arguments`, which ends with NULL or is NULL. Each is NAME=FILE, or an .npz whose arrays bear the inputs'
 * names. The result has a tensor for each input of the graph, of its type, or NULL where none was given.
 * NumPy's arrays are converted to it, unless that does more to a value than round it to a float. The caller
 * frees the list. NULL with an error. */
GPtrArray *feeds_read(const graft_host *host, const graft_graph *graph, char *const *arguments, graft_error **error);
/* Appends every part of `arguments` that may be a path, which only a model's names can decide. It lends them. */
void add_feed_paths(GPtrArray *paths, char *const *arguments);

#endif
