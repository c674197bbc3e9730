/* How far one result is from another. */
#ifndef GRAFT_TOOLS_COMPARE_MEASURE_H
#define GRAFT_TOOLS_COMPARE_MEASURE_H

#include <glib.h>
#include <graft/graph.h>
#include <jansson.h>

/* An element is off when |a - b| > atol + rtol * |a|. NaN asks for the default, which follows the values. */
struct tolerance {
    double atol, rtol;
};

/* A new object that says how far `b` is from `a`. Either may be NULL, for an output that a model lacks.
 * `coarse_models` says how many of the two models have the value among their coarse ones. */
json_t *measure_difference(struct tolerance tolerance, const graft_tensor *a, const graft_tensor *b, int coarse_models);

/* Whether the type is a float of fewer than 32 bits. */
bool is_narrow_float(graft_dtype dtype);
/* The names of the main graph's coarse values: those that are computed in a narrow float, or from such a value.
 * The caller frees the set, and the model lends the names. */
GHashTable *find_coarse_values(const graft_model *model);

#endif
