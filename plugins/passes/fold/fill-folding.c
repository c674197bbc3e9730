/* op(fill(v, shape), c) = fill(op(v, c), shape), where a fill is a ConstantOfShape or an Expand of one number.
 *
 * The op must be one that all runtimes compute alike. Its other operands must be single numbers that add no axis. */
#include <graft/kit/pass.h>

/* The readers are searched anew after each fold, so a limit keeps the cost linear. */
enum { MOST_READERS = 16 };

#define EXACT_OPS                                                                                                      \
    "Cast|Neg|Abs|Relu|Not|Sqrt|Floor|Ceil|"                                                                           \
    "Add|Sub|Mul|Div|Min|Max|And|Or|Xor|Equal|Less|LessOrEqual|Greater|GreaterOrEqual|Where"

static const graft_value *filler_of(graft_patch *patch, const graft_node *fill)
{
    if (graft_node_is(fill, "Expand"))
        return graft_node_input(fill, 0);
    const graft_tensor *given = graft_attr_tensor(graft_node_attr(fill, "value"), 0);
    return given ? graft_patch_constant(patch, given)
                 : graft_patch_tensor(patch, GRAFT_FLOAT32, KIT_INTS(1), GRAFT_FLOAT64, &(double){0});
}

static bool is_single(const graft_value *value)
{
    return graft_tensor_count(graft_value_constant(value)) == 1;
}

static bool is_foldable(const graft_node *reader, const graft_value *filled)
{
    bool foldable = graft_node_is(reader, EXACT_OPS) && graft_node_graph(reader) == graft_value_graph(filled);
    for (int i = 0; foldable && i < graft_node_input_count(reader); i++) {
        const graft_value *operand = graft_node_input(reader, i);
        foldable = operand == filled || (is_single(operand) && kit_fits(operand, filled));
    }
    return foldable && kit_has_readers(reader);
}

static const graft_node *foldable_reader(const graft_value *filled)
{
    if (graft_value_use_count(filled) > MOST_READERS)
        return NULL;
    for (const graft_use *use = graft_value_first_use(filled); use; use = graft_use_next(use))
        if (is_foldable(graft_use_node(use), filled))
            return graft_use_node(use);
    return NULL;
}

static graft_outcome fold(graft_match *match, graft_patch *patch)
{
    const graft_node *fill = graft_match_root(match);
    const graft_value *filled = graft_node_output(fill, 0);
    const graft_node *reader = foldable_reader(filled);
    if (!reader)
        return graft_decline(match, "no reader is an exact op with single numbers that add no axis");
    const graft_value *filler = filler_of(patch, fill);
    if (!is_single(filler))
        return graft_decline(match, "it repeats more than one number");
    graft_draft *op = graft_patch_copy(patch, reader);
    for (int i = 0; i < graft_node_input_count(reader); i++)
        if (graft_node_input(reader, i) == filled)
            graft_draft_set_input(op, i, filler);
    const graft_value *number = graft_draft_fold(op, 0);
    graft_draft *folded = graft_patch_copy(patch, fill);
    if (graft_node_is(fill, "Expand"))
        graft_draft_set_input(folded, 0, number);
    else
        graft_draft_set_tensor(folded, "value", graft_value_constant(kit_as_vector(patch, number)));
    return graft_patch_replace(patch, graft_node_output(reader, 0), graft_draft_output(folded, 0));
}

GRAFT_PASS_PLUGIN("fill-folding", .summary = "Computes on the one number of a tensor that is filled at run time",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .run_after = GRAFT_NAMES("constant-folding"),
                  .rules = GRAFT_RULES(GRAFT_RULE("ConstantOfShape(_) | Expand(_:const, _)", fold)))
