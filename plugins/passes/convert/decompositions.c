/* Ops written with older and simpler ones: the list, the short ones, and what they all build with. */
#include "convert.h"

#include <math.h>
#include <string.h>

/* More heads or channels than any model has. It bounds the index vectors that a declared shape can ask for. */
enum { MOST_REPEATED = 1 << 24 };

/* Whether a 0 in `shape`, read as "copy this extent", still gives 0. Beside a -1 no 0 is allowed. */
static bool zeros_copy_zeros(const graft_value *x, const graft_value *shape, int rank)
{
    bool harmless = true;
    for (int axis = 0; axis < rank; axis++) {
        graft_dim item = graft_value_item(shape, axis);
        if (graft_dim_is(item, -1))
            return true;
        harmless &= graft_dim_at_most(graft_dim_of(1), item) || graft_dim_equal(item, graft_value_dim(x, axis));
    }
    return harmless;
}

const graft_value *reshape_exactly(graft_match *match, graft_patch *patch, const graft_value *x,
                                   const graft_value *shape)
{
    graft_dim rank = graft_value_count(shape);
    bool has_rank = graft_dim_is_static(rank) && rank.size <= GRAFT_MAX_RANK;
    if (has_rank && zeros_copy_zeros(x, shape, (int)rank.size))
        return graft_patch_binary(patch, "Reshape", x, shape);
    if (graft_graph_opset(graft_match_graph(match), "") >= 14) {
        graft_draft *reshape = DRAFT(patch, "Reshape", x, shape);
        graft_draft_set_int(reshape, "allowzero", 1);
        return graft_draft_output(reshape, 0);
    }
    if (!has_rank) {
        graft_decline(match, "the rank of the result is not known");
        return NULL;
    }
    graft_dim dims[GRAFT_MAX_RANK];
    int64_t target[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank.size; axis++)
        dims[axis] = graft_value_item(shape, axis);
    if (reshape_target(x, (int)rank.size, dims, NO_AXIS, target))
        return graft_patch_binary(patch, "Reshape", x, graft_patch_ints(patch, (graft_ints){target, rank.size}));
    /* As [count, 1, 1, ...], with a 0 wherever `shape` has one: there is then a 0 to copy. */
    int64_t column[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank.size; axis++)
        column[axis] = axis ? 1 : -1;
    const graft_value *flat = reshape_to(patch, x, (graft_ints){column, rank.size});
    const graft_value *zero_or_one = cast_to(patch, cast_to(patch, shape, GRAFT_BOOL), GRAFT_INT64);
    return graft_patch_binary(patch, "Reshape", graft_patch_binary(patch, "Expand", flat, zero_or_one), shape);
}

const graft_value *positions_on(graft_patch *patch, const graft_value *x, int axis)
{
    const graft_value *count = squeeze(patch, extents_of(patch, x, axis, axis + 1), 0);
    const graft_value *zero = graft_patch_scalar_like(patch, count, 0), *one = graft_patch_scalar_like(patch, count, 1);
    return graft_draft_output(DRAFT(patch, "Range", zero, count, one), 0);
}

const graft_value *repeat_each(graft_match *match, graft_patch *patch, const graft_value *x, int axis, int64_t count,
                               int64_t times)
{
    if (times == 1)
        return x;
    if (count * times > MOST_REPEATED) {
        graft_decline(match, "it has more than %d heads or channels", MOST_REPEATED);
        return NULL;
    }
    int64_t *indices = graft_match_scratch(match, count * times, sizeof *indices);
    for (int64_t i = 0; i < count * times; i++)
        indices[i] = i / times;
    graft_draft *gather = DRAFT(patch, "Gather", x, graft_patch_ints(patch, (graft_ints){indices, count * times}));
    graft_draft_set_int(gather, "axis", axis);
    return output_or_fold(gather, x);
}

static graft_outcome replace_by_gated(graft_patch *patch, const graft_value *x, const graft_value *gate)
{
    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Mul", x, gate));
}

/* x * (1 + erf(x / sqrt 2)) / 2, or with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) for the erf. */
static graft_outcome decompose_gelu(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0), *curve;
    const char *approximate = graft_node_string(node, "approximate");
    if (strcmp(approximate, "none") == 0) {
        curve = graft_patch_unary(patch, "Erf", with_number(patch, "Div", x, M_SQRT2));
    } else if (strcmp(approximate, "tanh") == 0) {
        const graft_value *cubic = with_number(patch, "Mul", with_number(patch, "Pow", x, 3), 0.044715);
        const graft_value *sum = graft_patch_binary(patch, "Add", x, cubic);
        curve = graft_patch_unary(patch, "Tanh", with_number(patch, "Mul", sum, sqrt(M_2_PI)));
    } else {
        return graft_decline(match, "'%s' is no known approximation", approximate);
    }
    return replace_by_gated(patch, with_number(patch, "Mul", x, 0.5), with_number(patch, "Add", curve, 1));
}

static graft_outcome decompose_hard_swish(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    graft_draft *gate = DRAFT(patch, "HardSigmoid", graft_node_input(node, 0));
    graft_draft_set_float(gate, "alpha", 1.0 / 6);
    return replace_by_gated(patch, graft_node_input(node, 0), graft_draft_output(gate, 0));
}

static graft_outcome decompose_mish(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    const graft_value *x = graft_node_input(node, 0);
    return replace_by_gated(patch, x, graft_patch_unary(patch, "Tanh", graft_patch_unary(patch, "Softplus", x)));
}

static graft_outcome decompose_swish(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    const graft_value *x = graft_node_input(node, 0);
    double alpha = graft_node_float(node, "alpha");
    return replace_by_gated(patch, x,
                            graft_patch_unary(patch, "Sigmoid", alpha == 1 ? x : with_number(patch, "Mul", x, alpha)));
}

/* alpha * elu(x / alpha) */
static graft_outcome decompose_celu(graft_match *match, graft_patch *patch, const graft_node *node)
{
    double alpha = graft_node_float(node, "alpha");
    if (!(alpha > 0))
        return graft_decline(match, "alpha is not positive");
    const graft_value *elu =
        graft_patch_unary(patch, "Elu", with_number(patch, "Div", graft_node_input(node, 0), alpha));
    return graft_patch_replace_root(patch, with_number(patch, "Mul", elu, alpha));
}

/* Not(Less) would be true of NaN. */
static graft_outcome decompose_comparison(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    const graft_value *strict =
        graft_patch_binary(patch, graft_node_is(node, "LessOrEqual") ? "Less" : "Greater", a, b);
    return graft_patch_replace_root(patch,
                                    graft_patch_binary(patch, "Or", strict, graft_patch_binary(patch, "Equal", a, b)));
}

static graft_outcome decompose_cast_like(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (!graft_value_dtype(graft_node_output(node, 0)))
        return graft_decline(match, "the element type is not known");
    return graft_patch_replace_root(patch, as_plain_cast(patch, node));
}

/* The upper triangle drops an element where column - row < k, and the lower where it is > k. */
static graft_outcome decompose_trilu(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0), *k = graft_node_input(node, 1);
    int rank = graft_value_rank(x);
    if (rank < 2)
        return graft_decline(match, "the rank is not known");
    const graft_value *rows = unsqueeze(patch, positions_on(patch, x, rank - 2), 1);
    const graft_value *diagonal = graft_patch_binary(patch, "Sub", positions_on(patch, x, rank - 1), rows);
    const graft_value *dropped = graft_patch_binary(patch, graft_node_int(node, "upper") ? "Less" : "Greater", diagonal,
                                                    k ? k : graft_patch_scalar_like(patch, rows, 0));
    if (graft_value_dtype(x) == GRAFT_BOOL)
        return graft_patch_replace_root(patch,
                                        graft_patch_binary(patch, "And", x, graft_patch_unary(patch, "Not", dropped)));
    return graft_patch_replace_root(patch, choose(patch, dropped, graft_patch_scalar_like(patch, x, 0), x));
}

#define ITS_OP(op, function) op,
#define ITS_FUNCTION(op, function) function,

const char *const decomposable_ops[] = {DECOMPOSITIONS(ITS_OP) NULL};

conversion *decomposition_of(const char *op)
{
    static conversion *const functions[] = {DECOMPOSITIONS(ITS_FUNCTION) NULL};
    int i = 0;
    while (decomposable_ops[i] && strcmp(decomposable_ops[i], op) != 0)
        i++;
    return functions[i];
}
