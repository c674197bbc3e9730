/* Floats of one byte or less. */
#ifndef GRAFT_CORE_MINIFLOAT_H
#define GRAFT_CORE_MINIFLOAT_H

#include <graft/dtype.h>

/* The value of a code, which a float holds exactly. */
float minifloat_decode(graft_dtype dtype, uint8_t code);
/* The code of the nearest value, by the rules of graft_dtype_convert. */
uint8_t minifloat_encode(graft_dtype dtype, float value);

#endif
