/* What a region's views cost, as a network whose cheapest cut says which members move: those on the source's side.
 *
 * A source costs its bytes for each order of elements in which it is produced or read, and a little for each layout.
 * An order is in use if a port has it whose member stays, or if one has it whose member moves. Each half is an edge
 * that a cut must pay once, however many ports there are. Where both halves apply the sum is too high, so a gain is
 * never overstated. */
#include "min-cut.h"
#include "region.h"

#include <math.h>

/* What a dynamic axis is taken to hold. */
enum { DYNAMIC_EXTENT = 32 };
/* The small costs, which only break ties. An elementwise op beside a convolution may then fuse into it. */
enum { BEFORE_CONVOLUTION = 1, AFTER_CONVOLUTION = 2, PER_VIEW = 4, PER_BYTE = 8 };
/* The sum of all costs must stay below UNCUTTABLE. */
#define MOST_BYTES 0x1p32
#define DECISIVE (INT64_C(1) << 38)

static int64_t cost_of_copying(const graft_value *value)
{
    double bytes = MAX(graft_dtype_bits(graft_value_dtype(value)), 8) / 8.0;
    for (int axis = 0; axis < graft_value_rank(value); axis++) {
        graft_dim extent = graft_value_dim(value, axis);
        bytes *= graft_dim_is_static(extent) ? (double)MAX(extent.size, 1) : DYNAMIC_EXTENT;
    }
    return PER_BYTE * (int64_t)fmin(bytes, MOST_BYTES);
}

/* The ports of one source that have one layout, or one order, now or after moving. */
struct group {
    layout layout;
    bool is_fixed; /* one of them has it in any case */
    guint staying, moving;
    int any_stays, any_moves; /* vertices, or 0 */
};

/* Gives the index of the group, which it adds if it must. */
static guint group_for(GArray *groups, const layout *whole, bool by_order)
{
    layout key = by_order ? without_units(whole) : *whole;
    guint index = 0;
    while (index < groups->len && !layouts_equal(&g_array_index(groups, struct group, index).layout, &key))
        index++;
    if (index == groups->len)
        g_array_append_vals(groups, &(struct group){.layout = key}, 1);
    return index;
}

#define GROUP(groups, index) (&g_array_index(groups, struct group, index))

static void group_ports(GArray *groups, const struct source *source, bool by_order)
{
    groups->len = 0;
    for (guint i = 0; i < source->ports->len; i++) {
        struct port *port = source->ports->pdata[i];
        port->group_now = group_for(groups, &port->now, by_order);
        port->group_then = port->member ? group_for(groups, &port->then, by_order) : port->group_now;
        GROUP(groups, port->group_now)->is_fixed |= port->group_now == port->group_then;
        GROUP(groups, port->group_now)->staying++;
        GROUP(groups, port->group_then)->moving++;
    }
}

/* Gives each group that may fall out of use a vertex that must lie on the sink's side if one of its members stays, and
 * one that must lie on the source's if one moves into it. */
static void add_vertices(network *net, GArray *groups, const struct source *source)
{
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = GROUP(groups, i);
        group->any_stays = !group->is_fixed && group->staying ? network_add_vertex(net) : 0;
        group->any_moves = !group->is_fixed && group->moving ? network_add_vertex(net) : 0;
    }
    for (guint i = 0; i < source->ports->len; i++) {
        const struct port *port = source->ports->pdata[i];
        if (GROUP(groups, port->group_now)->any_stays)
            network_add_edge(net, GROUP(groups, port->group_now)->any_stays, port->member->vertex, UNCUTTABLE);
        if (GROUP(groups, port->group_then)->any_moves)
            network_add_edge(net, port->member->vertex, GROUP(groups, port->group_then)->any_moves, UNCUTTABLE);
    }
}

/* Charges `price` for each group in use. Returns what that comes to if no member moves. */
static int64_t charge(network *net, GArray *groups, const struct source *source, int64_t price)
{
    add_vertices(net, groups, source);
    /* Within a region all ports change together, and one edge does for both groups. Paths then stay short. */
    if (groups->len == 2 && !GROUP(groups, 0)->moving && !GROUP(groups, 1)->staying) {
        network_add_edge(net, GROUP(groups, 1)->any_moves, GROUP(groups, 0)->any_stays, price);
        return 0;
    }
    int64_t present = 0;
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = GROUP(groups, i);
        if (group->any_stays)
            network_add_edge(net, NETWORK_SOURCE, group->any_stays, price);
        if (group->any_moves)
            network_add_edge(net, group->any_moves, NETWORK_SINK, price);
        present += group->any_stays ? price : 0;
    }
    return present;
}

static bool is_convolution(const struct port *port)
{
    return !port->member && graft_node_is(port->node, "Conv|ConvTranspose");
}

/* A runtime takes a node together with the quantization nodes around it, so no new view may come between them. */
static int64_t price_of_view(const struct source *source, enum objective objective)
{
    int64_t price = objective == FEWEST_NODES ? DECISIVE : PER_VIEW;
    bool is_quantized = false, feeds_convolution = false;
    for (guint i = 0; i < source->ports->len; i++) {
        const struct port *port = source->ports->pdata[i];
        is_quantized |= graft_node_has_trait(port->node, GRAFT_OP_QUANTIZATION);
        feeds_convolution |= !port->produces && is_convolution(port);
    }
    if (is_quantized && source->views->len == 1)
        return 16 * DECISIVE;
    bool follows_convolution = is_convolution(source->ports->pdata[0]);
    return price + follows_convolution * AFTER_CONVOLUTION + feeds_convolution * BEFORE_CONVOLUTION;
}

/* Mostly each order has one layout, and then one set of vertices does for both prices. */
static int64_t charge_source(network *net, GArray *groups, const struct source *source, enum objective objective)
{
    int64_t per_layout = price_of_view(source, objective), per_order = cost_of_copying(source->value);
    group_ports(groups, source, false);
    guint layouts = groups->len;
    group_ports(groups, source, true);
    if (groups->len == layouts)
        return charge(net, groups, source, per_order + per_layout);
    int64_t present = charge(net, groups, source, per_order);
    group_ports(groups, source, false);
    return present + charge(net, groups, source, per_layout);
}

/* A runtime may transpose the data for itself, and unless the op is a reduction, the result back. */
static int64_t penalty_for_moving(const struct member *member)
{
    if (!member->slows_down)
        return 0;
    const graft_value *result = graft_node_output(member->node, 0);
    bool reduces = member->map.dropped ||
                   (member->map.mixed && graft_dim_is(graft_value_dim(result, __builtin_ctz(member->map.mixed)), 1));
    return cost_of_copying(graft_node_input(member->node, 0)) + (reduces ? 0 : cost_of_copying(result));
}

static int64_t count_bytes(const struct region *region, GArray *groups, bool is_decided)
{
    int64_t total = 0;
    for (guint i = 0; i < region->sources->len; i++) {
        const struct source *source = region->sources->pdata[i];
        groups->len = 0;
        for (guint k = 0; k < source->ports->len; k++) {
            const struct port *port = source->ports->pdata[k];
            group_for(groups, is_decided ? decided_layout(port) : &port->now, true);
        }
        total += groups->len * cost_of_copying(source->value);
    }
    for (guint i = 0; is_decided && i < region->members->len; i++) {
        const struct member *member = region->members->pdata[i];
        total += member->moves ? penalty_for_moving(member) : 0;
    }
    return total;
}

bool region_decide(struct region *region, enum objective objective)
{
    g_autoptr(network) net = network_new();
    for (guint i = 0; i < region->members->len; i++) {
        struct member *member = region->members->pdata[i];
        member->vertex = network_add_vertex(net);
        network_add_edge(net, member->vertex, NETWORK_SINK, penalty_for_moving(member));
    }
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct group));
    int64_t present = 0;
    for (guint i = 0; i < region->sources->len; i++)
        present += charge_source(net, groups, region->sources->pdata[i], objective);
    bool gains = network_cut(net) < present;
    for (guint i = 0; i < region->members->len; i++) {
        struct member *member = region->members->pdata[i];
        member->moves = network_is_with_source(net, member->vertex);
    }
    return gains && count_bytes(region, groups, true) <= count_bytes(region, groups, false);
}
