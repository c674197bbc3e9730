#include "plugins/ops/common/walk.h"

void dense_strides(graft_ints shape, int64_t *strides)
{
    uint64_t stride = 1;
    for (int64_t axis = shape.count - 1; axis >= 0; axis--) {
        strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape.items[axis];
    }
}

void walk_start(walk *w, graft_ints shape)
{
    w->rank = (int)shape.count;
    w->operands = 0;
    for (int axis = 0; axis < w->rank; axis++) {
        w->shape[axis] = shape.items[axis];
        w->index[axis] = 0;
    }
}

int walk_add_strided(walk *w, int64_t offset, const int64_t *strides)
{
    for (int axis = 0; axis < w->rank; axis++)
        w->strides[w->operands][axis] = strides[axis];
    w->at[w->operands] = offset;
    return w->operands++;
}

int walk_add_broadcast(walk *w, graft_ints shape)
{
    int64_t dense[WALK_MAX_RANK], strides[WALK_MAX_RANK] = {0};
    dense_strides(shape, dense);
    for (int64_t own = shape.count - 1, axis = w->rank - 1; own >= 0 && axis >= 0; own--, axis--)
        strides[axis] = shape.items[own] == 1 ? 0 : dense[own];
    return walk_add_strided(w, 0, strides);
}

static bool continues(const walk *w, int outer, int inner)
{
    for (int i = 0; i < w->operands; i++)
        if (w->strides[i][outer] != w->strides[i][inner] * w->shape[inner])
            return false;
    return true;
}

void walk_coalesce(walk *w)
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

void walk_seek(walk *w, int64_t position)
{
    for (int axis = w->rank - 1; axis >= 0 && w->shape[axis] > 0; axis--) {
        int64_t index = position % w->shape[axis];
        position /= w->shape[axis];
        for (int i = 0; i < w->operands; i++)
            w->at[i] += (index - w->index[axis]) * w->strides[i][axis];
        w->index[axis] = index;
    }
}
