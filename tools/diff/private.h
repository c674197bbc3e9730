/* What the files of the diff share. */
#ifndef GRAFT_TOOLS_DIFF_PRIVATE_H
#define GRAFT_TOOLS_DIFF_PRIVATE_H

#include "tools/diff/diff.h"

/* header.c: a new array of the differences outside the nodes. Each has "what", "a" and "b". */
json_t *header_differences(const graft_model *a, const graft_model *b);

/* parts.c */

/* Appends such an entry, in which NULL is what a model lacks. */
void add_difference(json_t *list, const char *what, const char *a, const char *b);
/* The format's hash of the data that a part of the model carries and graft does not read; 0 if it has none. */
uint64_t hash_unread(const graft_model *model, graft_part kind, const void *part);
/* How a difference shows that data, or NULL for none. Two equal texts read "with other values". */
const char *caption_of_unread(uint64_t hash);
/* Whether two attributes have the same value. Bodies count as equal, since their nodes are compared one by one. */
bool attrs_equal(const graft_attr *a, const graft_attr *b);

#endif
