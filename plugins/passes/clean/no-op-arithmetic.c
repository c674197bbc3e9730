/* Removes arithmetic that gives its operand back: x + 0, x * 1, -(-x), a Cast to the same type, Dropout at inference.
 * A neutral constant must be so exactly, and must not enlarge the result. x * 0 stays: x may be NaN or infinite.
 * A reduction of single elements only drops their axes. */
#include "filled.h"
#include "forward.h"

#include <math.h>

static graft_outcome if_neutral(graft_match *match, graft_patch *patch, double neutral)
{
    const graft_value *x = graft_match_value(match, "x"), *c = graft_match_value(match, "c");
    if (!is_filled_with(c, neutral))
        return graft_decline(match, "the other operand is not %g throughout", neutral);
    if (!kit_fits(c, x))
        return graft_decline(match, "the other operand may enlarge the result");
    return forward(match, patch);
}

static graft_outcome with_zero(graft_match *match, graft_patch *patch)
{
    return if_neutral(match, patch, 0);
}

static graft_outcome with_one(graft_match *match, graft_patch *patch)
{
    return if_neutral(match, patch, 1);
}

static graft_outcome same_type(graft_match *match, graft_patch *patch)
{
    const graft_node *cast = graft_match_root(match);
    graft_dtype from = graft_value_dtype(graft_match_value(match, "x"));
    graft_dtype to = graft_value_dtype(graft_node_output(cast, 0));
    /* A saturating Cast makes the infinities of this one type finite. */
    if (from && from == to && from != GRAFT_FLOAT8E5M2)
        return forward(match, patch);
    if (!to || !graft_node_is(cast, "CastLike"))
        return graft_decline(match, "it may change the element type");
    return graft_patch_replace_root(patch, kit_cast_node_for(patch, cast));
}

static graft_outcome inference_dropout(graft_match *match, graft_patch *patch)
{
    if (graft_node_int(graft_match_root(match), "training_mode"))
        return graft_decline(match, "it is in training mode");
    return forward(match, patch);
}

static graft_outcome settled_choice(graft_match *match, graft_patch *patch)
{
    const graft_value *condition = graft_match_value(match, "condition");
    const graft_value *a = graft_match_value(match, "a"), *b = graft_match_value(match, "b");
    const graft_value *chosen = NULL;
    if (a == b || is_filled_with(condition, 1))
        chosen = a;
    else if (is_filled_with(condition, 0))
        chosen = b;
    if (!chosen)
        return graft_decline(match, "the condition matters");
    if (!kit_fits(condition, chosen) || !kit_fits(chosen == a ? b : a, chosen))
        return graft_decline(match, "another operand may enlarge the result");
    return graft_patch_replace_root(patch, chosen);
}

/* Without a bound, Clip of floats stops at the largest finite number, as ONNX Runtime has it. */
static graft_outcome boundless_clip(graft_match *match, graft_patch *patch)
{
    const graft_node *clip = graft_match_root(match);
    graft_dtype dtype = graft_value_dtype(graft_match_value(match, "x"));
    bool is_integer = graft_dtype_is_integer(dtype) && graft_dtype_bits(dtype) < 64;
    double lowest = is_integer ? graft_dtype_lowest(dtype) : -INFINITY;
    double highest = is_integer ? graft_dtype_highest(dtype) : INFINITY;
    bool below = graft_node_has(clip, "min") ? graft_node_float(clip, "min") <= lowest : graft_dtype_is_integer(dtype);
    bool above = graft_node_has(clip, "max") ? graft_node_float(clip, "max") >= highest : graft_dtype_is_integer(dtype);
    if (!below || !above)
        return graft_decline(match, "it may clip");
    return forward(match, patch);
}

static graft_outcome single_elements(graft_match *match, graft_patch *patch)
{
    const graft_node *reduce = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x"), *y = graft_node_output(reduce, 0);
    if (kit_same_shape(x, y))
        return forward(match, patch);
    graft_ints axes = graft_node_ints(reduce, "axes");
    bool is_single = graft_value_rank(y) >= 0 && (axes.count || graft_dim_is(graft_value_count(x), 1));
    for (int64_t i = 0; i < axes.count; i++)
        is_single &= graft_dim_is(graft_value_dim(x, (int)axes.items[i]), 1);
    const graft_dim *dims = graft_type_dims(graft_value_type(y));
    const graft_value *squeezed = is_single ? kit_reshape_as(patch, x, graft_value_rank(y), dims, KIT_NO_AXIS) : NULL;
    if (!squeezed)
        return graft_decline(match, "it may change the shape by more than axes of extent 1");
    return graft_patch_replace_root(patch, squeezed);
}

static graft_outcome single_sum(graft_match *match, graft_patch *patch)
{
    const graft_node *sum = graft_match_root(match);
    graft_dim extent = graft_value_dim(graft_match_value(match, "x"), (int)graft_node_int(sum, "axis"));
    if (!graft_dim_is(extent, 1) || graft_node_int(sum, "exclusive"))
        return graft_decline(match, "a sum may have more than one term, or none");
    return forward(match, patch);
}

GRAFT_PASS_PLUGIN("no-op-arithmetic", .summary = "Removes arithmetic that gives its operand back",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(
                      GRAFT_RULE("Add|Sub|Or|Xor|BitwiseOr|BitwiseXor(x, c)", with_zero),
                      GRAFT_RULE("Mul|Div|Pow|And(x, c)", with_one),
                      GRAFT_RULE("Sum|Mean|Min|Max(x) | Min|Max|And|Or(x, x)", forward),
                      GRAFT_RULE("Neg(Neg(x):shared) | Not(Not(x):shared)", forward),
                      GRAFT_RULE("Abs(x=Abs|Relu(_):shared) | Floor|Ceil|Round(x=Floor|Ceil|Round(_):shared)", forward),
                      GRAFT_RULE("Cast|CastLike(x, ...)", same_type), GRAFT_RULE("Dropout(x, ...)", inference_dropout),
                      GRAFT_RULE("Where(condition, a, b)", settled_choice), GRAFT_RULE("Clip(x)", boundless_clip),
                      GRAFT_RULE("ReduceSum|ReduceMean|ReduceMin|ReduceMax|ReduceProd(x)", single_elements),
                      GRAFT_RULE("CumSum(x, _:const)", single_sum)))
