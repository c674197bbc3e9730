#include "activation.h"

#include "broadcast.h"
#include "elements.h"

#include <math.h>

graft_outcome replace_by_activation(graft_match *match, graft_patch *patch, graft_draft *draft)
{
    graft_dtype dtype = graft_value_dtype(graft_match_value(match, "x"));
    if (!graft_dtype_is_float(dtype) || graft_dtype_bits(dtype) > 32)
        return graft_decline(match, "the data is not a float of at most 32 bits");
    return graft_patch_replace_root(patch, graft_draft_output(draft, 0));
}

double plain_number(const graft_value *constant, const graft_value *x)
{
    return graft_dim_is(graft_value_count(constant), 1) && fits(constant, x) ? first_element(constant) : NAN;
}
