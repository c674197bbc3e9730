#include "min-cut.h"

enum { NONE = -1 };

/* Edge i and edge i ^ 1 are each other's reverse. */
struct edge {
    int to, next;
    int64_t room;
};

struct vertex {
    int first, current; /* edges */
    int level;          /* its distance from the source over edges with room, or NONE */
};

struct network {
    GArray *vertices, *edges;
};

#define VERTEX(net, index) (&g_array_index((net)->vertices, struct vertex, index))
#define EDGE(net, index) (&g_array_index((net)->edges, struct edge, index))

network *network_new(void)
{
    network *net = g_new(network, 1);
    *net = (network){g_array_new(false, false, sizeof(struct vertex)), g_array_new(false, false, sizeof(struct edge))};
    network_add_vertex(net);
    network_add_vertex(net);
    return net;
}

void network_free(network *net)
{
    g_array_unref(net->vertices);
    g_array_unref(net->edges);
    g_free(net);
}

int network_add_vertex(network *net)
{
    g_array_append_vals(net->vertices, &(struct vertex){NONE, NONE, NONE}, 1);
    return (int)net->vertices->len - 1;
}

static void add_half(network *net, int from, int to, int64_t room)
{
    g_array_append_vals(net->edges, &(struct edge){to, VERTEX(net, from)->first, room}, 1);
    VERTEX(net, from)->first = (int)net->edges->len - 1;
}

void network_add_edge(network *net, int from, int to, int64_t capacity)
{
    add_half(net, from, to, capacity);
    add_half(net, to, from, 0);
}

/* Returns whether the sink can still be reached. */
static bool set_levels(network *net, int *queue)
{
    for (guint i = 0; i < net->vertices->len; i++)
        *VERTEX(net, i) = (struct vertex){VERTEX(net, i)->first, VERTEX(net, i)->first, NONE};
    VERTEX(net, NETWORK_SOURCE)->level = 0;
    queue[0] = NETWORK_SOURCE;
    for (int next = 0, end = 1; next < end; next++) {
        const struct vertex *vertex = VERTEX(net, queue[next]);
        for (int i = vertex->first; i != NONE; i = EDGE(net, i)->next)
            if (EDGE(net, i)->room && VERTEX(net, EDGE(net, i)->to)->level == NONE) {
                VERTEX(net, EDGE(net, i)->to)->level = vertex->level + 1;
                queue[end++] = EDGE(net, i)->to;
            }
    }
    return VERTEX(net, NETWORK_SINK)->level != NONE;
}

/* Fills one shortest path, whose edges go into `path`. Returns its flow, or 0 if none is left. */
static int64_t fill_path(network *net, int *path)
{
    int length = 0;
    for (int at = NETWORK_SOURCE; at != NETWORK_SINK; at = length ? EDGE(net, path[length - 1])->to : NETWORK_SOURCE) {
        struct vertex *vertex = VERTEX(net, at);
        while (vertex->current != NONE && (!EDGE(net, vertex->current)->room ||
                                           VERTEX(net, EDGE(net, vertex->current)->to)->level != vertex->level + 1))
            vertex->current = EDGE(net, vertex->current)->next;
        if (vertex->current != NONE) {
            path[length++] = vertex->current;
            continue;
        }
        if (!length--)
            return 0;
        vertex->level = NONE; /* a dead end */
    }
    int64_t flow = INT64_MAX;
    for (int i = 0; i < length; i++)
        flow = MIN(flow, EDGE(net, path[i])->room);
    for (int i = 0; i < length; i++) {
        EDGE(net, path[i])->room -= flow;
        EDGE(net, path[i] ^ 1)->room += flow;
    }
    return flow;
}

int64_t network_cut(network *net)
{
    g_autofree int *list = g_new(int, net->vertices->len);
    int64_t total = 0;
    while (set_levels(net, list))
        for (int64_t flow = fill_path(net, list); flow; flow = fill_path(net, list))
            total += flow;
    return total;
}

bool network_is_with_source(const network *net, int vertex)
{
    return VERTEX(net, vertex)->level != NONE;
}
