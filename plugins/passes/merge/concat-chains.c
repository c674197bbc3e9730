/* Concat(a, Concat(b, c), d) = Concat(a, b, c, d), on one axis and where nothing else reads the inner result.
 * A whole tree is flattened at once from its outermost node: one level at a time would take quadratic time. */
#include "pieces.h"

#include <glib.h>

static bool is_concat(const graft_node *node)
{
    return graft_node_is(node, "Concat") && graft_node_knows(node, "axis");
}

static bool dissolves(const graft_value *value)
{
    const graft_node *inner = graft_value_producer(value), *outer = kit_only_reader(value);
    return is_concat(inner) && is_concat(outer) && front_axis(inner) == front_axis(outer);
}

static void push_inputs(GPtrArray *stack, const graft_node *concat)
{
    for (int i = graft_node_input_count(concat) - 1; i >= 0; i--)
        g_ptr_array_add(stack, (void *)graft_node_input(concat, i));
}

static graft_outcome flatten(graft_match *match, graft_patch *patch)
{
    const graft_node *concat = graft_match_root(match);
    if (dissolves(graft_node_output(concat, 0)))
        return graft_decline(match, "the Concat that reads it takes it in");
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    bool is_nested = false;
    for (push_inputs(stack, concat); stack->len;) {
        const graft_value *part = g_ptr_array_steal_index_fast(stack, stack->len - 1);
        if (dissolves(part)) {
            push_inputs(stack, graft_value_producer(part));
            is_nested = true;
        } else {
            g_ptr_array_add(parts, (void *)part);
        }
    }
    if (!is_nested)
        return graft_decline(match, "no part is a Concat on the same axis with no other reader");
    return graft_patch_replace_root(patch, kit_concat(patch, graft_node_int(concat, "axis"),
                                                      (const graft_value *const *)parts->pdata, (int)parts->len));
}

GRAFT_PASS_PLUGIN("concat-chains", .summary = "Flattens nested Concats", .promise = GRAFT_PROMISE_EXACT,
                  .flags = GRAFT_PASS_HEEDS_TARGET, .rules = GRAFT_RULES(GRAFT_RULE("Concat(...)", flatten)))
