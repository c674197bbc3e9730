/* From a model to a drawing. A constant is a line in the vertex that reads it, and each body or function has a
 * cluster. Of an earlier model, the nodes and edges that are gone are drawn in as well. */
#include "tools/draw/drawing.h"

#include "tools/common/captions.h"

#include <graft/model.h>

struct builder {
    struct drawing *drawing;
    const struct changes *changes;
    bool is_earlier;     /* which model is being drawn */
    GHashTable *drawn;   /* from a graph to its cluster, and from a node or an input to its vertex */
    GHashTable *outputs; /* vertices, by cluster and name or position */
    GHashTable *joined;  /* the pairs of vertices that the later model has an edge between */
};

static void free_vertex(void *data)
{
    struct vertex *vertex = data;
    g_ptr_array_unref(vertex->lines);
    g_ptr_array_unref(vertex->edges[UP]);
    g_ptr_array_unref(vertex->edges[DOWN]);
    g_free(vertex);
}

static void free_cluster(void *data)
{
    struct cluster *cluster = data;
    g_ptr_array_unref(cluster->vertices);
    g_ptr_array_unref(cluster->inner);
    g_free(cluster->title);
    g_free(cluster);
}

struct drawing *drawing_new_empty(const struct changes *changes)
{
    struct drawing *drawing = g_new(struct drawing, 1);
    *drawing = (struct drawing){
        .heading = g_ptr_array_new_with_free_func(g_free),
        .clusters = g_ptr_array_new_with_free_func(free_cluster),
        .vertices = g_ptr_array_new_with_free_func(free_vertex),
        .named = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        .earlier = changes ? g_strdup(graft_model_path_read(changes->earlier, 0)) : NULL,
    };
    return drawing;
}

struct cluster *drawing_add_cluster(struct drawing *drawing, struct cluster *outer, char *title)
{
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){.id = drawing->clusters->len,
                                .title = title,
                                .vertices = g_ptr_array_new(),
                                .inner = g_ptr_array_new(),
                                .is_inner = outer};
    g_ptr_array_add(drawing->clusters, cluster);
    if (outer)
        g_ptr_array_add(outer->inner, cluster);
    return cluster;
}

struct vertex *drawing_add_vertex(struct drawing *drawing, struct cluster *cluster, const char *title)
{
    struct vertex *vertex = g_new(struct vertex, 1);
    *vertex = (struct vertex){.id = drawing->vertices->len,
                              .lines = g_ptr_array_new_with_free_func(g_free),
                              .edges = {g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)}};
    g_ptr_array_add(vertex->lines, g_strdup(title));
    g_ptr_array_add(drawing->vertices, vertex);
    g_ptr_array_add(cluster->vertices, vertex);
    return vertex;
}

struct edge *drawing_add_edge(struct vertex *from, struct vertex *to)
{
    struct edge *edge = g_new(struct edge, 1);
    *edge = (struct edge){.ends = {from, to}, .operand = -1};
    g_ptr_array_add(from->edges[DOWN], edge);
    g_ptr_array_add(to->edges[UP], edge);
    return edge;
}

static const void *counterpart_of(const struct builder *builder, const void *part)
{
    return builder->changes ? g_hash_table_lookup(builder->changes->counterparts, part) : NULL;
}

static void *drawn_for(const struct builder *builder, const void *part)
{
    void *own = g_hash_table_lookup(builder->drawn, part);
    return own ? own : g_hash_table_lookup(builder->drawn, counterpart_of(builder, part));
}

static void add_name(struct builder *builder, struct vertex *vertex, const char *name)
{
    GHashTable *named = builder->drawing->named;
    if (!*name)
        return;
    if (!g_hash_table_contains(named, name))
        g_hash_table_insert(named, (char *)name, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(named, name), vertex);
}

/* Takes the line. `count` is of the lines of its kind. */
static void add_line(struct vertex *vertex, int *count, char *line)
{
    if (*count <= MOST_LINES)
        g_ptr_array_add(vertex->lines, g_strdup(*count < MOST_LINES ? line : "..."));
    ++*count;
    g_free(line);
}

static struct vertex *add_vertex(struct builder *builder, struct cluster *cluster, const char *title,
                                 bool has_counterpart)
{
    struct vertex *vertex = drawing_add_vertex(builder->drawing, cluster, title);
    if (builder->changes && !has_counterpart)
        vertex->mark = builder->is_earlier ? MARK_REMOVED : MARK_ADDED;
    return vertex;
}

static void add_notes(const struct builder *builder, struct vertex *vertex, const void *part)
{
    char **notes = builder->changes ? g_hash_table_lookup(builder->changes->notes, part) : NULL;
    guint before = vertex->lines->len;
    for (int count = 0; notes && *notes; notes++) {
        add_line(vertex, &count, g_strdup(*notes));
        vertex->mark = MARK_CHANGED;
    }
    vertex->notes = vertex->lines->len - before;
}

static void add_edge(struct builder *builder, struct vertex *from, struct vertex *to, int operand)
{
    if (!from || !to)
        return;
    g_autofree char *key = builder->changes ? g_strdup_printf("%u %u", from->id, to->id) : NULL;
    if (builder->is_earlier && g_hash_table_contains(builder->joined, key))
        return;
    if (key && !builder->is_earlier)
        g_hash_table_add(builder->joined, g_steal_pointer(&key));
    struct edge *edge = drawing_add_edge(from, to);
    edge->operand = operand;
    edge->mark = builder->is_earlier ? MARK_REMOVED : MARK_NONE;
}

static struct vertex *source_of(const struct builder *builder, const graft_value *value)
{
    if (!value || graft_value_constant(value))
        return NULL;
    return drawn_for(builder, graft_value_producer(value) ? (const void *)graft_value_producer(value) : value);
}

static void describe_node(struct vertex *vertex, const graft_node *node)
{
    int attrs = 0, constants = 0, results = 0;
    g_ptr_array_add(vertex->lines, g_strdup(name_to_show(node)));
    const graft_attr *attr;
    for (int i = 0; (attr = graft_node_attr_at(node, i)); i++) {
        g_autofree char *caption = caption_of_attr(attr);
        if (!graft_attr_graph(attr, 0))
            add_line(vertex, &attrs, g_strconcat(graft_attr_name(attr), " = ", caption, NULL));
    }
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_tensor *constant = graft_value_constant(graft_node_input(node, i));
        g_autofree char *caption = constant ? caption_of_tensor(constant) : NULL;
        if (caption)
            add_line(vertex, &constants, g_strdup_printf("input %d: %s", i, caption));
    }
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_type(graft_node_output(node, i)))
            add_line(vertex, &results,
                     g_strconcat("-> ", graft_type_text(graft_value_type(graft_node_output(node, i))), NULL));
}

static void draw_node(struct builder *builder, struct cluster *cluster, const graft_node *node)
{
    struct vertex *vertex = drawn_for(builder, node);
    if (!vertex) {
        vertex = add_vertex(builder, cluster, graft_node_op(node), counterpart_of(builder, node));
        vertex->is_node = true;
        describe_node(vertex, node);
        add_notes(builder, vertex, node);
        g_hash_table_insert(builder->drawn, (void *)node, vertex);
    }
    add_name(builder, vertex, graft_node_name(node));
    for (int i = 0; i < graft_node_output_count(node); i++)
        add_name(builder, vertex, graft_value_name(graft_node_output(node, i)));
    int computed = 0;
    for (int i = 0; i < graft_node_input_count(node); i++)
        computed += source_of(builder, graft_node_input(node, i)) != NULL;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *value = graft_node_input(node, i);
        add_edge(builder, source_of(builder, value), vertex, computed > 1 ? i : -1);
        if (graft_value_constant(value))
            add_name(builder, vertex, graft_value_name(value));
    }
}

static void draw_input(struct builder *builder, struct cluster *cluster, const graft_value *input)
{
    if (graft_value_constant(input) || drawn_for(builder, input))
        return;
    struct vertex *vertex = add_vertex(builder, cluster, graft_value_name(input), counterpart_of(builder, input));
    g_ptr_array_add(vertex->lines, g_strdup(type_to_show(input)));
    add_notes(builder, vertex, input);
    add_name(builder, vertex, graft_value_name(input));
    g_hash_table_insert(builder->drawn, (void *)input, vertex);
}

static void draw_output(struct builder *builder, struct cluster *cluster, const graft_graph *graph, int index)
{
    const graft_value *output = graft_graph_output(graph, index);
    g_autofree char *key = cluster->title ? g_strdup_printf("%p %d", (void *)cluster, index)
                                          : g_strconcat("=", graft_value_name(output), NULL);
    struct vertex *vertex = g_hash_table_lookup(builder->outputs, key);
    if (!vertex) {
        vertex = add_vertex(builder, cluster, graft_value_name(output), false);
        g_ptr_array_add(vertex->lines, graft_value_constant(output) ? caption_of_tensor(graft_value_constant(output))
                                                                    : g_strdup(type_to_show(output)));
        add_name(builder, vertex, graft_value_name(output));
        g_hash_table_insert(builder->outputs, g_steal_pointer(&key), vertex);
    } else if (builder->is_earlier && vertex->mark == MARK_ADDED) {
        vertex->mark = MARK_NONE;
    }
    add_edge(builder, source_of(builder, output), vertex, -1);
    if (graft_graph_owner(graph))
        add_edge(builder, vertex, drawn_for(builder, graft_graph_owner(graph)), -1);
}

static void draw_model(struct builder *builder, const graft_model *model)
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        struct cluster *cluster = drawn_for(builder, graph);
        if (!cluster) {
            cluster = drawing_add_cluster(builder->drawing, NULL, caption_of_graph(graph));
            g_hash_table_insert(builder->drawn, (void *)graph, cluster);
        }
        for (int i = 0; i < graft_graph_input_count(graph); i++)
            draw_input(builder, cluster, graft_graph_input(graph, i));
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!is_constant_node(node))
                draw_node(builder, cluster, node);
        for (int i = 0; i < graft_graph_output_count(graph); i++)
            draw_output(builder, cluster, graph, i);
    }
}

struct drawing *drawing_new(const graft_model *model, const struct changes *changes)
{
    struct drawing *drawing = drawing_new_empty(changes);
    g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) joined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct builder builder = {drawing, changes, false, drawn, outputs, joined};
    draw_model(&builder, model);
    builder.is_earlier = true;
    if (changes)
        draw_model(&builder, changes->earlier);
    return drawing;
}

bool cluster_is_shown(const struct cluster *cluster)
{
    for (guint i = 0; i < cluster->vertices->len; i++)
        if (!((const struct vertex *)cluster->vertices->pdata[i])->is_hidden)
            return true;
    return false;
}

void drawing_free(struct drawing *drawing)
{
    g_ptr_array_unref(drawing->heading);
    g_hash_table_unref(drawing->named);
    g_ptr_array_unref(drawing->clusters);
    g_ptr_array_unref(drawing->vertices);
    g_free(drawing->earlier);
    g_free(drawing);
}
