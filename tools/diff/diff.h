/* How one model differs from another, for `graft diff` and `graft draw`. */
#ifndef GRAFT_TOOLS_DIFF_DIFF_H
#define GRAFT_TOOLS_DIFF_DIFF_H

#include <glib.h>
#include <graft/host.h>
#include <jansson.h>

/* The differences between two models' files, as a new report that docs/diff.md describes. NULL with an error. */
json_t *diff_files(const graft_host *host, const char *path_a, const char *path_b, graft_error **error);
/* Prints a report on stdout, for people. Unless `all`, it lists only the first few differences of each kind. */
void print_differences(const json_t *report, bool all);

/* The two steps of a diff, for models in memory. */

/* Which graphs, graph inputs and nodes of the two models stand for each other. The table leads from each to its
 * counterpart, in both directions, and the caller frees it. Nodes that only spell a constant have none. */
GHashTable *pair_models(const graft_model *a, const graft_model *b);
/* The new report, given that table. `notes`, unless NULL, takes a GStrv of lines for each node and input of `b` that
 * has changed. */
json_t *report_differences(const graft_model *a, const graft_model *b, GHashTable *counterparts, GHashTable *notes);

#endif
