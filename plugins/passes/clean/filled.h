/* Tensors that hold one number throughout. */
#ifndef GRAFT_CLEAN_FILLED_H
#define GRAFT_CLEAN_FILLED_H

#include <graft/kit/pass.h>

/* Whether every element is this number. It also sees a tensor that is filled at run time, parts of one and a Concat
 * of such, which exporters use for a neutral mask or a first state. False for NULL. */
bool is_filled_with(const graft_value *value, double number);

#endif
