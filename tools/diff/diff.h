/* How one model differs from another, for `graft diff` and `graft draw`. */
#ifndef GRAFT_CLI_DIFF_H
#define GRAFT_CLI_DIFF_H

#include "cli/cli.h"

#include <graft/format.h>

/* diff-pair.c: which graphs, graph inputs and nodes of the two models stand for each other. The table leads from each
 * to its twin, in both directions. Nodes that only spell a constant have none. */
GHashTable *pair_models(const graft_model *a, const graft_model *b);

/* diff-report.c: the differences, as `graft diff --json` prints them. `notes`, unless NULL, is given a list of lines
 * (a GStrv) for each node and input of `b` that has changed. */
json_t *report_differences(const graft_model *a, const graft_model *b, GHashTable *twins, GHashTable *notes);

/* diff-header.c: the differences outside the nodes. Each has "what", "a" and "b". */
json_t *header_differences(const graft_model *a, const graft_model *b);
/* Adds such an entry, in which NULL is what a model lacks. */
void add_difference(json_t *list, const char *what, const char *a, const char *b);
/* The format's hash of the data that a part of the model carries and graft does not read; 0 if it has none. */
uint64_t hash_unread(const graft_model *model, graft_part kind, const void *part);
/* How a difference shows that data, or NULL for none. Two equal texts read "with other values". */
const char *caption_of_unread(uint64_t hash);
/* Bodies count as equal. */
bool attrs_equal(const graft_attr *a, const graft_attr *b);

#endif
