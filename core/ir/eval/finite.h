/* Whether new constants have overflowed. */
#ifndef GRAFT_CORE_FINITE_H
#define GRAFT_CORE_FINITE_H

#include <graft/tensor.h>

/* True also for a tensor that holds no floats. */
bool tensor_is_finite(const graft_tensor *tensor);
/* Whether the tensor has an element that is not finite, though all that it is made from are. */
bool recipe_overflows(const graft_tensor *tensor);

#endif
