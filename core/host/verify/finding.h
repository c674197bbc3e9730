/* The outcome of a trial. */
#ifndef GRAFT_CORE_FINDING_H
#define GRAFT_CORE_FINDING_H

#include <glib.h>
#include <graft/verify.h>

struct graft_finding {
    graft_verdict verdict;
    char *message;                      /* or NULL */
    GPtrArray *inputs, *before, *after; /* the tensors that show a difference; each may be NULL */
};

/* Takes the message over. */
graft_finding *finding_new(graft_verdict verdict, char *message);
void finding_drop_tensors(graft_finding *finding);

#endif
