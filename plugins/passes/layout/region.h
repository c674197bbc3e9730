/* A region: connected nodes that could each compute in one other order of axes, and the values around them. */
#ifndef PASSES_LAYOUT_REGION_H
#define PASSES_LAYOUT_REGION_H

#include "views.h"

#include <glib.h>

enum { MOST_LAYOUTS = 8 };

/* A node of the region. It either stays as it is, or moves to the new order. */
struct member {
    const graft_node *node;
    graft_axis_map map;
    kit_permutation order; /* its new axis i is its present axis from[i] */
    int vertex;            /* in the network that decides */
    bool slows_down;       /* in the new order */
    bool moves;
    GPtrArray *ports;
    graft_draft *draft;
};

/* A place where a source is produced, or is read through any views. */
struct port {
    struct source *source;
    const graft_value *value; /* the source, or a view of it */
    const graft_node *node;   /* NULL for an input or an output of the graph */
    int index;                /* among that node's inputs or outputs */
    bool produces;
    struct member *member;       /* NULL if the layout here cannot change */
    layout now, then;            /* as the member stays or moves */
    guint group_now, group_then; /* for cost.c */
};

struct view {
    const graft_value *value;
    layout layout;
    bool is_needed;
};

struct source {
    const graft_value *value;
    GPtrArray *ports; /* the producer's comes first */
    GArray *views;    /* the source itself, and then each view after its input */
};

struct region {
    graft_match *match;
    GPtrArray *members, *sources;
    GHashTable *by_node, *by_value;
    GHashTable *tried;
    int64_t work; /* the ports that were looked at */
};

/* region.c */

/* The layouts in which a source is produced and read, without repeats and at most MOST_LAYOUTS. The caller frees the
 * array. */
GArray *layouts_around(const graft_graph *graph, const graft_value *value);
/* Starts with the nodes around a source that could all have it in one layout, and takes in their neighbours for as long
 * as those can follow. `tried` has the nodes and orders of earlier regions: this adds to it, and starts from none. */
struct region *region_grow(graft_match *match, const graft_value *source, const layout *goal, GHashTable *tried);
void region_free(struct region *region);
typedef struct region region_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(region_t, region_free)

/* The layout that an input of the member needs once that has moved. */
layout moved_input(const struct member *member, const layout *now);
/* Whether the op follows this order by exchanging its first two inputs. */
bool swaps_operands(const graft_axis_map *map, const kit_permutation *order);

/* The layout at the port, as its member has been decided. */
static inline const layout *decided_layout(const struct port *port)
{
    return port->member && port->member->moves ? &port->then : &port->now;
}

/* pointwise.c */

/* Whether the member is a MatMul that can take its order as a Conv. */
bool becomes_convolution(const struct member *member);
/* Starts that Conv, without its first input. */
graft_draft *draft_convolution(graft_patch *patch, const graft_node *matmul);

/* cost.c */

enum objective { FEWEST_BYTES, FEWEST_NODES };

/* Decides which members move. Returns whether that is cheaper than leaving all, with no more bytes copied. */
bool region_decide(struct region *region, enum objective objective);

/* rebuild.c: stages the members that move and the views around them. Refuses if that adds to the nodes. */
kit_refusal region_rebuild(struct region *region, graft_patch *patch);

#endif
