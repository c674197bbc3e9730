/* How far a model's results move when its inputs change by one unit of rounding. Where that is as far as another
 * model's results are from them, the comparison cannot tell a fault from rounding. It never changes a verdict. */
#ifndef GRAFT_TOOLS_COMPARE_SENSITIVITY_H
#define GRAFT_TOOLS_COMPARE_SENSITIVITY_H

#include <glib.h>
#include <graft/tensor.h>
#include <jansson.h>

/* A new tensor in which each element is one unit of rounding higher or lower, at random. Whole numbers stay, since they
 * may be masks, sizes or indices. NULL if no element would change, or memory is short. */
graft_tensor *perturb_tensor(const graft_tensor *tensor, GRand *random);

/* The entries of a report that its sensitivity is measured for: the outputs that differ, or else the first inner tensor
 * that does. A new array of the report's own objects. */
json_t *differing_entries(const json_t *report);
/* Whether the entry's `sensitivity` is beyond the tolerance too, and of the order of its difference. */
bool is_within_sensitivity(const json_t *entry);

#endif
