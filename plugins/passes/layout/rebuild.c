/* Staging what was decided for a region. */
#include "region.h"

struct builder {
    graft_patch *patch;
    GHashTable *staged; /* by source that is produced anew: its new struct views, from itself on */
    int added;          /* nodes: views, and the Gathers of computed lists */
    bool has_failed;
};

static bool moves(const struct port *port)
{
    return port->member && port->member->moves;
}

static struct port *producer_of(const struct source *source)
{
    return source->ports->pdata[0];
}

/* Keeps an old view, and those that it is made from. */
static void keep_view(const struct source *source, const graft_value *value)
{
    for (guint i = source->views->len; i-- > 0;) {
        struct view *view = &g_array_index(source->views, struct view, i);
        if (view->value != value)
            continue;
        if (view->is_needed)
            return;
        view->is_needed = true;
        value = graft_node_input(graft_value_producer(value), 0);
    }
}

/* The source in this layout: a view that is there already, or a new one. */
static const graft_value *view_of(struct builder *builder, const struct source *source, const layout *wanted)
{
    for (guint i = 0; !moves(producer_of(source)) && i < source->views->len; i++) {
        const struct view *view = &g_array_index(source->views, struct view, i);
        if (layouts_equal(&view->layout, wanted)) {
            keep_view(source, view->value);
            return view->value;
        }
    }
    GArray *staged = g_hash_table_lookup(builder->staged, source);
    if (!staged) {
        const struct port *producer = producer_of(source);
        struct view own = {moves(producer) ? graft_draft_output(producer->member->draft, producer->index)
                                           : source->value,
                           *decided_layout(producer), true};
        staged = g_array_new(false, false, sizeof own);
        g_array_append_val(staged, own);
        g_hash_table_insert(builder->staged, (void *)source, staged);
    }
    /* One that has the elements in order spares a copy. */
    struct view base = g_array_index(staged, struct view, 0);
    layout order = without_units(wanted);
    for (guint i = staged->len; i-- > 0;) {
        const struct view *view = &g_array_index(staged, struct view, i);
        layout own_order = without_units(&view->layout);
        if (layouts_equal(&view->layout, wanted))
            return view->value;
        base = layouts_equal(&own_order, &order) ? *view : base;
    }
    struct view made = {base.value ? stage_view(builder->patch, base.value, &base.layout, wanted, &builder->added)
                                   : NULL,
                        *wanted, true};
    builder->has_failed |= !made.value;
    g_array_append_val(staged, made);
    return made.value;
}

/* Where item `i` of a list with items for each axis stood before. */
static int64_t old_place(const struct member *member, int64_t i)
{
    return i - i % member->map.rank + member->order.from[i % member->map.rank];
}

static void move_known_list(const struct member *member, graft_draft *draft, const char *name)
{
    const graft_attr *list = graft_node_attr(member->node, name);
    graft_ints ints = graft_attr_ints(list);
    graft_floats floats = graft_attr_floats(list);
    int64_t count = MAX(ints.count, floats.count);
    g_autofree int64_t *moved_ints = g_new(int64_t, count + 1);
    g_autofree double *moved_floats = g_new(double, count + 1);
    for (int64_t i = 0; i < count; i++)
        if (ints.count)
            moved_ints[i] = ints.items[old_place(member, i)];
        else
            moved_floats[i] = floats.items[old_place(member, i)];
    if (ints.count)
        graft_draft_set_ints(draft, name, (graft_ints){moved_ints, count});
    else if (floats.count)
        graft_draft_set_floats(draft, name, (graft_floats){moved_floats, count});
}

static void move_computed_list(struct builder *builder, const struct member *member, graft_draft *draft,
                               const char *name)
{
    const graft_value *list = graft_node_operand(member->node, name);
    int64_t count = graft_value_dim(list, 0).size;
    g_autofree int64_t *places = g_new(int64_t, count + 1);
    for (int64_t i = 0; i < count; i++)
        places[i] = old_place(member, i);
    const graft_value *indices = graft_patch_ints(builder->patch, (graft_ints){places, count});
    graft_draft_set_operand(draft, name, graft_patch_binary(builder->patch, "Gather", list, indices));
    builder->added++;
}

static void move_settings(struct builder *builder, const struct member *member, graft_draft *draft)
{
    const graft_axis_map *map = &member->map;
    int64_t place[GRAFT_MAX_RANK], axes[GRAFT_MAX_RANK];
    for (int axis = 0; axis < map->rank; axis++)
        place[member->order.from[axis]] = axis;
    bool changes = false; /* an axis that stays keeps its spelling: runtimes look for -1 */
    for (int i = 0; i < map->axis_count; i++) {
        axes[i] = place[map->axes[i]];
        changes |= axes[i] != map->axes[i];
    }
    if (changes && (map->flags & GRAFT_AXES_ONE_NUMBER))
        graft_draft_set_int(draft, map->axes_name, axes[0]);
    else if (changes)
        graft_draft_set_ints(draft, map->axes_name, (graft_ints){axes, map->axis_count});
    for (size_t k = 0; k < G_N_ELEMENTS(map->per_axis) && map->per_axis[k]; k++)
        if (graft_node_knows(member->node, map->per_axis[k]))
            move_known_list(member, draft, map->per_axis[k]);
        else
            move_computed_list(builder, member, draft, map->per_axis[k]);
}

/* The producers of its inputs have been staged. */
static void stage_member(struct builder *builder, struct member *member)
{
    const graft_node *node = member->node;
    int swaps = swaps_operands(&member->map, &member->order);
    graft_draft *draft =
        becomes_convolution(member) ? draft_convolution(builder->patch, node) : graft_patch_copy(builder->patch, node);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (!input || !kit_maps_input(member->map.inputs, i) || has_ports(input))
            continue;
        layout now = layout_of_source(input), then = moved_input(member, &now);
        const graft_value *moved = stage_view(builder->patch, input, &now, &then, &builder->added);
        builder->has_failed |= !moved;
        graft_draft_set_input(draft, i < 2 ? i ^ swaps : i, moved);
    }
    for (guint i = 0; i < member->ports->len; i++) {
        const struct port *port = member->ports->pdata[i];
        if (!port->produces)
            graft_draft_set_input(draft, port->index < 2 ? port->index ^ swaps : port->index,
                                  view_of(builder, port->source, &port->then));
    }
    move_settings(builder, member, draft);
    member->draft = draft;
}

/* Depth first, so that each comes after the members whose results it reads. Returns false if the patch is unsound. */
static bool stage_members(struct builder *builder, const struct region *region)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_copy(region->members, NULL, NULL);
    g_ptr_array_set_free_func(waiting, NULL);
    while (waiting->len) {
        guint count = waiting->len;
        struct member *member = waiting->pdata[count - 1];
        bool is_due = member->moves && !member->draft;
        for (guint i = 0; is_due && i < member->ports->len; i++) {
            const struct port *port = member->ports->pdata[i], *producer = producer_of(port->source);
            if (!port->produces && moves(producer) && !producer->member->draft)
                g_ptr_array_add(waiting, producer->member);
        }
        if (waiting->len > count)
            continue;
        g_ptr_array_set_size(waiting, (int)count - 1);
        if (is_due)
            stage_member(builder, member);
        if (builder->has_failed || (is_due && !member->draft))
            return false;
    }
    return true;
}

/* Gives the readers that stay the new source, or notes that they keep their views. Returns how many views then die. */
static int reconnect(struct builder *builder, const struct source *source)
{
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    for (guint i = 1; i < source->ports->len; i++) {
        const struct port *port = source->ports->pdata[i];
        if (moves(port) || !g_hash_table_add(replaced, (void *)port->value))
            continue;
        const graft_value *value = moves(producer_of(source)) ? view_of(builder, source, &port->now) : NULL;
        if (value)
            graft_patch_replace(builder->patch, port->value, value);
        else
            keep_view(source, port->value);
    }
    int dying = 0;
    for (guint i = 1; i < source->views->len; i++)
        dying += !g_array_index(source->views, struct view, i).is_needed;
    return dying;
}

kit_refusal region_rebuild(struct region *region, graft_patch *patch)
{
    g_autoptr(GHashTable) staged = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct builder builder = {.patch = patch, .staged = staged};
    for (guint i = 0; i < region->members->len; i++)
        ((struct member *)region->members->pdata[i])->draft = NULL;
    for (guint i = 0; i < region->sources->len; i++) {
        const GArray *views = ((struct source *)region->sources->pdata[i])->views;
        for (guint k = 0; k < views->len; k++)
            g_array_index(views, struct view, k).is_needed = false;
    }
    bool is_staged = stage_members(&builder, region);
    int dying = 0;
    for (guint i = 0; is_staged && i < region->sources->len; i++)
        dying += reconnect(&builder, region->sources->pdata[i]);
    if (!is_staged || builder.has_failed)
        return "no constant shape says the new layout of an operand";
    return builder.added > dying ? "it would take more nodes" : NULL;
}
