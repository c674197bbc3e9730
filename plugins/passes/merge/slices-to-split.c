/* Slices and Gathers that between them take each element of an axis once become one Split. The extent must be a number.
 * A Gather by a scalar drops the axis, which Split keeps: it takes part only if a Reshape follows that can drop it. */
#include "pieces.h"
#include "rearrange.h"

#include <glib.h>

/* What one Slice or Gather takes of an axis. */
struct piece_read {
    int axis;
    int64_t start, end;
    const graft_value *result;
    bool is_reshaped;
};

static bool find_piece_read(const graft_node *node, struct piece_read *read)
{
    piece part;
    if (!read_piece(node, &part) || !graft_dim_is_static(graft_value_dim(part.whole, part.axis)))
        return false;
    *read = (struct piece_read){part.axis, part.start.size, part.end.size, graft_node_output(node, 0), part.drops_axis};
    if (part.drops_axis) {
        const graft_node *user = kit_only_reader(read->result);
        if (!graft_node_is(user, KIT_RESHAPE_OPS) || graft_node_input(user, 0) != read->result)
            return false;
        read->result = graft_node_output(user, 0);
    }
    return read->start < read->end && graft_value_use_count(read->result) > 0;
}

static int by_position(const void *left, const void *right)
{
    const struct piece_read *a = left, *b = right;
    if (a->axis != b->axis)
        return a->axis - b->axis;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return graft_value_id(a->result) < graft_value_id(b->result) ? -1 : 1;
}

static void split_axis(graft_match *match, graft_patch *patch, const graft_value *x, const GArray *reads, int axis)
{
    g_autofree const struct piece_read **chosen = g_new(const struct piece_read *, reads->len);
    g_autofree int64_t *sizes = g_new(int64_t, reads->len);
    int count = 0;
    int64_t covered = 0;
    for (guint i = 0; i < reads->len; i++) {
        const struct piece_read *read = &g_array_index(reads, struct piece_read, i);
        if (read->axis == axis && read->start == covered) {
            sizes[count] = read->end - read->start;
            chosen[count++] = read;
            covered = read->end;
        }
    }
    if (count < 2 || !graft_dim_is(graft_value_dim(x, axis), covered)) {
        graft_decline(match, "the pieces of '%s' do not add up to axis %d", graft_value_name(x), axis);
        return;
    }
    graft_draft *split = kit_split(patch, x, axis, sizes, count);
    for (int i = 0; i < count; i++) {
        const graft_value *part = graft_draft_output(split, i);
        part = chosen[i]->is_reshaped ? reshape_like(patch, part, chosen[i]->result) : part;
        if (!part) {
            graft_decline(match, "no constant shape gives '%s'", graft_value_name(chosen[i]->result));
            return;
        }
        graft_patch_replace(patch, chosen[i]->result, part);
    }
    graft_patch_commit(patch);
}

static void split_value(graft_match *match, graft_patch *patch, const graft_value *x)
{
    g_autoptr(GArray) reads = g_array_new(false, false, sizeof(struct piece_read));
    for (const graft_use *use = graft_value_first_use(x); use; use = graft_use_next(use)) {
        struct piece_read read;
        const graft_node *node = graft_use_node(use);
        if (graft_use_index(use) == 0 && graft_node_graph(node) == graft_match_graph(match) &&
            find_piece_read(node, &read))
            g_array_append_val(reads, read);
    }
    g_array_sort(reads, by_position);
    for (guint i = 0; i < reads->len; i++) {
        int axis = g_array_index(reads, struct piece_read, i).axis;
        if (i == 0 || axis != g_array_index(reads, struct piece_read, i - 1).axis)
            split_axis(match, patch, x, reads, axis);
    }
}

/* A whole-graph rule, so that the readers of a value are listed once and not once for each of them. */
static graft_outcome split_all(graft_match *match, graft_patch *patch)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const graft_node *node = graft_graph_first_node(graft_match_graph(match)); node;
         node = graft_node_next(node)) {
        const graft_value *x = graft_node_input(node, 0);
        /* Constants and shapes are better folded piece by piece. */
        if (graft_node_is(node, "Slice|Gather") && graft_value_use_count(x) > 1 && !graft_value_constant(x) &&
            graft_dim_is_unknown(graft_value_item(x, 0)) &&
            !graft_node_has_trait(graft_value_producer(x), GRAFT_OP_QUANTIZATION) && g_hash_table_add(seen, (void *)x))
            split_value(match, patch, x);
    }
    return GRAFT_DECLINED;
}

GRAFT_PASS_PLUGIN("slices-to-split", .summary = "Turns Slices and Gathers that share out an axis into one Split",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, split_all)),
                  .run_after = GRAFT_NAMES("slice-chains", "rejoin-parts", "pick-part"))
