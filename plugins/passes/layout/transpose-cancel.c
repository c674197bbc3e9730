/* Chooses the order of axes for whole regions of the graph, so that Transposes copy the fewest bytes:
 *
 *   f(T(a), T(b), c) = T(f'(a, b, T'(c)))
 *
 * T is a Transpose and T' its inverse. f is any op with a map of axes, and f' the same with its axes and attributes
 * permuted. c is a constant. A MatMul of channels-last images with weights may also become a 1x1 Conv. A Transpose
 * of which only the shape is read goes.
 *
 * Each Transpose offers its neighbours the layout on its other side, and those offer the same to theirs (region.c). A
 * minimum cut decides which of them take it (cost.c). A change copies fewer bytes or as many, leaves fewer nodes or as
 * many, and always lowers the cost, so the pass ends. */
#include "region.h"

/* A sweep gives up once it has looked at this many ports for each node, which keeps it linear. */
enum { WORK_PER_NODE = 64, SPARE_WORK = 4096, MOST_SWEEPS = 4 };

struct sweep {
    graft_match *match;
    graft_patch *patch;
    GHashTable *tried, *seen;
    int64_t work_left;
};

/* Where the fewest bytes take more nodes, fewer nodes may still take no more bytes. */
static bool improve(struct sweep *sweep, struct region *region, const graft_node *transpose)
{
    kit_refusal reason = region->members->len ? "no bytes would be saved" : "its neighbours cannot take another layout";
    for (enum objective objective = FEWEST_BYTES; region->members->len && objective <= FEWEST_NODES; objective++) {
        if (!region_decide(region, objective))
            break;
        reason = region_rebuild(region, sweep->patch);
        if (!reason)
            return graft_patch_commit(sweep->patch);
        graft_decline(sweep->match, "%s: %s", graft_node_label(transpose), reason);
        reason = NULL;
    }
    if (reason)
        graft_decline(sweep->match, "%s: %s", graft_node_label(transpose), reason);
    return false;
}

static bool improve_around(struct sweep *sweep, const graft_node *transpose)
{
    const graft_value *result = graft_node_output(transpose, 0);
    const graft_graph *graph = graft_node_graph(transpose);
    layout own;
    const graft_value *source = graft_value_rank(result) < 0 ? NULL : source_of(graph, result, &own);
    if (!source || source == result || !has_ports(source) || !g_hash_table_add(sweep->seen, (void *)source))
        return false;
    g_autoptr(GArray) goals = layouts_around(graph, source);
    for (guint i = 0; i < goals->len && sweep->work_left > 0; i++) {
        g_autoptr(region_t) region = region_grow(sweep->match, source, &g_array_index(goals, layout, i), sweep->tried);
        sweep->work_left -= region->work;
        if (improve(sweep, region, transpose))
            return true;
    }
    return false;
}

static bool is_only_measured(const graft_value *value)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        if (!graft_node_is(reader, "Shape|Size") || graft_node_graph(reader) != graft_value_graph(value))
            return false;
        if (graft_node_is(reader, "Shape") && !graft_dim_is_static(graft_value_count(graft_node_output(reader, 0))))
            return false;
    }
    return graft_value_use_count(value) > 0;
}

/* Shape(T(x)) = Gather(Shape(x), perm), and Size(T(x)) = Size(x). One Shape of x takes the place of the Transpose. */
static bool measure_input(graft_patch *patch, const graft_node *transpose)
{
    const graft_value *x = graft_node_input(transpose, 0), *result = graft_node_output(transpose, 0), *shape = NULL;
    kit_permutation order;
    if (!is_only_measured(result) || !kit_read_permutation(transpose, &order))
        return false;
    for (const graft_use *use = graft_value_first_use(result); use; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        const graft_value *old = graft_node_output(reader, 0);
        if (graft_node_is(reader, "Size")) {
            graft_patch_replace(patch, old, graft_patch_unary(patch, "Size", x));
            continue;
        }
        int64_t start = graft_node_int(reader, "start");
        start = CLAMP(start < 0 ? start + order.rank : start, 0, order.rank);
        const graft_value *axes =
            graft_patch_ints(patch, (graft_ints){order.from + start, graft_value_count(old).size});
        shape = shape ? shape : graft_patch_unary(patch, "Shape", x);
        graft_patch_replace(patch, old, graft_patch_binary(patch, "Gather", shape, axes));
    }
    return graft_patch_commit(patch);
}

/* Returns whether it changed the graph. */
static bool sweep_graph(graft_match *match, graft_patch *patch)
{
    g_autoptr(GPtrArray) transposes = g_ptr_array_new();
    int64_t work = SPARE_WORK;
    for (const graft_node *node = graft_graph_first_node(graft_match_graph(match)); node;
         node = graft_node_next(node)) {
        work += WORK_PER_NODE;
        if (g_str_equal(graft_node_op(node), "Transpose"))
            g_ptr_array_add(transposes, (void *)node);
    }
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct sweep sweep = {match, patch, tried, seen, work};
    bool has_changed = false;
    for (guint i = 0; i < transposes->len; i++)
        if (!graft_node_is_removed(transposes->pdata[i]))
            has_changed |= measure_input(patch, transposes->pdata[i]) || improve_around(&sweep, transposes->pdata[i]);
    return has_changed;
}

/* One region's change may free another, and a stage does not repeat a pass for its own changes. */
static graft_outcome choose_layouts(graft_match *match, graft_patch *patch)
{
    int sweeps = 0;
    while (sweeps < MOST_SWEEPS && sweep_graph(match, patch))
        sweeps++;
    return sweeps ? GRAFT_REWRITTEN : GRAFT_DECLINED;
}

GRAFT_PASS_PLUGIN("transpose-cancel",
                  .summary = "Chooses layouts for whole regions, so that Transposes cancel or copy less",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET | GRAFT_PASS_WEIGHS_COSTS,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, choose_layouts)), .run_after = GRAFT_NAMES("transpose-chains"))
