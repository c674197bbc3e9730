/* The part of graft/kit/layout.h that lines a constant up with data. */
#include <graft/kit/constants.h>
#include <graft/kit/layout.h>

const graft_value *kit_align_at(graft_patch *patch, const graft_value *c, int axis, int rank)
{
    int own_rank = graft_value_rank(c);
    if (!c || own_rank == 0 || axis + own_rank >= rank)
        return c;

    int64_t axes[GRAFT_MAX_RANK];
    int count = 0;
    for (int added = own_rank; added < rank - axis && count < GRAFT_MAX_RANK; added++)
        axes[count++] = added;
    return kit_over_axes(patch, "Unsqueeze", c, (graft_ints){axes, count});
}

const graft_value *kit_per_channel(graft_patch *patch, const graft_value *vector, int rank)
{
    return kit_align_at(patch, vector, 1, rank);
}

const graft_value *kit_as_vector(graft_patch *patch, const graft_value *c)
{
    graft_dim count = graft_value_count(c);
    int64_t extent = graft_dim_is_static(count) ? count.size : -1;
    return kit_reshape(patch, c, (graft_ints){&extent, 1});
}

const graft_value *kit_collapse_uniform(graft_patch *patch, const graft_value *c)
{
    if (graft_value_rank(c) <= 0 || !kit_all_same(c))
        return c;
    return graft_patch_scalar_like(patch, c, graft_tensor_float(graft_value_constant(c), 0));
}
