/* The bundled passes: a folder in which NAME.so defines the pass NAME and nothing else. So each is loaded only when it
 * is asked for, which spares a short run a quarter of its time. Threads may share a shelf. */
#ifndef GRAFT_CORE_SHELF_H
#define GRAFT_CORE_SHELF_H

#include "core/loader/loader.h"

struct shelved {
    const char *name;
    struct offer offer;  /* only its path, until it is loaded */
    const char *failure; /* why it could not be */
};

/* A folder that cannot be read, or NULL, gives an empty shelf. */
struct shelf *shelf_new(const char *folder);
void shelf_free(struct shelf *shelf);

/* In the order of their names; NULL past the last. Neither loads anything. */
struct shelved *shelf_item(const struct shelf *shelf, int index);
struct shelved *shelf_find(const struct shelf *shelf, const char *name);
/* NULL if `item` is, or if it has a failure. */
const struct offer *shelf_load(struct shelf *shelf, struct shelved *item);

#endif
