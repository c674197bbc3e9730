/* Visits the positions of a shape in row-major order, keeping the matching offset into each of a few operands:
 *
 *   kit_walk w;
 *   kit_walk_start(&w, shape);
 *   int a = kit_walk_add_broadcast(&w, a_shape);
 *   for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
 *       y[i] = x[w.at[a]];
 */
#ifndef GRAFT_KIT_WALK_H
#define GRAFT_KIT_WALK_H

#include <graft/kit/base.h>

/* The limits of a walk, which its caller must keep to. The rank leaves room to split an axis into blocks. */
enum { KIT_WALK_MAX_OPERANDS = 4, KIT_WALK_MAX_RANK = GRAFT_MAX_RANK + 1 };

/* A walk holds no memory, and may be copied. Strides and offsets count elements. */
typedef struct kit_walk {
    int rank, operands;
    int64_t shape[KIT_WALK_MAX_RANK];
    int64_t index[KIT_WALK_MAX_RANK]; /* the present position */
    int64_t strides[KIT_WALK_MAX_OPERANDS][KIT_WALK_MAX_RANK];
    int64_t at[KIT_WALK_MAX_OPERANDS]; /* the present offset into each operand */
} kit_walk;

/* Fills one stride for each axis of a dense row-major tensor. */
KIT_API void kit_dense_strides(graft_ints shape, int64_t *strides);

/* Sets the walk to the first position of a shape, with no operands. Add those before it moves. */
KIT_API void kit_walk_start(kit_walk *w, graft_ints shape);
/* Adds an operand that starts at `offset`, with a stride for each axis. Gives its index in `at`. */
KIT_API int kit_walk_add_strided(kit_walk *w, int64_t offset, const int64_t *strides);
/* Adds a dense operand of a shape that broadcasts to the walk's. Gives its index in `at`. */
KIT_API int kit_walk_add_broadcast(kit_walk *w, graft_ints shape);
/* Merges axes that every operand crosses evenly, so that the last is as long as can be. It leaves at least one axis.
 * The walk must not have moved. */
KIT_API void kit_walk_coalesce(kit_walk *w);

/* Moves on by one position, and from the last to the first. */
static inline void kit_walk_next(kit_walk *w)
{
    for (int axis = w->rank - 1; axis >= 0; axis--) {
        bool wraps = ++w->index[axis] >= w->shape[axis];
        int64_t steps = wraps ? 1 - w->index[axis] : 1;
        for (int i = 0; i < w->operands; i++)
            w->at[i] += steps * w->strides[i][axis];
        if (!wraps)
            return;
        w->index[axis] = 0;
    }
}

#endif
