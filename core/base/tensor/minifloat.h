/* Floats of one byte or less. */
#ifndef GRAFT_CORE_MINIFLOAT_H
#define GRAFT_CORE_MINIFLOAT_H

#include <graft/dtype.h>

float minifloat_decode(graft_dtype dtype, uint8_t code);
uint8_t minifloat_encode(graft_dtype dtype, float value);

#endif
