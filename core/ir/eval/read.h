/* Reading a whole tensor on several threads. */
#ifndef GRAFT_CORE_READ_H
#define GRAFT_CORE_READ_H

#include <graft/tensor.h>

/* As graft_tensor_read for all elements, of a tensor that belongs to `model`. */
bool tensor_read_all(const graft_tensor *tensor, const graft_model *model, graft_dtype as, void *buffer);

#endif
