#include <graft/kit/walk.h>

void kit_dense_strides(graft_ints shape, int64_t *strides)
{
    uint64_t stride = 1;
    for (int64_t axis = shape.count - 1; axis >= 0; axis--) {
        strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape.items[axis];
    }
}

void kit_walk_start(kit_walk *w, graft_ints shape)
{
    w->rank = (int)shape.count;
    w->operands = 0;
    for (int axis = 0; axis < w->rank; axis++) {
        w->shape[axis] = shape.items[axis];
        w->index[axis] = 0;
    }
}

int kit_walk_add_strided(kit_walk *w, int64_t offset, const int64_t *strides)
{
    for (int axis = 0; axis < w->rank; axis++)
        w->strides[w->operands][axis] = strides[axis];
    w->at[w->operands] = offset;
    return w->operands++;
}

int kit_walk_add_broadcast(kit_walk *w, graft_ints shape)
{
    int64_t dense[KIT_WALK_MAX_RANK], strides[KIT_WALK_MAX_RANK] = {0};
    kit_dense_strides(shape, dense);
    for (int64_t own = shape.count - 1, axis = w->rank - 1; own >= 0 && axis >= 0; own--, axis--)
        strides[axis] = shape.items[own] == 1 ? 0 : dense[own];
    return kit_walk_add_strided(w, 0, strides);
}

static bool continues(const kit_walk *w, int outer, int inner)
{
    for (int i = 0; i < w->operands; i++)
        if (w->strides[i][outer] != w->strides[i][inner] * w->shape[inner])
            return false;
    return true;
}

void kit_walk_coalesce(kit_walk *w)
{
    int kept = 0;
    for (int axis = 0; axis < w->rank; axis++) {
        if (w->shape[axis] == 1)
            continue;
        if (kept > 0 && continues(w, kept - 1, axis))
            w->shape[kept - 1] *= w->shape[axis];
        else
            w->shape[kept++] = w->shape[axis];
        for (int i = 0; i < w->operands; i++)
            w->strides[i][kept - 1] = w->strides[i][axis];
    }
    if (kept == 0) {
        w->shape[kept++] = 1;
        w->index[0] = 0;
        for (int i = 0; i < w->operands; i++)
            w->strides[i][0] = 0;
    }
    w->rank = kept;
}
