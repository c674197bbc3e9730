/* How far the results of a rounded copy are from the model's. */
#ifndef PASSES_EDIT_LARGEST_ERROR_H
#define PASSES_EDIT_LARGEST_ERROR_H

#include <glib.h>

/* The largest error of the first `count` results. Of floats that is the largest difference as a share of the largest
 * expected magnitude, and of other types the share of elements that differ. It is infinite if a shape differs, or a
 * number is finite in only one. */
double results_error(const GPtrArray *expected, const GPtrArray *actual, int count);

#endif
