/* What samples add to float16's analysis: more nodes that must stay in float32.
 *
 * First the model runs as it is, and a node stays if a value that it reads or gives leaves the range of float16. Then a
 * rounded copy runs beside it. While its error passes the tolerance, the nodes are halved again and again, on the worst
 * sample, to find those whose rounding alone does the most harm, and those stay. */
#ifndef PASSES_EDIT_MEASURED_H
#define PASSES_EDIT_MEASURED_H

#include "precision.h"

/* Its texts last as long as the match. */
struct measurement {
    double error;        /* the largest on any sample, of the nodes that are left to convert */
    const char *cause;   /* the first node that was added, and why it stays; or NULL */
    const char *runtime; /* the name of the one that ran the model */
};

/* Adds to the `staying` of the precision until the error on the match's samples is within the tolerance. Fails the
 * model, and returns false, if it cannot be measured. */
bool measure_float16(graft_match *match, const struct precision *precision, double tolerance,
                     struct measurement *measurement);

#endif
