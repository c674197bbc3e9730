/* Finds, in a list of nodes that are to lose precision, those that do the most harm. The list is halved again and
 * again, always at the part whose error is the largest. */
#ifndef PASSES_COMMON_BISECTION_H
#define PASSES_COMMON_BISECTION_H

#include <glib.h>
#include <stdbool.h>

/* Each halving takes two, and a dozen halvings find one node among thousands. Checking the outcome takes a few more. */
enum { MOST_BISECTION_TRIALS = 64 };

/* Neighbours in the list, and the model's error when only they lose precision. */
struct group {
    guint first, count;
    double error;
};

struct bisection {
    /* The error of a group, without the harm of the nodes that are spared. NaN if it cannot be measured. */
    double (*measure)(void *data, guint first, guint count);
    void (*spare)(void *data, struct group group);
    void *data;
};

/* Spares at least one node, and goes on until the error of all is within the goal or none is left. False if a
 * measurement has failed. */
bool bisect(const struct bisection *bisection, struct group all, double goal);

#endif
