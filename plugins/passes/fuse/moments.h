/* The mean, the variance and the mean square of a tensor's rows, however an exporter spells them. A row is what lies
 * along the reduced axes. */
#ifndef PASSES_MOMENTS_H
#define PASSES_MOMENTS_H

#include <graft/kit/pass.h>

/* By their definitions, the mean and the variance take two means, a difference and a square. */
enum { DEFINITION_MOMENT_NODES = 4, MOST_MOMENT_NODES = 40 };

/* What has been read of one tensor's moments. Start with zeros but for `x` and `any_axes`. */
struct moments {
    const graft_value *x;
    bool any_axes;       /* whether a row may lie along other axes than the last ones */
    uint32_t axes;       /* a bit for each axis of a row; 0 until a mean is read */
    kit_refusal refusal; /* why a mean was not taken, if that is known */
    int node_count;
    const graft_node *nodes[MOST_MOMENT_NODES]; /* that compute them */
};

/* Each says whether the value is that moment of the rows of `x`, in a shape that broadcasts each to its row. */
bool is_mean(struct moments *moments, const graft_value *value);
bool is_variance(struct moments *moments, const graft_value *value);
bool is_mean_square(struct moments *moments, const graft_value *value);

/* Counts the node among those that go with the moments. False if there are too many. */
bool note_node(struct moments *moments, const graft_node *node);
/* Whether only noted nodes read the value. */
bool is_read_within(const struct moments *moments, const graft_value *value);

#endif
