/* Of two nodes that do the same to the same inputs, the later goes. They must be pure. Quantization nodes stay, since
 * backends want a pair of their own around each op. */
#include <graft/kit/pass.h>

#include <glib.h>

static bool may_swap(const graft_node *node)
{
    return graft_node_input_count(node) == 2 && graft_node_has_trait(node, GRAFT_OP_COMMUTATIVE);
}

static int given_inputs(const graft_node *node)
{
    int count = graft_node_input_count(node);
    while (count && !graft_node_input(node, count - 1))
        count--;
    return count;
}

static guint hash_node(const void *node)
{
    uint64_t hash = graft_node_hash(node);
    for (int i = 0; i < given_inputs(node); i++) {
        uint64_t id = (uint64_t)graft_value_id(graft_node_input(node, i)) * UINT64_C(0x9E3779B97F4A7C15);
        hash = (may_swap(node) ? hash : hash * 31) + (id ^ id >> 31);
    }
    return (guint)(hash ^ hash >> 32);
}

static gboolean computes_the_same(const void *a, const void *b)
{
    bool same = given_inputs(a) == given_inputs(b);
    for (int i = 0; same && i < given_inputs(a); i++)
        same = graft_node_input(a, i) == graft_node_input(b, i);
    same |= may_swap(a) && may_swap(b) && graft_node_input(a, 0) == graft_node_input(b, 1) &&
            graft_node_input(a, 1) == graft_node_input(b, 0);
    return same && !graft_node_is_removed(a) && !graft_node_is_removed(b) && graft_node_alike(a, b);
}

static void merge(graft_match *match, graft_patch *patch, const graft_node *first, const graft_node *node)
{
    if (!graft_node_is_pure(node) || graft_node_is_kept(first)) {
        graft_decline(match, "%s is random or kept, or graft does not know what it does", graft_node_label(first));
        return;
    }
    if (graft_node_has_trait(node, GRAFT_OP_QUANTIZATION)) {
        graft_decline(match, "%s is part of a quantization scheme", graft_node_label(node));
        return;
    }
    for (int i = 0; i < graft_node_output_count(node); i++) {
        if (!graft_node_output(node, i))
            continue;
        if (!graft_node_output(first, i)) {
            graft_decline(match, "%s omits output %d", graft_node_label(first), i);
            return;
        }
        graft_patch_replace(patch, graft_node_output(node, i), graft_node_output(first, i));
    }
    graft_patch_commit(patch);
}

static graft_outcome merge_duplicates(graft_match *match, graft_patch *patch)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_node, computes_the_same);
    for (const graft_node *node = graft_graph_first_node(graft_match_graph(match)); node;
         node = graft_node_next(node)) {
        /* Constants are for duplicate-weights, and a value is forwarded for the sake of its second name. */
        if (graft_node_has_trait(node, GRAFT_OP_CONSTANT) || graft_node_has_trait(node, GRAFT_OP_FORWARDS))
            continue;
        const graft_node *first = g_hash_table_lookup(seen, node);
        if (first)
            merge(match, patch, first, node);
        else
            g_hash_table_add(seen, (void *)node);
    }
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("common-subexpressions", .summary = "Merges nodes that compute the same",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE(NULL, merge_duplicates)),
                  .run_after = GRAFT_NAMES("duplicate-weights"))
