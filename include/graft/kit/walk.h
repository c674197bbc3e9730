/* Visits the positions of a shape in row-major order, keeping the matching offset into each of a few operands:
 *
 *   walk w;
 *   walk_start(&w, shape);
 *   int a = walk_add_broadcast(&w, a_shape);
 *   for (int64_t i = 0; i < count; i++, walk_next(&w))
 *       y[i] = x[w.at[a]];
 */
#ifndef GRAFT_OPS_COMMON_WALK_H
#define GRAFT_OPS_COMMON_WALK_H

#include <graft/base.h>

#define WALK_MAX_OPERANDS 4
#define WALK_MAX_RANK (GRAFT_MAX_RANK + 1) /* room to split an axis into blocks */

typedef struct walk {
    int rank, operands;
    int64_t shape[WALK_MAX_RANK];
    int64_t index[WALK_MAX_RANK]; /* the present position */
    int64_t strides[WALK_MAX_OPERANDS][WALK_MAX_RANK];
    int64_t at[WALK_MAX_OPERANDS];
} walk;

/* The strides of a dense row-major tensor. */
void dense_strides(graft_ints shape, int64_t *strides);

void walk_start(walk *w, graft_ints shape);
/* Add operands before moving. Both return the operand's index in `at`. */
int walk_add_strided(walk *w, int64_t offset, const int64_t *strides);
int walk_add_broadcast(walk *w, graft_ints shape);

/* Merges axes that every operand crosses evenly, so that the last is as long as can be. Leaves at least one axis. */
void walk_coalesce(walk *w);
/* Moves to a row-major position within the shape. */
void walk_seek(walk *w, int64_t position);

/* Moves on by one position, and from the last to the first. */
static inline void walk_next(walk *w)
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

/* Moves on by `count` positions, from 1 to what is left of the last axis. */
static inline void walk_skip(walk *w, int64_t count)
{
    w->index[w->rank - 1] += count - 1;
    for (int i = 0; i < w->operands; i++)
        w->at[i] += (count - 1) * w->strides[i][w->rank - 1];
    walk_next(w);
}

#endif
