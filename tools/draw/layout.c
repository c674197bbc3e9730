/* Graphviz puts boxes in rows, and gives an arrow a hidden node in each row that it crosses. A mask that every layer of
 * a transformer reads thus costs more than all of the boxes. */
#include "tools/draw/drawing.h"

#include <stdlib.h>

enum { MOST_CROSSINGS = 3000 }; /* of a row by an arrow, in the whole picture */

static bool is_shown(const struct arrow *arrow)
{
    return !arrow->ends[UP]->is_hidden && !arrow->ends[DOWN]->is_hidden;
}

static guint count_shown(const GPtrArray *arrows)
{
    guint count = 0;
    for (guint i = 0; i < arrows->len; i++)
        count += is_shown(arrows->pdata[i]);
    return count;
}

/* Puts each box below those that it reads, and lists them in that order. Two models together may have a cycle; what
 * lies on or below it is not listed, and its row says little. */
static void place_high(const struct picture *picture, int *rows, GPtrArray *order)
{
    g_autofree guint *waiting = g_new(guint, picture->boxes->len);
    for (guint i = 0; i < picture->boxes->len; i++) {
        struct box *box = picture->boxes->pdata[i];
        waiting[i] = count_shown(box->arrows[UP]);
        if (!waiting[i])
            g_ptr_array_add(order, box);
    }
    for (guint next = 0; next < order->len; next++) {
        const struct box *box = order->pdata[next];
        for (guint i = 0; i < box->arrows[DOWN]->len; i++) {
            const struct arrow *arrow = box->arrows[DOWN]->pdata[i];
            guint reader = arrow->ends[DOWN]->id;
            if (!is_shown(arrow))
                continue;
            rows[reader] = MAX(rows[reader], rows[box->id] + 1);
            if (--waiting[reader] == 0)
                g_ptr_array_add(order, arrow->ends[DOWN]);
        }
    }
}

/* Moves a box down to its first reader, unless that makes its arrows longer in all. */
static void sink(const struct box *box, int *rows)
{
    guint readers = count_shown(box->arrows[DOWN]);
    if (!readers || readers < count_shown(box->arrows[UP]))
        return;
    rows[box->id] = G_MAXINT;
    for (guint i = 0; i < box->arrows[DOWN]->len; i++) {
        const struct arrow *arrow = box->arrows[DOWN]->pdata[i];
        if (is_shown(arrow))
            rows[box->id] = MIN(rows[box->id], rows[arrow->ends[DOWN]->id] - 1);
    }
}

static int crossings(const struct arrow *arrow, const int *rows)
{
    return MAX(abs(rows[arrow->ends[DOWN]->id] - rows[arrow->ends[UP]->id]) - 1, 0);
}

static int shortest_first(const void *first, const void *second, void *rows)
{
    return crossings(*(struct arrow *const *)first, rows) - crossings(*(struct arrow *const *)second, rows);
}

guint picture_cut_long_arrows(struct picture *picture)
{
    g_autofree int *rows = g_new0(int, picture->boxes->len + 1);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    place_high(picture, rows, order);
    for (guint i = order->len; i-- > 0;)
        sink(order->pdata[i], rows);

    g_autoptr(GPtrArray) arrows = g_ptr_array_new();
    for (guint i = 0; i < picture->boxes->len; i++) {
        const GPtrArray *own = ((struct box *)picture->boxes->pdata[i])->arrows[DOWN];
        for (guint k = 0; k < own->len; k++)
            if (is_shown(own->pdata[k]))
                g_ptr_array_add(arrows, own->pdata[k]);
    }
    g_ptr_array_sort_with_data(arrows, shortest_first, rows);
    int64_t total = 0;
    guint kept = 0;
    for (guint i = 0; i < arrows->len; i++) {
        struct arrow *arrow = arrows->pdata[i];
        total += crossings(arrow, rows);
        arrow->is_cut = total > MOST_CROSSINGS;
        kept += !arrow->is_cut;
    }
    return kept;
}
