/* What the files of the kit share, and do not offer. */
#ifndef KIT_PRIVATE_H
#define KIT_PRIVATE_H

#include <graft/kit/base.h>
#include <graft/patch.h>

/* As kit_fits, for a quantizer's parameters. In a model that may be reshaped, the axis of an input on which they differ
 * is taken to keep its declared extent. */
KIT_API bool kit_private_fits_channels(const graft_value *c, const graft_value *x);

/* Stages `x op c`, after rounding c to the type of x, unless c is NULL, or fits x and is `neutral` throughout. */
KIT_API const graft_value *kit_private_apply_unless(graft_patch *patch, const char *op, const graft_value *x,
                                                    const graft_value *c, double neutral);

#endif
