/* A Reshape makes an axis only so that it can be taken apart, as with the stacked queries, keys and values of
 * attention:
 *
 *   Transpose?(Reshape(u, [..., n, h, ...]))[i], for each i  =  Split(Transpose?(Reshape(u, [..., n * h, ...])))[i]
 *
 * n and h must be numbers. The pieces are taken by n Gathers of a scalar, or by a Split and n Squeezes or Reshapes, and
 * nothing else reads the stack. It is rewritten only if that leaves fewer nodes. */
#include "pieces.h"
#include "rearrange.h"

enum { MOST_PIECES = 64 };

struct unstacking {
    int axis, count;
    int nodes; /* that take the pieces */
    const graft_value *results[MOST_PIECES];
};

static bool read_gathers(const graft_value *stack, struct unstacking *all)
{
    if (graft_value_use_count(stack) > MOST_PIECES)
        return false;
    all->count = (int)graft_value_use_count(stack);
    all->nodes = all->count;
    for (const graft_use *use = graft_value_first_use(stack); use; use = graft_use_next(use)) {
        const graft_node *gather = graft_use_node(use);
        piece part;
        if (!read_piece(gather, &part) || !part.drops_axis || graft_node_graph(gather) != graft_value_graph(stack) ||
            !graft_dim_is(graft_value_dim(stack, part.axis), all->count))
            return false;
        int64_t index = part.start.size;
        if ((use != graft_value_first_use(stack) && part.axis != all->axis) || index < 0 || index >= all->count ||
            all->results[index])
            return false;
        all->axis = part.axis;
        all->results[index] = graft_node_output(gather, 0);
    }
    return true;
}

static bool read_split(const graft_node *split, struct unstacking *all)
{
    all->count = graft_node_output_count(split);
    all->nodes = all->count + 1;
    all->axis = front_axis(split);
    for (int i = 0; i < all->count && i < MOST_PIECES; i++) {
        const graft_value *part = graft_node_output(split, i);
        const graft_node *reader = kit_only_reader(part);
        if (!graft_dim_is(graft_value_dim(part, all->axis), 1) || !graft_node_is(reader, KIT_RESHAPE_OPS) ||
            graft_node_input(reader, 0) != part)
            return false;
        all->results[i] = graft_node_output(reader, 0);
    }
    return all->count <= MOST_PIECES;
}

static bool read_unstacking(const graft_value *stack, struct unstacking *all)
{
    const graft_node *split = kit_only_reader(stack);
    bool is_split = graft_node_is(split, "Split") && graft_node_input(split, 0) == stack;
    return (is_split ? read_split(split, all) : read_gathers(stack, all)) && all->count > 1;
}

/* The Reshape's result with this axis and the next as one. */
static const graft_value *with_axes_joined(graft_patch *patch, const graft_node *reshape, int axis)
{
    const graft_value *y = graft_node_output(reshape, 0);
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = graft_value_rank(y) - 1, free_axis = kit_reshape_free_axis(reshape);
    for (int i = 0; i < rank; i++)
        dims[i] = graft_value_dim(y, i + (i > axis));
    dims[axis] = graft_dim_mul(graft_value_dim(y, axis), graft_value_dim(y, axis + 1));
    return kit_reshape_as(patch, graft_node_input(reshape, 0), rank, dims, free_axis - (free_axis > axis));
}

static kit_permutation without_axis(const kit_permutation *order, int source_axis)
{
    kit_permutation rest = {0};
    for (int axis = 0; axis < order->rank; axis++)
        if (order->from[axis] != source_axis)
            rest.from[rest.rank++] = order->from[axis] - (order->from[axis] > source_axis);
    return rest;
}

static graft_outcome split_instead(graft_match *match, graft_patch *patch)
{
    const graft_node *root = graft_match_root(match), *reshape = graft_match_node(match, "reshape");
    const graft_value *stack = graft_node_output(root, 0), *grouped = graft_node_output(reshape, 0);
    struct unstacking all = {0};
    kit_permutation order = {.rank = graft_value_rank(grouped)};
    for (int axis = 0; axis < order.rank; axis++)
        order.from[axis] = axis;
    if (order.rank < 2 || (root != reshape && !kit_read_permutation(root, &order)) || !read_unstacking(stack, &all))
        return graft_decline(match, "its readers do not just take one axis apart");
    int source_axis = (int)order.from[all.axis];
    int64_t sizes[MOST_PIECES], size = graft_value_dim(grouped, source_axis + 1).size;
    if (size < 1)
        return graft_decline(match, "no axis of known extent follows the one that is taken apart");
    const graft_value *joined = with_axes_joined(patch, reshape, source_axis);
    if (!joined)
        return graft_decline(match, "no constant shape joins the two axes");

    kit_permutation rest = without_axis(&order, source_axis);
    for (int i = 0; i < all.count; i++)
        sizes[i] = size;
    graft_draft *split =
        kit_split(patch, kit_transpose(patch, joined, &rest), inverse_of(&rest).from[source_axis], sizes, all.count);
    int nodes = (joined != graft_node_input(reshape, 0)) + !kit_is_identity(&rest) + 1;
    for (int i = 0; i < all.count; i++) {
        const graft_value *part = graft_draft_output(split, i), *result = reshape_like(patch, part, all.results[i]);
        if (!result)
            return graft_decline(match, "no constant shape gives '%s'", graft_value_name(all.results[i]));
        nodes += result != part;
        graft_patch_replace(patch, all.results[i], result);
    }
    return nodes < 1 + (root != reshape) + all.nodes ? GRAFT_REWRITTEN : graft_decline(match, "no node would be saved");
}

GRAFT_PASS_PLUGIN("unstack-to-split", .summary = "Splits a tensor directly, in place of making an axis to take apart",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Transpose(reshape=Reshape(_, ...))", split_instead),
                                       GRAFT_RULE("reshape=Reshape(_, ...)", split_instead)),
                  .run_after = GRAFT_NAMES("layout-chains", "slices-to-split"))
