/* Graphviz puts vertices in rows, and gives an edge a hidden vertex in each row that it crosses. A mask that every
 * layer of a transformer reads thus costs more than all of the vertices. */
#include "tools/draw/drawing.h"

#include <stdlib.h>

enum { MOST_CROSSINGS = 3000 }; /* of a row by an edge, in the whole drawing */

static bool is_shown(const struct edge *edge)
{
    return !edge->ends[UP]->is_hidden && !edge->ends[DOWN]->is_hidden;
}

static guint count_shown(const GPtrArray *edges)
{
    guint count = 0;
    for (guint i = 0; i < edges->len; i++)
        count += is_shown(edges->pdata[i]);
    return count;
}

/* Puts each vertex below those that it reads, and lists them in that order. Two models together may have a cycle; what
 * lies on or below it is not listed, and its row says little. */
static void place_high(const struct drawing *drawing, int *rows, GPtrArray *order)
{
    g_autofree guint *waiting = g_new(guint, drawing->vertices->len);
    for (guint i = 0; i < drawing->vertices->len; i++) {
        struct vertex *vertex = drawing->vertices->pdata[i];
        waiting[i] = count_shown(vertex->edges[UP]);
        if (!waiting[i])
            g_ptr_array_add(order, vertex);
    }
    for (guint next = 0; next < order->len; next++) {
        const struct vertex *vertex = order->pdata[next];
        for (guint i = 0; i < vertex->edges[DOWN]->len; i++) {
            const struct edge *edge = vertex->edges[DOWN]->pdata[i];
            guint reader = edge->ends[DOWN]->id;
            if (!is_shown(edge))
                continue;
            rows[reader] = MAX(rows[reader], rows[vertex->id] + 1);
            if (--waiting[reader] == 0)
                g_ptr_array_add(order, edge->ends[DOWN]);
        }
    }
}

/* Moves a vertex down to its first reader, unless that makes its edges longer in all. */
static void sink(const struct vertex *vertex, int *rows)
{
    guint readers = count_shown(vertex->edges[DOWN]);
    if (!readers || readers < count_shown(vertex->edges[UP]))
        return;
    rows[vertex->id] = G_MAXINT;
    for (guint i = 0; i < vertex->edges[DOWN]->len; i++) {
        const struct edge *edge = vertex->edges[DOWN]->pdata[i];
        if (is_shown(edge))
            rows[vertex->id] = MIN(rows[vertex->id], rows[edge->ends[DOWN]->id] - 1);
    }
}

static int crossings(const struct edge *edge, const int *rows)
{
    return MAX(abs(rows[edge->ends[DOWN]->id] - rows[edge->ends[UP]->id]) - 1, 0);
}

static int shortest_first(const void *first, const void *second, void *rows)
{
    return crossings(*(struct edge *const *)first, rows) - crossings(*(struct edge *const *)second, rows);
}

guint drawing_cut_long_edges(struct drawing *drawing)
{
    g_autofree int *rows = g_new0(int, drawing->vertices->len + 1);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    place_high(drawing, rows, order);
    for (guint i = order->len; i-- > 0;)
        sink(order->pdata[i], rows);

    g_autoptr(GPtrArray) edges = g_ptr_array_new();
    for (guint i = 0; i < drawing->vertices->len; i++) {
        const GPtrArray *own = ((struct vertex *)drawing->vertices->pdata[i])->edges[DOWN];
        for (guint k = 0; k < own->len; k++)
            if (is_shown(own->pdata[k]))
                g_ptr_array_add(edges, own->pdata[k]);
    }
    g_ptr_array_sort_with_data(edges, shortest_first, rows);
    int64_t total = 0;
    guint kept = 0;
    for (guint i = 0; i < edges->len; i++) {
        struct edge *edge = edges->pdata[i];
        total += crossings(edge, rows);
        edge->is_cut = total > MOST_CROSSINGS;
        kept += !edge->is_cut;
    }
    return kept;
}
