#include "activation.h"

kit_refusal check_single_precision(const graft_value *x)
{
    graft_dtype dtype = graft_value_dtype(x);
    return graft_dtype_is_float(dtype) && graft_dtype_bits(dtype) <= 32 ? NULL
                                                                        : "the data is not a float of at most 32 bits";
}

graft_outcome replace_by_activation(graft_match *match, graft_patch *patch, graft_draft *draft)
{
    KIT_DECLINE_ON(match, check_single_precision(graft_match_value(match, "x")));
    return graft_patch_replace_root(patch, graft_draft_output(draft, 0));
}
