#include "region.h"

enum { MOST_MEMBERS = 1 << 16 };
/* The values in `tried`. No region grows into one that was cut short, or each that starts beyond it would fill up with
 * the same nodes again. */
enum { IN_A_REGION = 1, IN_A_FULL_REGION };

static bool is_mapped(const graft_axis_map *map, const struct port *port)
{
    return port->produces ? port->now.rank > 0 : kit_maps_input(map->inputs, port->index);
}

/* Sets, for each axis of the op, the axis of the operand or UNIT. An input may lack the first, and a result those that
 * are dropped. */
static void align(const graft_axis_map *map, bool is_result, int rank, int *own)
{
    for (int axis = 0, next = 0; axis < map->rank; axis++) {
        bool has = is_result ? !(map->dropped >> axis & 1) : axis >= map->rank - rank;
        own[axis] = has ? next++ : UNIT;
    }
}

/* An input gets no more axes than it needs: runtimes know a bias by its single one. */
static layout moved_layout(const struct member *member, bool is_result, const layout *now)
{
    int own[GRAFT_MAX_RANK];
    align(&member->map, is_result, now->rank, own);
    layout then = {0};
    for (int axis = 0; axis < member->map.rank; axis++) {
        int old = own[member->order.from[axis]];
        int8_t from = (int8_t)(old == UNIT ? UNIT : now->from[old]);
        bool is_spare = from == UNIT && !then.rank && member->map.rank - axis > now->rank;
        if (is_result ? old != UNIT : !is_spare)
            then.from[then.rank++] = from;
    }
    return then;
}

/* The order of the op's axes that gives the operand the layout `goal`, or at least its order of elements. */
static kit_permutation order_for(const graft_axis_map *map, const struct port *port, const layout *goal)
{
    int own[GRAFT_MAX_RANK], place[GRAFT_MAX_RANK], by_source[GRAFT_MAX_RANK], units[GRAFT_MAX_RANK], unit_count = 0;
    align(map, port->produces, port->now.rank, own);
    kit_permutation order = {.rank = map->rank};
    for (int axis = 0; axis < map->rank; axis++) {
        order.from[axis] = axis;
        if (own[axis] == UNIT)
            continue;
        place[own[axis]] = axis;
        if (port->now.from[own[axis]] == UNIT)
            units[unit_count++] = axis;
        else
            by_source[port->now.from[own[axis]]] = axis;
    }
    layout sequence = without_units(goal);
    const layout *pattern = goal->rank == port->now.rank ? goal : &port->now;
    for (int axis = 0, next = 0, next_unit = 0; axis < pattern->rank; axis++)
        order.from[place[axis]] = pattern->from[axis] == UNIT ? units[next_unit++] : by_source[sequence.from[next++]];
    return order;
}

bool swaps_operands(const graft_axis_map *map, const kit_permutation *order)
{
    int last = map->rank - 1;
    return (map->flags & GRAFT_AXES_SWAP_OPERANDS) && order->from[last] == last - 1 && order->from[last - 1] == last;
}

static bool allows(const graft_axis_map *map, const kit_permutation *order)
{
    int mixed = __builtin_popcount(map->mixed);
    for (int axis = 0; axis < map->rank - (swaps_operands(map, order) ? 2 : 0); axis++) {
        if ((map->fixed >> axis & 1) && order->from[axis] != axis)
            return false;
        if ((map->flags & GRAFT_AXES_MIXED_GO_LAST) && axis < map->rank - mixed &&
            (map->mixed >> order->from[axis] & 1))
            return false;
    }
    return true;
}

static bool can_move_inputs(const struct member *member)
{
    for (int i = 0; i < graft_node_input_count(member->node); i++) {
        const graft_value *input = graft_node_input(member->node, i);
        layout now;
        if (!input || !kit_maps_input(member->map.inputs, i))
            continue;
        if (!source_of(graft_node_graph(member->node), input, &now))
            return false;
        layout then = moved_layout(member, false, &now);
        /* It would be stored twice. */
        if (graft_tensor_bytes(graft_value_constant(input)) > KIT_MOST_COPIED_BYTES &&
            graft_value_use_count(input) > 1 && !layouts_equal(&now, &then))
            return false;
    }
    return true;
}

layout moved_input(const struct member *member, const layout *now)
{
    return moved_layout(member, false, now);
}

static void free_source(void *data)
{
    struct source *source = data;
    g_ptr_array_unref(source->ports);
    g_array_unref(source->views);
    g_free(source);
}

static void add_port(struct source *source, struct port port)
{
    port.source = source;
    g_ptr_array_add(source->ports, g_memdup2(&port, sizeof port));
}

static struct source *source_new(const graft_graph *graph, const graft_value *value)
{
    struct source *source = g_new(struct source, 1);
    *source =
        (struct source){value, g_ptr_array_new_with_free_func(g_free), g_array_new(false, false, sizeof(struct view))};
    struct view own = {value, layout_of_source(value), false};
    g_array_append_val(source->views, own);
    add_port(source, (struct port){.value = value,
                                   .node = graft_value_producer(value),
                                   .index = graft_value_index(value),
                                   .produces = true,
                                   .now = own.layout});
    for (guint i = 0; i < source->views->len; i++) {
        struct view view = g_array_index(source->views, struct view, i);
        for (const graft_use *use = graft_value_first_use(view.value); use; use = graft_use_next(use)) {
            const graft_node *node = graft_use_node(use);
            struct view next = {graft_node_output(node, 0), view.layout, false};
            if (node && graft_node_graph(node) == graph && graft_use_index(use) == 0 && follow_view(node, &next.layout))
                g_array_append_val(source->views, next);
            else
                add_port(source,
                         (struct port){
                             .value = view.value, .node = node, .index = graft_use_index(use), .now = view.layout});
        }
    }
    return source;
}

GArray *layouts_around(const graft_graph *graph, const graft_value *value)
{
    struct source *source = source_new(graph, value);
    GArray *layouts = g_array_new(false, false, sizeof(layout));
    for (guint i = 0; i < source->ports->len && layouts->len < MOST_LAYOUTS; i++) {
        const layout *now = &((struct port *)source->ports->pdata[i])->now;
        guint k = 0;
        while (k < layouts->len && !layouts_equal(&g_array_index(layouts, layout, k), now))
            k++;
        if (k == layouts->len)
            g_array_append_vals(layouts, now, 1);
    }
    free_source(source);
    return layouts;
}

/* Two that collide only spare a region its turn. */
static void *key_of(const struct member *member)
{
    size_t key = (size_t)graft_node_id(member->node);
    for (int axis = 0; axis < member->order.rank; axis++)
        key = key * 37 + (size_t)member->order.from[axis];
    return GSIZE_TO_POINTER(key);
}

static bool are_neighbours(uint32_t axes)
{
    uint32_t shifted = axes ? axes >> __builtin_ctz(axes) : 0;
    return (shifted & (shifted + 1)) == 0;
}

/* Runtimes work on the last two axes at a time. A dynamic batch is mostly 1, and among those would leave them short. */
static bool buries_batch(const struct member *member)
{
    const graft_graph *graph = graft_model_graph(graft_graph_model(graft_node_graph(member->node)));
    graft_dim batch = graft_value_dim(graft_graph_input(graph, 0), 0);
    const graft_value *result = graft_node_output(member->node, 0);
    return member->order.from[0] != 0 && !graft_dim_is_static(batch) && graft_value_rank(result) == member->map.rank &&
           member->map.rank > 2 && graft_dim_equal(graft_value_dim(result, 0), batch);
}

/* An op that computes along axes is fastest if they are neighbours, and the last. */
static bool slows_down(const struct member *member)
{
    const graft_axis_map *map = &member->map;
    uint32_t mixed = 0, last = 1U << (map->rank - 1);
    for (int axis = 0; axis < map->rank; axis++)
        mixed |= (map->mixed >> member->order.from[axis] & 1) << axis;
    bool is_worse = ((map->mixed & last) && !(mixed & last)) || (are_neighbours(map->mixed) && !are_neighbours(mixed));
    bool computes = !graft_node_has_trait(member->node, GRAFT_OP_MOVES_DATA) && !graft_node_is(member->node, "Pad");
    return computes && (is_worse || buries_batch(member));
}

/* With them in another layout a runtime may take a kernel that rounds more, so weights-for-kernel is to choose it. */
static bool dequantizes_weights(const graft_node *node)
{
    return graft_node_is(node, "DequantizeLinear") && graft_value_constant(graft_node_input(node, 0)) &&
           graft_value_rank(graft_node_input(node, 0)) == 2;
}

/* A runtime knows a kept spelling, such as a normalization, by its axes too. */
static void offer(struct region *region, const struct port *port, const layout *goal, bool is_first)
{
    struct member member = {.node = port->node, .map.size = sizeof(graft_axis_map)};
    if (!port->node || layouts_equal(&port->now, goal) || region->members->len == MOST_MEMBERS ||
        graft_node_graph(port->node) != graft_match_graph(region->match) ||
        g_hash_table_contains(region->by_node, port->node) || !graft_node_map_axes(port->node, &member.map) ||
        !is_mapped(&member.map, port))
        return;
    member.order = order_for(&member.map, port, goal);
    if (kit_is_identity(&member.order) || !(allows(&member.map, &member.order) || becomes_convolution(&member)))
        return;
    int earlier = GPOINTER_TO_INT(g_hash_table_lookup(region->tried, key_of(&member)));
    if (earlier == IN_A_FULL_REGION || (earlier && is_first))
        return;
    g_hash_table_insert(region->tried, key_of(&member), GINT_TO_POINTER(IN_A_REGION));
    member.slows_down = !becomes_convolution(&member) && slows_down(&member);
    if (!can_move_inputs(&member) || dequantizes_weights(port->node) ||
        (member.slows_down && member.map.mixed && graft_match_target_keeps(region->match, port->node)))
        return;
    member.ports = g_ptr_array_new();
    g_ptr_array_add(region->members, g_memdup2(&member, sizeof member));
    g_hash_table_insert(region->by_node, (void *)port->node, region->members->pdata[region->members->len - 1]);
}

/* The first layout that reaches a source is the one that its neighbours are offered. */
static void visit(struct region *region, const graft_value *value, const layout *goal)
{
    if (g_hash_table_contains(region->by_value, value))
        return;
    struct source *source = source_new(graft_match_graph(region->match), value);
    g_hash_table_add(region->by_value, (void *)value);
    g_ptr_array_add(region->sources, source);
    region->work += source->ports->len;
    for (guint i = 0; goal && i < source->ports->len; i++)
        offer(region, source->ports->pdata[i], goal, region->sources->len == 1);
}

static void visit_operand(struct region *region, const struct member *member, const graft_value *value, bool is_result)
{
    layout now;
    const graft_value *source = is_result ? value : source_of(graft_node_graph(member->node), value, &now);
    if (is_result)
        now = layout_of_source(value);
    layout then = moved_layout(member, is_result, &now);
    visit(region, source, layouts_equal(&now, &then) ? NULL : &then);
}

static void visit_operands(struct region *region, const struct member *member)
{
    for (int i = 0; i < graft_node_input_count(member->node); i++) {
        const graft_value *input = graft_node_input(member->node, i);
        if (input && kit_maps_input(member->map.inputs, i) && has_ports(input))
            visit_operand(region, member, input, false);
    }
    for (int i = 0; i < graft_node_output_count(member->node); i++)
        if (graft_node_output(member->node, i))
            visit_operand(region, member, graft_node_output(member->node, i), true);
}

static void connect_ports(const struct region *region, const struct source *source)
{
    for (guint i = 0; i < source->ports->len; i++) {
        struct port *port = source->ports->pdata[i];
        struct member *member = g_hash_table_lookup(region->by_node, port->node);
        if (!member)
            continue;
        port->member = member;
        port->then = is_mapped(&member->map, port) ? moved_layout(member, port->produces, &port->now) : port->now;
        g_ptr_array_add(member->ports, port);
    }
}

static void free_member(void *member)
{
    g_ptr_array_unref(((struct member *)member)->ports);
    g_free(member);
}

struct region *region_grow(graft_match *match, const graft_value *source, const layout *goal, GHashTable *tried)
{
    struct region *region = g_new(struct region, 1);
    *region = (struct region){
        .match = match,
        .members = g_ptr_array_new_with_free_func(free_member),
        .sources = g_ptr_array_new_with_free_func(free_source),
        .by_node = g_hash_table_new(NULL, NULL),
        .by_value = g_hash_table_new(NULL, NULL),
        .tried = tried,
    };
    visit(region, source, goal);
    for (guint i = 0; i < region->members->len; i++)
        visit_operands(region, region->members->pdata[i]);
    for (guint i = 0; i < region->sources->len; i++)
        connect_ports(region, region->sources->pdata[i]);
    for (guint i = 0; region->members->len == MOST_MEMBERS && i < MOST_MEMBERS; i++)
        g_hash_table_insert(tried, key_of(region->members->pdata[i]), GINT_TO_POINTER(IN_A_FULL_REGION));
    return region;
}

void region_free(struct region *region)
{
    g_hash_table_unref(region->by_value);
    g_hash_table_unref(region->by_node);
    g_ptr_array_unref(region->sources);
    g_ptr_array_unref(region->members);
    g_free(region);
}
