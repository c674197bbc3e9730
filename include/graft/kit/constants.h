/* Tests on the elements of a constant. Each is false for NULL and for a value that is not constant. */
#ifndef PASSES_ELEMENTS_H
#define PASSES_ELEMENTS_H

#include <graft/graph.h>

bool all_equal_to(const graft_value *value, double number);
bool all_within(const graft_value *value, double lowest, double highest); /* both ends included; NaN is not */
bool all_finite(const graft_value *value);
bool all_positive(const graft_value *value); /* and finite */
/* Finite, and neither zero nor subnormal in the value's type: safe to divide by. */
bool all_normal(const graft_value *value);
/* Zero, or a normal number of that float type: rounding to it neither overflows nor underflows. */
bool all_representable(const graft_value *value, graft_dtype dtype);
/* There is at least one element, and all are the same number. */
bool all_same(const graft_value *value);

/* NaN if there is none. */
double first_element(const graft_value *value);

/* The like for a list of integers; true if it is empty. */
bool all_are(graft_ints list, int64_t number);
/* Whether every number of the type `narrow` is one of the type `wide`. */
bool holds_all_of(graft_dtype wide, graft_dtype narrow);

#endif
