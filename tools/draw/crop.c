/* Hiding what is far from the part of a drawing that is asked for. */
#include "tools/draw/drawing.h"

/* A walk that could turn round would reach every reader of a mask or a shape in two steps. */
static void reveal(const GPtrArray *centres, int radius, enum direction direction)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    for (guint i = 0; i < centres->len; i++)
        if (g_hash_table_add(seen, centres->pdata[i]))
            g_ptr_array_add(queue, centres->pdata[i]);
    for (guint next = 0; next < queue->len; radius--) {
        for (guint end = queue->len; next < end; next++) {
            struct vertex *vertex = queue->pdata[next];
            vertex->is_hidden = false;
            for (guint i = 0; radius > 0 && i < vertex->edges[direction]->len; i++) {
                const struct edge *edge = vertex->edges[direction]->pdata[i];
                if (g_hash_table_add(seen, edge->ends[direction]))
                    g_ptr_array_add(queue, edge->ends[direction]);
            }
        }
    }
}

guint drawing_crop(struct drawing *drawing, const GPtrArray *centres, int radius)
{
    for (guint i = 0; i < drawing->vertices->len; i++)
        ((struct vertex *)drawing->vertices->pdata[i])->is_hidden = true;
    reveal(centres, radius, UP);
    reveal(centres, radius, DOWN);
    guint shown = 0;
    for (guint i = 0; i < drawing->vertices->len; i++)
        shown += !((struct vertex *)drawing->vertices->pdata[i])->is_hidden;
    return shown;
}
