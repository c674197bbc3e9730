/* From a model to boxes and arrows. A constant is a line in the box that reads it, and each body or function has a
 * frame. Of an earlier model, the nodes and arrows that are gone are drawn in as well. */
#include "tools/draw/drawing.h"

#include "tools/common/captions.h"

#include <graft/model.h>

struct painter {
    struct picture *picture;
    const struct history *history;
    bool is_earlier;     /* which model is being drawn */
    GHashTable *drawn;   /* from a graph to its frame, and from a node or an input to its box */
    GHashTable *outputs; /* boxes, by frame and name or position */
    GHashTable *joined;  /* the pairs of boxes that the later model has an arrow between */
};

static void free_box(void *data)
{
    struct box *box = data;
    g_ptr_array_unref(box->lines);
    g_ptr_array_unref(box->arrows[UP]);
    g_ptr_array_unref(box->arrows[DOWN]);
    g_free(box);
}

static void free_frame(void *data)
{
    struct frame *frame = data;
    g_ptr_array_unref(frame->boxes);
    g_free(frame->title);
    g_free(frame);
}

static const void *twin_of(const struct painter *painter, const void *part)
{
    return painter->history ? g_hash_table_lookup(painter->history->twins, part) : NULL;
}

static void *drawn_for(const struct painter *painter, const void *part)
{
    void *own = g_hash_table_lookup(painter->drawn, part);
    return own ? own : g_hash_table_lookup(painter->drawn, twin_of(painter, part));
}

static void add_name(struct painter *painter, struct box *box, const char *name)
{
    GHashTable *named = painter->picture->named;
    if (!*name)
        return;
    if (!g_hash_table_contains(named, name))
        g_hash_table_insert(named, (char *)name, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(named, name), box);
}

/* Takes the line. `count` is of the lines of its kind. */
static void add_line(struct box *box, int *count, char *line)
{
    if (*count <= MOST_LINES)
        g_ptr_array_add(box->lines, g_strdup(*count < MOST_LINES ? line : "..."));
    ++*count;
    g_free(line);
}

static struct box *add_box(struct painter *painter, struct frame *frame, const char *title, bool has_twin)
{
    struct box *box = g_new(struct box, 1);
    *box = (struct box){.id = painter->picture->boxes->len,
                        .lines = g_ptr_array_new_with_free_func(g_free),
                        .arrows = {g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)}};
    if (painter->history && !has_twin)
        box->mark = painter->is_earlier ? MARK_REMOVED : MARK_ADDED;
    g_ptr_array_add(box->lines, g_strdup(title));
    g_ptr_array_add(painter->picture->boxes, box);
    g_ptr_array_add(frame->boxes, box);
    return box;
}

static void add_notes(const struct painter *painter, struct box *box, const void *part)
{
    char **notes = painter->history ? g_hash_table_lookup(painter->history->notes, part) : NULL;
    guint before = box->lines->len;
    for (int count = 0; notes && *notes; notes++) {
        add_line(box, &count, g_strdup(*notes));
        box->mark = MARK_CHANGED;
    }
    box->notes = box->lines->len - before;
}

static void add_arrow(struct painter *painter, struct box *from, struct box *to, int operand)
{
    if (!from || !to)
        return;
    g_autofree char *key = painter->history ? g_strdup_printf("%u %u", from->id, to->id) : NULL;
    if (painter->is_earlier && g_hash_table_contains(painter->joined, key))
        return;
    if (key && !painter->is_earlier)
        g_hash_table_add(painter->joined, g_steal_pointer(&key));
    struct arrow *arrow = g_new(struct arrow, 1);
    *arrow = (struct arrow){{from, to}, operand, painter->is_earlier ? MARK_REMOVED : MARK_NONE, false};
    g_ptr_array_add(from->arrows[DOWN], arrow);
    g_ptr_array_add(to->arrows[UP], arrow);
}

static struct box *source_of(const struct painter *painter, const graft_value *value)
{
    if (!value || graft_value_constant(value))
        return NULL;
    return drawn_for(painter, graft_value_producer(value) ? (const void *)graft_value_producer(value) : value);
}

static void describe_node(struct box *box, const graft_node *node)
{
    int attrs = 0, constants = 0, results = 0;
    g_ptr_array_add(box->lines, g_strdup(name_to_show(node)));
    const graft_attr *attr;
    for (int i = 0; (attr = graft_node_attr_at(node, i)); i++) {
        g_autofree char *caption = caption_of_attr(attr);
        if (!graft_attr_graph(attr, 0))
            add_line(box, &attrs, g_strconcat(graft_attr_name(attr), " = ", caption, NULL));
    }
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_tensor *constant = graft_value_constant(graft_node_input(node, i));
        g_autofree char *caption = constant ? caption_of_tensor(constant) : NULL;
        if (caption)
            add_line(box, &constants, g_strdup_printf("input %d: %s", i, caption));
    }
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_type(graft_node_output(node, i)))
            add_line(box, &results,
                     g_strconcat("-> ", graft_type_text(graft_value_type(graft_node_output(node, i))), NULL));
}

static void draw_node(struct painter *painter, struct frame *frame, const graft_node *node)
{
    struct box *box = drawn_for(painter, node);
    if (!box) {
        box = add_box(painter, frame, graft_node_op(node), twin_of(painter, node));
        box->is_node = true;
        describe_node(box, node);
        add_notes(painter, box, node);
        g_hash_table_insert(painter->drawn, (void *)node, box);
    }
    add_name(painter, box, graft_node_name(node));
    for (int i = 0; i < graft_node_output_count(node); i++)
        add_name(painter, box, graft_value_name(graft_node_output(node, i)));
    int computed = 0;
    for (int i = 0; i < graft_node_input_count(node); i++)
        computed += source_of(painter, graft_node_input(node, i)) != NULL;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *value = graft_node_input(node, i);
        add_arrow(painter, source_of(painter, value), box, computed > 1 ? i : -1);
        if (graft_value_constant(value))
            add_name(painter, box, graft_value_name(value));
    }
}

static void draw_input(struct painter *painter, struct frame *frame, const graft_value *input)
{
    if (graft_value_constant(input) || drawn_for(painter, input))
        return;
    struct box *box = add_box(painter, frame, graft_value_name(input), twin_of(painter, input));
    g_ptr_array_add(box->lines, g_strdup(type_to_show(input)));
    add_notes(painter, box, input);
    add_name(painter, box, graft_value_name(input));
    g_hash_table_insert(painter->drawn, (void *)input, box);
}

static void draw_output(struct painter *painter, struct frame *frame, const graft_graph *graph, int index)
{
    const graft_value *output = graft_graph_output(graph, index);
    g_autofree char *key = frame->title ? g_strdup_printf("%p %d", (void *)frame, index)
                                        : g_strconcat("=", graft_value_name(output), NULL);
    struct box *box = g_hash_table_lookup(painter->outputs, key);
    if (!box) {
        box = add_box(painter, frame, graft_value_name(output), false);
        g_ptr_array_add(box->lines, graft_value_constant(output) ? caption_of_tensor(graft_value_constant(output))
                                                                 : g_strdup(type_to_show(output)));
        add_name(painter, box, graft_value_name(output));
        g_hash_table_insert(painter->outputs, g_steal_pointer(&key), box);
    } else if (painter->is_earlier && box->mark == MARK_ADDED) {
        box->mark = MARK_NONE;
    }
    add_arrow(painter, source_of(painter, output), box, -1);
    if (graft_graph_owner(graph))
        add_arrow(painter, box, drawn_for(painter, graft_graph_owner(graph)), -1);
}

static void draw_model(struct painter *painter, const graft_model *model)
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        struct frame *frame = drawn_for(painter, graph);
        if (!frame) {
            frame = g_new(struct frame, 1);
            *frame = (struct frame){caption_of_graph(graph), g_ptr_array_new()};
            g_ptr_array_add(painter->picture->frames, frame);
            g_hash_table_insert(painter->drawn, (void *)graph, frame);
        }
        for (int i = 0; i < graft_graph_input_count(graph); i++)
            draw_input(painter, frame, graft_graph_input(graph, i));
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!is_constant_node(node))
                draw_node(painter, frame, node);
        for (int i = 0; i < graft_graph_output_count(graph); i++)
            draw_output(painter, frame, graph, i);
    }
}

struct picture *picture_new(const graft_model *model, const struct history *history)
{
    struct picture *picture = g_new(struct picture, 1);
    *picture = (struct picture){g_ptr_array_new_with_free_func(free_frame), g_ptr_array_new_with_free_func(free_box),
                                g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
                                history ? g_strdup(graft_model_path_read(history->earlier, 0)) : NULL};
    g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) joined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct painter painter = {picture, history, false, drawn, outputs, joined};
    draw_model(&painter, model);
    painter.is_earlier = true;
    if (history)
        draw_model(&painter, history->earlier);
    return picture;
}

void picture_free(struct picture *picture)
{
    g_hash_table_unref(picture->named);
    g_ptr_array_unref(picture->frames);
    g_ptr_array_unref(picture->boxes);
    g_free(picture->earlier);
    g_free(picture);
}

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
            struct box *box = queue->pdata[next];
            box->is_hidden = false;
            for (guint i = 0; radius > 0 && i < box->arrows[direction]->len; i++) {
                const struct arrow *arrow = box->arrows[direction]->pdata[i];
                if (g_hash_table_add(seen, arrow->ends[direction]))
                    g_ptr_array_add(queue, arrow->ends[direction]);
            }
        }
    }
}

guint picture_crop(struct picture *picture, const GPtrArray *centres, int radius)
{
    for (guint i = 0; i < picture->boxes->len; i++)
        ((struct box *)picture->boxes->pdata[i])->is_hidden = true;
    reveal(centres, radius, UP);
    reveal(centres, radius, DOWN);
    guint shown = 0;
    for (guint i = 0; i < picture->boxes->len; i++)
        shown += !((struct box *)picture->boxes->pdata[i])->is_hidden;
    return shown;
}
