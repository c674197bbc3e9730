/* Relu, Clip, and Min or Max with one constant number all clamp to a range, and two clamps are one:
 *   clamp(clamp(x, a, b), c, d) = clamp(x, clamp(a, c, d), clamp(b, c, d))
 * which holds for ranges that do not meet too. */
#include <graft/kit/pass.h>

#include <math.h>

struct clamp {
    const graft_value *x;
    int operand; /* where x stands among the node's inputs */
    double low, high;
};

static bool read_clip(const graft_node *clip, struct clamp *clamp)
{
    graft_dtype dtype = graft_value_dtype(clamp->x);
    if (!graft_node_knows(clip, "min") || !graft_node_knows(clip, "max") ||
        (graft_node_version(clip) < 11 && dtype != GRAFT_FLOAT32))
        return false;
    /* Without a bound, Clip of floats stops at the largest finite number. */
    double furthest = graft_dtype_is_float(dtype) ? graft_dtype_highest(dtype) : INFINITY;
    clamp->low = graft_node_has(clip, "min") ? graft_node_float(clip, "min") : -furthest;
    clamp->high = graft_node_has(clip, "max") ? graft_node_float(clip, "max") : furthest;
    return true;
}

static bool read_extremum(const graft_node *node, struct clamp *clamp)
{
    clamp->operand = graft_value_constant(graft_node_input(node, 0)) ? 1 : 0;
    clamp->x = graft_node_input(node, clamp->operand);
    double bound = kit_single_number(graft_node_input(node, 1 - clamp->operand), clamp->x);
    if (graft_node_is(node, "Max"))
        clamp->low = bound;
    else
        clamp->high = bound;
    return graft_node_input_count(node) == 2 && !isnan(bound);
}

static bool is_exact(double bound, const graft_value *x)
{
    return isinf(bound) || fabs(bound) < 0x1p53 || (!isnan(bound) && graft_dtype_is_float(graft_value_dtype(x)));
}

static bool read_clamp(const graft_node *node, struct clamp *clamp)
{
    *clamp = (struct clamp){graft_node_input(node, 0), 0, graft_node_is(node, "Relu") ? 0 : -INFINITY, INFINITY};
    bool is_read = graft_node_is(node, "Relu") || (graft_node_is(node, "Clip") && read_clip(node, clamp)) ||
                   (graft_node_is(node, "Min|Max") && read_extremum(node, clamp));
    return is_read && graft_value_dtype(clamp->x) && is_exact(clamp->low, clamp->x) &&
           is_exact(clamp->high, clamp->x) && clamp->low <= clamp->high;
}

static double clamped(double number, const struct clamp *range)
{
    if (number < range->low)
        return range->low;
    return number > range->high ? range->high : number;
}

/* Runtimes have Min and Max for more types than Clip. */
static bool has_clip(graft_match *match, graft_dtype dtype)
{
    return dtype == GRAFT_FLOAT32 || (graft_graph_opset(graft_match_graph(match), "") >= 12 &&
                                      (graft_dtype_bits(dtype) != 16 || dtype == GRAFT_FLOAT16));
}

static void set_bound(graft_patch *patch, graft_draft *clip, const char *name, const graft_value *x, double bound)
{
    if (!isinf(bound) || graft_dtype_is_float(graft_value_dtype(x)))
        graft_draft_set_operand(clip, name, graft_patch_scalar_like(patch, x, bound));
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *last = graft_match_root(match);
    struct clamp first, second;
    if (!read_clamp(last, &second) || !read_clamp(graft_value_producer(second.x), &first))
        return graft_decline(match, "they are not two clamps to known ranges");
    double low = clamped(first.low, &second), high = clamped(first.high, &second);
    if (low == first.low && high == first.high)
        return graft_patch_replace_root(patch, second.x);
    if (graft_value_use_count(second.x) > 1)
        return graft_decline(match, "the first result has another reader");
    if (low == second.low && high == second.high) {
        graft_draft *copy = graft_patch_copy(patch, last);
        graft_draft_set_input(copy, second.operand, first.x);
        return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
    }
    if (!has_clip(match, graft_value_dtype(first.x)))
        return graft_decline(match, "there is no Clip for this type");
    graft_draft *clip = KIT_DRAFT(patch, "Clip", first.x);
    set_bound(patch, clip, "min", first.x, low);
    set_bound(patch, clip, "max", first.x, high);
    return graft_patch_replace_root(patch, graft_draft_output(clip, 0));
}

GRAFT_PASS_PLUGIN("clip-chains", .summary = "Merges chains of Relu, Clip, Min and Max", .promise = GRAFT_PROMISE_EXACT,
                  .flags = GRAFT_PASS_HEEDS_TARGET, .rules = GRAFT_RULES(GRAFT_RULE("Relu|Clip|Min|Max(...)", merge)))
