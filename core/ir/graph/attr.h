/* Attributes: immutable, and so shared between nodes unless they hold graphs. */
#ifndef GRAFT_CORE_ATTR_H
#define GRAFT_CORE_ATTR_H

#include "core/base/scanner.h"

#include <graft/attr.h>

struct graft_attr {
    const char *name;
    const char *reference;
    const void *items;
    const void *origin;
    int64_t count;
    graft_attr_kind kind;
};

/* The kind of one item of a list; a single value's own kind. */
graft_attr_kind attr_item_kind(graft_attr_kind kind);
/* Whether it is of the kind GRAPH or GRAPHS. */
bool attr_holds_graphs(const graft_attr *attr);

/* Copies the items, and lends `name`. Tensors among them are not retained. */
graft_attr *attr_new(struct arena *arena, const char *name, graft_attr_kind kind, const void *items, int64_t count);
/* The same value under another name. */
graft_attr *attr_renamed(struct arena *arena, const graft_attr *attr, const char *name);
/* The value as `kind`, with floats rounded to 32 bits; NULL if it cannot be said so. */
graft_attr *attr_coerced(struct arena *arena, const graft_attr *attr, const char *name, graft_attr_kind kind);
/* The elements of a tensor of numbers; NULL for any other. It lives as long as the tensor. A scalar gives a single
 * number, or with `as_list` a list of one. */
const graft_attr *attr_of_tensor(const graft_tensor *tensor, bool as_list);
/* 1, 1e-5, "text", or a list of one kind in brackets. */
graft_attr *attr_scan(struct scanner *scanner);

/* Whether the values are equal: 1 equals 1.0 and [1]. Graphs are equal only to themselves. NULL equals NULL. */
bool attr_equal(const graft_attr *a, const graft_attr *b);

#endif
