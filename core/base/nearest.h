/* Finding the name that someone meant to type. Start with {.typed = name} and offer each candidate. */
#ifndef GRAFT_CORE_NEAREST_H
#define GRAFT_CORE_NEAREST_H

#include <graft/base.h>

struct nearest {
    const char *typed;
    const char *best; /* lent by the caller; NULL while nothing is close */
    size_t distance;
    char hint[128];
};

/* Makes the candidate the best if it is close, and closer than the best so far. */
void nearest_offer(struct nearest *nearest, const char *candidate);
/* "; did you mean 'best'?", or "". */
const char *nearest_hint(struct nearest *nearest);
/* The same over a list that ends with NULL, but where nothing is close it names them all. The caller frees it. */
char *nearest_or_all(const char *typed, const char *const *candidates);

#endif
