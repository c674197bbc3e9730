/* From the model to layers. A node that no pass has touched is written as it was read; any other is translated. */
#include "exporter.h"
#include "mappings.h"

#include <glib/gstdio.h>
#include <graft/op.h>

static struct net *export_graph(struct exporter *ex, const graft_graph *graph);

void bind_value(struct exporter *ex, struct net *net, struct port *port, const graft_value *value)
{
    if (!value)
        return;
    /* The value's names may have gone to a replacement that reads it. */
    if (port->as_read && !port->names && !port->is_boundary && port->as_read->layer->kind == LAYER_OP &&
        strcmp(graft_value_name(value), port->as_read->value_name) != 0)
        port->names = g_string_new("");
    add_names(ex, port, value);
    if (ex->out.source && !port->origin)
        port->origin = graft_value_origin(value);
    port->is_boundary |= graft_value_is_input(value) || graft_value_is_output(value);
    g_hash_table_insert(net->ports, (void *)value, port);
}

static void note_refusal(struct exporter *ex, const char *what, const char *reason)
{
    char *entry = *reason ? g_strdup_printf("%s (%s)", what, reason) : g_strdup(what);
    if (!g_hash_table_contains(ex->refused, entry))
        g_string_append_printf(ex->refusals, "%s%s", ex->refusals->len ? ", " : "", entry);
    g_hash_table_add(ex->refused, entry);
}

static bool is_as_read(const graft_node *node, const struct ir_layer *origin)
{
    if (!origin || origin->kind != LAYER_OP || !graft_node_is_original(node))
        return false;
    for (const struct derived_constant *each = origin->derived; each; each = each->next) {
        const graft_value *now = graft_node_input(node, each->operand);
        if (now != each->value && (!each->hash || each->hash != derived_hash(graft_value_constant(now))))
            return false;
    }
    return true;
}

/* The reader's Identity for a port that two ends of the model share. It needs no layer unless a rewrite has led it to
 * an input, whose names must stay as they are. */
static bool names_a_result(const graft_node *node, const struct ir_layer *origin)
{
    if (!origin || origin->kind != LAYER_RESULT || !graft_node_is_original(node))
        return false;
    return !graft_value_is_input(graft_node_input(node, 0)) || origin->inputs->source->layer->kind == LAYER_PARAMETER;
}

static bool has_new_ports(const struct exporter *ex, const graft_graph *graph)
{
    return graft_model_has_new_interface(ex->model) && !graft_graph_owner(graph);
}

static void write_back(struct exporter *ex, struct writing *w, const struct ir_layer *origin)
{
    struct port **inputs = (struct port **)output_alloc(w->out, (size_t)origin->input_count * sizeof(struct port *));
    for (int i = 0; i < origin->input_count; i++) {
        const struct ir_port *port = &origin->inputs[i];
        inputs[i] = port->operand < 0 ? port_as_read(w, port->source) : input_port(w, port->operand);
    }
    w->last = add_as_read(w, origin);
    w->last->inputs = inputs;
    for (int i = 0; has_new_ports(ex, graft_node_graph(w->node)) && i < w->last->output_count; i++) {
        set_port_type_of(w, &w->last->outputs[i], graft_node_output(w->node, i));
        w->last->outputs[i].is_resized = true;
    }
    struct net **last_body = &w->last->bodies;
    for (int i = 0; graft_node_body(w->node, i); i++) {
        *last_body = export_graph(ex, graft_node_body(w->node, i));
        last_body = &(*last_body)->next;
    }
}

static void translate(struct writing *w, const struct ir_layer *origin)
{
    guint first = w->net->layers->len;
    translate_node(w);
    if (w->refusal || !w->last)
        return;
    const char *name = graft_node_name(w->node);
    struct layer *named = w->primary ? w->primary : w->last;
    named->name = *name || w->out->source ? name : graft_value_name(graft_node_output(w->node, 0));
    named->origin = origin;
    if (!graft_node_is_marked(w->node))
        return;
    /* A later run sees each of the node's layers as a node. Its constants are not part of it. */
    named->is_kept = true;
    for (guint i = first; i < w->net->layers->len; i++) {
        struct layer *layer = w->net->layers->pdata[i];
        layer->is_kept |= layer->input_count > 0;
    }
}

static void export_node(struct exporter *ex, struct net *net, const graft_node *node)
{
    if (graft_node_has_trait(node, GRAFT_OP_CONSTANT) && graft_value_constant(graft_node_output(node, 0)))
        return;
    const struct ir_layer *origin = ex->out.source ? graft_node_origin(node) : NULL;
    struct writing w = {.out = &ex->out, .net = net, .exporter = ex, .node = node};
    if (names_a_result(node, origin))
        w.alias = input_port(&w, 0);
    else if (is_as_read(node, origin))
        write_back(ex, &w, origin);
    else
        translate(&w, origin);
    if (w.refusal) {
        note_refusal(ex, graft_node_op(node), w.refusal == no_mapping ? "" : w.refusal);
        /* Placeholders let the rest of the graph be checked too. */
        set_output_count(&w, add_layer(&w, "", 0, NULL, 0), graft_node_output_count(node));
    } else if (w.alias) {
        bind_value(ex, net, w.alias, graft_node_output(node, 0));
        return;
    }
    for (int i = 0; i < w.last->output_count; i++)
        bind_value(ex, net, &w.last->outputs[i], graft_node_output(node, i));
}

struct layer *add_parameter(struct writing *w, const graft_value *input)
{
    const struct ir_port *origin = w->out->source ? graft_value_origin(input) : NULL;
    const struct ir_layer *was = origin && origin->layer->kind == LAYER_PARAMETER ? origin->layer : NULL;
    struct layer *layer = add_layer(w, "Parameter", 1, NULL, 0);
    struct port *port = layer->outputs;
    layer->origin = was;
    layer->name = was && strcmp(graft_value_name(input), origin->value_name) == 0 ? was->name : graft_value_name(input);
    set_port_type_of(w, port, input);
    refuse_unless(w, !graft_value_stored(input),
                  "IR has no defaults; the pass freeze-initializers makes it a constant");
    if (!refuse_unless(w, graft_type_kind(graft_value_type(input)) == GRAFT_KIND_TENSOR && element_type_of(port->dtype),
                       "IR lacks its type"))
        return layer;
    put_shape(layer, was);
    put_text(layer, "element_type", element_type_of(port->dtype));
    return layer;
}

/* The graph's next Parameter or Result as it was read; NULL if another format read the model. */
static const struct ir_layer *next_of_kind(const struct net *net, const struct ir_layer *previous, enum layer_kind kind)
{
    const struct ir_graph *graph = net->as_read;
    if (!graph)
        return NULL;
    const struct ir_layer *layer = previous ? previous + 1 : graph->layers;
    while (layer < graph->layers + graph->layer_count && layer->kind != kind)
        layer++;
    return layer < graph->layers + graph->layer_count ? layer : NULL;
}

static void note_value(struct exporter *ex, const struct writing *w, const char *role, const graft_value *value)
{
    if (!w->refusal)
        return;
    g_autofree char *what = g_strdup_printf("the %s '%s'", role, graft_value_name(value));
    note_refusal(ex, what, w->refusal);
}

static void export_inputs(struct exporter *ex, struct net *net, const graft_graph *graph)
{
    const struct ir_layer *origin = NULL;
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (graft_value_constant(input))
            continue;
        struct writing w = {.out = &ex->out, .net = net};
        origin = has_new_ports(ex, graph) ? NULL : next_of_kind(net, origin, LAYER_PARAMETER);
        struct layer *layer = origin ? add_as_read(&w, origin) : add_parameter(&w, input);
        bind_value(ex, net, layer->outputs, input);
        note_value(ex, &w, "input", input);
    }
}

/* In version 10 an output is also known by the name of the layer that gives it. */
static void keep_implied_name(struct port *port, const struct ir_port *old)
{
    if (port->as_read == old)
        return;
    const struct ir_layer *layer = old->layer;
    g_autofree char *name =
        layer->output_count > 1 ? g_strdup_printf("%s.%td", layer->name, old - layer->outputs) : g_strdup(layer->name);
    join_name(port->names, name);
}

/* Its name tells a reader which of the port's names is the output's. */
static struct layer *add_result(struct writing *w, struct port *port, const graft_value *output)
{
    struct layer *layer = add_layer(w, "Result", 1, &port, 1);
    layer->name = g_strconcat(graft_value_name(output), RESULT_SUFFIX, NULL);
    g_ptr_array_add(w->out->blocks, (char *)layer->name);
    return layer;
}

static void export_outputs(struct exporter *ex, struct net *net, const graft_graph *graph)
{
    const struct ir_layer *origin = NULL;
    for (int i = 0; i < graft_graph_output_count(graph); i++) {
        const graft_value *output = graft_graph_output(graph, i);
        struct writing w = {.out = &ex->out, .net = net};
        struct port *port = port_of(&w, output);
        if (!port->is_boundary)
            bind_value(ex, net, port, output);
        origin = has_new_ports(ex, graph) ? NULL : next_of_kind(net, origin, LAYER_RESULT);
        struct layer *layer = origin ? add_as_read(&w, origin) : add_result(&w, port, output);
        layer->inputs[0] = port;
        layer->output_count = 0;
        if (origin && ex->out.source->version == 10 && !graft_graph_owner(graph))
            keep_implied_name(port, origin->inputs->source);
        note_value(ex, &w, "output", output);
    }
}

/* The setting `further-outputs` has names of values, one a line and escaped as in C. */
static void export_further_outputs(struct exporter *ex, struct net *net, const graft_graph *graph)
{
    const char *setting = graft_writer_setting(ex->writer, "further-outputs");
    if (!setting || graft_graph_owner(graph))
        return;
    g_auto(GStrv) lines = g_strsplit(setting, "\n", -1);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **line = lines; *line; line++)
        g_hash_table_add(names, g_strcompress(*line));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++) {
            const graft_value *value = graft_node_output(node, i);
            if (!g_hash_table_contains(names, graft_value_name(value)))
                continue;
            struct writing w = {.out = &ex->out, .net = net};
            struct port *port = port_of(&w, value);
            g_hash_table_add(ex->unplaced, g_strdup(graft_value_name(value)));
            add_names(ex, port, value);
            add_result(&w, port, value)->output_count = 0;
        }
}

/* A constant that nothing read stays, as any unused layer does, until a pass removes it. */
static void export_unused_constants(struct exporter *ex, struct net *net, const graft_graph *graph)
{
    struct writing w = {.out = &ex->out, .net = net};
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));) {
        const struct ir_port *origin = graft_value_origin(value);
        if (origin && !origin->is_read && graft_value_is_original(value))
            port_as_read(&w, origin);
    }
}

static int by_place_in_file(const void *a, const void *b)
{
    const struct ir_layer *x = (*(struct layer *const *)a)->as_read, *y = (*(struct layer *const *)b)->as_read;
    return (x > y) - (x < y);
}

/* A body's port maps name layers by id, so there the old ids stay. */
static void number_layers(const struct exporter *ex, struct net *net, bool is_body)
{
    bool is_untouched = net->as_read && !graft_model_is_changed(ex->model);
    if (is_untouched)
        g_ptr_array_sort(net->layers, by_place_in_file);
    bool keeps_ids = is_untouched || (is_body && net->as_read);
    int64_t next_id = keeps_ids ? net->as_read->last_id + 1 : 0;
    for (guint i = 0; i < net->layers->len; i++) {
        struct layer *layer = net->layers->pdata[i];
        bool has_id = keeps_ids && layer->as_read && layer->as_read->graph == net->as_read;
        layer->id = has_id ? layer->as_read->id : next_id++;
    }
}

void export_nodes(struct exporter *ex, struct net *net, const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        export_node(ex, net, node);
}

void finish_net(struct exporter *ex, struct net *net, bool is_body)
{
    number_layers(ex, net, is_body);
    name_layers(ex, net);
}

static struct net *export_graph(struct exporter *ex, const graft_graph *graph)
{
    struct net *net = output_add_net(&ex->out, ex->out.source ? graft_graph_origin(graph) : NULL);
    export_inputs(ex, net, graph);
    export_nodes(ex, net, graph);
    export_outputs(ex, net, graph);
    export_further_outputs(ex, net, graph);
    if (net->as_read)
        export_unused_constants(ex, net, graph);
    finish_net(ex, net, graft_graph_owner(graph) != NULL);
    return net;
}

static bool is_same_file(const char *a, const char *b)
{
    GStatBuf x, y;
    return g_stat(a, &x) == 0 && g_stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

/* Two files cannot be replaced in one step, and after a kill between them no batch would find the model. */
static bool would_replace_source(const struct ir_model *source, const char *path)
{
    return source && source->path && is_same_file(source->path, path);
}

/* MODEL.XML would take the weights of a new MODEL.xml for its own, even if it has a MODEL.BIN. */
static bool check_case_variants(graft_writer *writer)
{
    const char *path = graft_writer_path(writer);
    g_autofree char *other = g_strdup(path);
    GStatBuf own, found;
    bool exists = g_lstat(path, &own) == 0;
    for (int spelling = 0; spelling < SUFFIX_SPELLINGS && graft_has_suffix(path, ".xml"); spelling++) {
        set_suffix_case(other, spelling);
        if (g_lstat(other, &found) == 0 && !(exists && found.st_ino == own.st_ino))
            return graft_writer_fail(writer, "%s would read the new weights file too; give the output another name",
                                     other);
    }
    return true;
}

static bool write_files(struct exporter *ex, graft_writer *writer)
{
    prepare_names(ex);
    export_graph(ex, graft_model_graph(ex->model));
    if (ex->refusals->len)
        return graft_writer_fail(writer, "graft has no conversion to OpenVINO IR for %s", ex->refusals->str);
    if (ex->failed || !check_case_variants(writer))
        return false;
    g_autofree char *name = weights_name(graft_writer_path(writer));
    write_weights(&ex->out, graft_writer_sidecar(writer, name));
    print_model(ex->model, &ex->out, graft_writer_sink(writer));
    return true;
}

bool ir_write(graft_writer *writer)
{
    struct exporter ex = {.model = graft_writer_model(writer), .writer = writer};
    if (!graft_writer_path(writer))
        return graft_writer_fail(writer, "an OpenVINO IR is two files, so it needs a path");
    if (would_replace_source(ir_source(ex.model), graft_writer_path(writer)))
        return graft_writer_fail(writer, "an OpenVINO IR cannot be rewritten in place, as its two files cannot be "
                                         "replaced at once; give the output another name");
    g_autoptr(GHashTable) unplaced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ex.unplaced = unplaced;
    g_autoptr(GHashTable) refused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ex.refused = refused;
    g_autoptr(GString) refusals = g_string_new("");
    ex.refusals = refusals;
    output_init(&ex.out, ex.model, false);
    bool written = write_files(&ex, writer);
    output_clear(&ex.out);
    return written;
}
