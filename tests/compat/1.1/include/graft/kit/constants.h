/* Questions about the elements of constants. Each kit_all_ function is false for NULL and for a value that is not
 * constant, and reads no further than the first element that fails. */
#ifndef GRAFT_KIT_CONSTANTS_H
#define GRAFT_KIT_CONSTANTS_H

#include <graft/graph.h>
#include <graft/kit/base.h>

/* Whether every element is this number. */
KIT_API bool kit_all_equal_to(const graft_value *value, double number);
/* Whether every element lies in the range, both ends included. NaN does not. */
KIT_API bool kit_all_within(const graft_value *value, double lowest, double highest);
/* Whether no element is infinite or NaN. */
KIT_API bool kit_all_finite(const graft_value *value);
/* Whether every element is finite and above 0. */
KIT_API bool kit_all_positive(const graft_value *value);
/* Whether every element is safe to divide by: finite, and neither zero nor subnormal in the value's type. */
KIT_API bool kit_all_normal(const graft_value *value);
/* Whether every element is zero or a normal number of that float type, so that rounding to the type neither overflows
 * nor underflows. */
KIT_API bool kit_all_representable(const graft_value *value, graft_dtype dtype);
/* Whether there is at least one element, and all are the same number. */
KIT_API bool kit_all_same(const graft_value *value);

/* The number in `c`, if that is a constant of one element that adds no axis to `x`. Otherwise NaN. */
KIT_API double kit_single_number(const graft_value *c, const graft_value *x);

/* Whether every item of a list, such as a node's pads, is this number. True for an empty list. */
KIT_API bool kit_ints_all_equal_to(graft_ints list, int64_t number);
/* Whether every number of the type `narrow` is one of the type `wide`. Both are float, integer or bool types. */
KIT_API bool kit_dtype_holds(graft_dtype wide, graft_dtype narrow);

#endif
