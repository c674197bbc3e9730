/* MVN: x less its mean over `axes`, divided by sqrt(variance + eps) or by sqrt(variance) + eps. */
#include "openvino.h"

#include <glib.h>
#include <math.h>

static bool has_eps_mode(const graft_node *node, const char *mode)
{
    return g_ascii_strcasecmp(graft_node_string(node, "eps_mode"), mode) == 0;
}

static void infer_mvn(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    if (!has_eps_mode(node, "inside_sqrt") && !has_eps_mode(node, "outside_sqrt"))
        graft_call_fail(call, "eps_mode is '%s', not INSIDE_SQRT or OUTSIDE_SQRT", graft_node_string(node, "eps_mode"));
    int rank = graft_value_rank(kit_input(call, 0));
    bool marks[GRAFT_MAX_RANK];
    if (rank >= 0 && graft_node_knows(node, "axes"))
        kit_mark_axes(call, graft_node_ints(node, "axes"), rank, marks);
    kit_infer_like_input(call);
}

/* Starts a walk whose one operand is the group that each element is normalized with. Returns the number of groups. */
static int64_t walk_groups(graft_call *call, graft_ints shape, kit_walk *w)
{
    bool marks[GRAFT_MAX_RANK];
    int64_t extents[GRAFT_MAX_RANK];
    if (!kit_mark_axes(call, graft_node_ints(graft_call_node(call), "axes"), (int)shape.count, marks))
        return 0;
    for (int axis = 0; axis < shape.count; axis++)
        extents[axis] = marks[axis] ? 1 : shape.items[axis];
    graft_ints groups = {extents, shape.count};
    kit_walk_start(w, shape);
    kit_walk_add_broadcast(w, groups);
    return kit_shape_product(groups, 0, groups.count);
}

static void compute_mvn(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    int64_t count = graft_tensor_count(kit_input_tensor(call, 0));
    if (count == 0)
        return;
    kit_walk w;
    int64_t groups = walk_groups(call, kit_input_shape(call, 0), &w);
    double *sums = graft_call_scratch(call, groups, sizeof *sums);
    double *squares = graft_call_scratch(call, groups, sizeof *squares);
    if (groups == 0 || graft_call_failed(call))
        return;

    double size = (double)count / (double)groups, eps = graft_node_float(node, "eps");
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
        sums[w.at[0]] += x[i];
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w)) {
        y[i] = x[i] - sums[w.at[0]] / size;
        squares[w.at[0]] += y[i] * y[i];
    }
    if (!graft_node_int(node, "normalize_variance"))
        return;
    bool is_inside = has_eps_mode(node, "inside_sqrt");
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w)) {
        double variance = squares[w.at[0]] / size;
        y[i] /= is_inside ? sqrt(variance + eps) : sqrt(variance) + eps;
    }
}

OPENVINO_TABLE(normalize_ops,
               KIT_OP("MVN",
                      "1 (data: T, axes: int64) <eps: float, normalize_variance: int = 1,"
                      " eps_mode: string = \"INSIDE_SQRT\"> -> (Y: T) T = " FLOATS,
                      0, infer_mvn, .compute = compute_mvn, .known_as = "MVN", .map_axes = kit_map_axes));
