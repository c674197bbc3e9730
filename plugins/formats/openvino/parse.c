/* From the XML tree to checked layers, ports and edges. */
#include "ir.h"

#include <inttypes.h>

/* OpenVINO 2022.1 brought both. */
enum { FIRST_OPSET_OF_VERSION_11 = 8 };

struct parsing {
    graft_reader *reader;
    graft_model *model;
    struct ir_model *ir;
    int64_t compressed_balance; /* weights stored as float16, less those stored as float32 */
};

#define layer_fail(p, layer, format, ...)                                                                              \
    xml_fail((p)->reader, (layer)->element, "layer '%s': " format, (layer)->name, ##__VA_ARGS__)

static bool parse_graph(struct parsing *p, const struct xml *element, int depth, struct ir_graph *graph);

static bool required_int(struct parsing *p, const struct xml *element, const char *name, int64_t *number)
{
    const char *text = xml_attribute(element, name);
    if (!text)
        return xml_fail(p->reader, element, "<%s> has no '%s'", element->name, name);
    if (!parse_int(text, number) || *number < 0 || *number > INT64_MAX / 2)
        return xml_fail(p->reader, element, "the '%s' of <%s> is '%s', which is out of range or no integer", name,
                        element->name, text);
    return true;
}

static void set_shape(struct parsing *p, struct ir_port *port, const int64_t *dims, int rank)
{
    size_t size = (size_t)MAX(rank, 0) * sizeof *dims;
    port->rank = rank;
    port->dims = size ? memcpy(graft_build_alloc(p->model, size), dims, size) : NULL;
}

/* Anything but a number, such as `?` or `1..8`, is dynamic. */
static int64_t extent_of(const char *text)
{
    int64_t extent;
    return parse_int(text, &extent) && extent >= 0 ? extent : -1;
}

static bool parse_port(struct parsing *p, const struct xml *element, struct ir_port *port)
{
    port->element = element;
    port->dtype = dtype_named(xml_attribute(element, "precision"));
    int64_t dims[GRAFT_MAX_RANK];
    int rank = 0;
    FOR_EACH_CHILD(dim, element, "dim") {
        if (rank == GRAFT_MAX_RANK)
            return layer_fail(p, port->layer, "a port has more than %d axes", GRAFT_MAX_RANK);
        dims[rank++] = extent_of(dim->text);
    }
    set_shape(p, port, dims, rank ? rank : GRAFT_UNKNOWN_RANK);
    return required_int(p, element, "id", &port->id);
}

static bool parse_ports(struct parsing *p, struct ir_layer *layer, const char *side, struct ir_port **ports, int *count)
{
    const struct xml *list = xml_child(layer->element, side);
    *ports = graft_build_alloc(p->model, (size_t)xml_count(list, "port") * sizeof **ports);
    FOR_EACH_CHILD(element, list, "port") {
        struct ir_port *port = &(*ports)[(*count)++];
        port->layer = layer;
        if (!parse_port(p, element, port))
            return false;
    }
    return true;
}

/* OpenVINO goes by <data>, whatever the port says. */
static bool parse_parameter(struct parsing *p, struct ir_layer *layer)
{
    const char *shape = xml_attribute(layer->data, "shape"), *type = xml_attribute(layer->data, "element_type");
    if (!shape || !type)
        return layer_fail(p, layer, "a Parameter needs a shape and an element_type");
    g_auto(GStrv) parts = split_shape(shape);
    int rank = (int)g_strv_length(parts);
    if (rank > GRAFT_MAX_RANK)
        return layer_fail(p, layer, "the shape has more than %d axes", GRAFT_MAX_RANK);
    int64_t dims[GRAFT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = extent_of(parts[i]);

    struct ir_port *port = layer->outputs;
    port->dtype = dtype_named(type);
    set_shape(p, port, dims, rank == 1 && strcmp(parts[0], "...") == 0 ? GRAFT_UNKNOWN_RANK : rank);
    return true;
}

static int64_t element_count(const struct ir_port *port)
{
    int64_t count = 1;
    for (int i = 0; i < port->rank; i++)
        if (port->dims[i] < 0 || __builtin_mul_overflow(count, port->dims[i], &count) || count > GRAFT_MAX_ELEMENTS)
            return -1;
    return count;
}

/* The name of the weights file that is there, NAME.bin, or else the same with its suffix in another case. Free it. */
static char *find_weights(const char *path)
{
    g_autofree char *name = weights_name(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *weights = g_build_filename(folder, name, NULL);
    for (int spelling = 0; spelling < SUFFIX_SPELLINGS; spelling++) {
        set_suffix_case(weights, spelling);
        if (g_file_test(weights, G_FILE_TEST_EXISTS))
            return g_path_get_basename(weights);
    }
    return g_steal_pointer(&name);
}

static bool check_range(struct parsing *p, const struct ir_layer *layer)
{
    if (!p->ir->path)
        return layer_fail(p, layer, "a model that is read from memory has no weights file");
    if (!p->ir->weights) {
        g_autofree char *name = find_weights(p->ir->path);
        p->ir->weights = graft_reader_open(p->reader, name);
        if (!p->ir->weights)
            return false;
    }
    uint64_t available = graft_file_size(p->ir->weights);
    if (layer->offset <= available && layer->size <= available - layer->offset)
        return true;
    g_autofree char *name = find_weights(p->ir->path);
    return layer_fail(p, layer, "%" PRIu64 " bytes at offset %" PRIu64 " lie outside %s, which has %" PRIu64,
                      layer->size, layer->offset, name, available);
}

static bool parse_const(struct parsing *p, struct ir_layer *layer)
{
    if (!layer->data)
        return layer_fail(p, layer, "a Const needs <data>");
    int64_t offset = 0, size = 0, dims[GRAFT_MAX_RANK];
    if (!required_int(p, layer->data, "offset", &offset) || !required_int(p, layer->data, "size", &size))
        return false;
    layer->offset = (uint64_t)offset;
    layer->size = (uint64_t)size;

    struct ir_port *port = layer->outputs;
    port->dtype = dtype_named(xml_attribute(layer->data, "element_type"));
    set_shape(p, port, dims, parse_ints(xml_attribute(layer->data, "shape"), dims, GRAFT_MAX_RANK));
    int64_t count = element_count(port);
    if (port->rank < 0 || count < 0)
        return layer_fail(p, layer, "the shape of a Const must be static and within the limits");
    int64_t needed = (count * graft_dtype_bits(port->dtype) + 7) / 8;
    if (size < needed)
        return layer_fail(p, layer, "its shape needs %" PRId64 " bytes, but its size is %" PRId64, needed, size);
    if (port->dtype == GRAFT_FLOAT32)
        p->compressed_balance -= count;
    return check_range(p, layer);
}

static bool has_rt_info(const struct ir_layer *layer, const char *name)
{
    const struct xml *info = xml_child(layer->element, "rt_info");
    for (const struct xml *entry = info ? info->child : NULL; entry; entry = entry->next)
        if (g_strcmp0(xml_attribute(entry, "name"), name) == 0)
            return true;
    return false;
}

bool ir_is_sink(const struct ir_layer *layer)
{
    for (const struct ir_graph *body = layer->bodies; body; body = body->next)
        if (body->has_sink)
            return true;
    return g_ascii_strcasecmp(layer->type, "Assign") == 0;
}

static bool parse_bodies(struct parsing *p, struct ir_layer *layer, int depth)
{
    struct ir_graph **last = &layer->bodies;
    for (const struct xml *child = layer->element->child; child; child = child->next) {
        if (!xml_child(child, "layers"))
            continue;
        if (depth == GRAFT_MAX_NESTING)
            return layer_fail(p, layer, "bodies nest more than %d deep", GRAFT_MAX_NESTING);
        *last = graft_build_alloc(p->model, sizeof **last);
        if (!parse_graph(p, child, depth + 1, *last))
            return false;
        last = &(*last)->next;
    }
    return true;
}

static bool classify(struct parsing *p, struct ir_layer *layer)
{
    if (g_ascii_strcasecmp(layer->type, "Result") == 0) {
        layer->kind = LAYER_RESULT;
        return (layer->input_count == 1 && layer->output_count == 0) ||
               layer_fail(p, layer, "a Result has one input and no output");
    }
    if (g_ascii_strcasecmp(layer->type, "Parameter") == 0)
        layer->kind = LAYER_PARAMETER;
    else if (g_ascii_strcasecmp(layer->type, "Const") == 0 || g_ascii_strcasecmp(layer->type, "Constant") == 0)
        layer->kind = LAYER_CONST;
    else
        return true;
    if (layer->input_count != 0 || layer->output_count != 1)
        return layer_fail(p, layer, "a %s has no input and one output", layer->type);
    return layer->kind == LAYER_CONST ? parse_const(p, layer) : parse_parameter(p, layer);
}

static bool parse_layer(struct parsing *p, struct ir_layer *layer, int depth)
{
    const struct xml *element = layer->element;
    const char *name = xml_attribute(element, "name"), *version = xml_attribute(element, "version");
    layer->name = name ? name : "";
    layer->type = xml_attribute(element, "type");
    layer->data = xml_child(element, "data");
    layer->is_kept = has_rt_info(layer, KEEP_KEY);
    if (!layer->type || !*layer->type)
        return layer_fail(p, layer, "it has no type");
    int64_t opset;
    if (version && g_str_has_prefix(version, "opset") && parse_int(version + strlen("opset"), &opset))
        layer->opset = (int)CLAMP(opset, 0, INT_MAX);
    p->ir->newest_opset = MAX(p->ir->newest_opset, layer->opset);
    return required_int(p, element, "id", &layer->id) &&
           parse_ports(p, layer, "input", &layer->inputs, &layer->input_count) &&
           parse_ports(p, layer, "output", &layer->outputs, &layer->output_count) && classify(p, layer) &&
           parse_bodies(p, layer, depth);
}

/* Ports are found by the ids of their layer and their own. */
static guint hash_port(const void *key)
{
    const struct ir_port *port = key;
    return (guint)(((uint64_t)port->layer->id * 0x9E3779B97F4A7C15U + (uint64_t)port->id) * 0x9E3779B97F4A7C15U >> 32);
}

static gboolean same_port(const void *a, const void *b)
{
    const struct ir_port *x = a, *y = b;
    return x->id == y->id && x->layer->id == y->layer->id;
}

static bool index_ports(struct parsing *p, GHashTable *index, struct ir_port *ports, int count)
{
    for (int i = 0; i < count; i++)
        if (!g_hash_table_add(index, &ports[i]))
            return layer_fail(p, ports[i].layer, "two ports have the id %" PRId64, ports[i].id);
    return true;
}

static struct ir_port *find_end(struct parsing *p, const struct xml *edge, GHashTable *index, bool is_start)
{
    struct ir_layer layer = {0};
    struct ir_port key = {.layer = &layer};
    if (!required_int(p, edge, is_start ? "from-layer" : "to-layer", &layer.id) ||
        !required_int(p, edge, is_start ? "from-port" : "to-port", &key.id))
        return NULL;
    struct ir_port *port = g_hash_table_lookup(index, &key);
    if (!port)
        xml_fail(p->reader, edge, "an edge %s port %" PRId64 " of layer %" PRId64 ", which does not exist",
                 is_start ? "starts at output" : "ends at input", key.id, layer.id);
    return port;
}

static bool connect_edges(struct parsing *p, struct ir_graph *graph, GHashTable *inputs, GHashTable *outputs)
{
    FOR_EACH_CHILD(edge, xml_child(graph->element, "edges"), "edge") {
        struct ir_port *from = find_end(p, edge, outputs, true), *to = find_end(p, edge, inputs, false);
        if (!from || !to)
            return false;
        if (to->source)
            return xml_fail(p->reader, edge, "a second edge ends at port %" PRId64 " of layer '%s'", to->id,
                            to->layer->name);
        to->source = from;
        from->is_read = true;
    }
    for (struct ir_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++)
        for (int i = 0; i < layer->input_count; i++)
            if (!layer->inputs[i].source)
                return layer_fail(p, layer, "no edge ends at input port %" PRId64, layer->inputs[i].id);
    return true;
}

/* Const(f16) -> Convert(f32) is how float16-compressed weights are saved. Version 10 has no rt_info to say so. */
static void find_decompressions(struct parsing *p, struct ir_graph *graph)
{
    for (struct ir_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++) {
        if (strcmp(layer->type, "Convert") != 0 || layer->input_count != 1 || layer->output_count != 1)
            continue;
        const struct ir_port *half = layer->inputs[0].source;
        if (half->layer->kind != LAYER_CONST || half->dtype != GRAFT_FLOAT16 || half->layer->is_kept ||
            layer->is_kept || dtype_named(xml_attribute(layer->data, "destination_type")) != GRAFT_FLOAT32)
            continue;
        layer->kind = LAYER_DECOMPRESSION;
        layer->outputs->dtype = GRAFT_FLOAT32;
        set_shape(p, layer->outputs, half->dims, half->rank);
        p->compressed_balance += element_count(half);
    }
}

static bool parse_graph(struct parsing *p, const struct xml *element, int depth, struct ir_graph *graph)
{
    const struct xml *list = xml_child(element, "layers");
    graph->element = element;
    graph->layers = graft_build_alloc(p->model, (size_t)xml_count(list, "layer") * sizeof *graph->layers);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) inputs = g_hash_table_new(hash_port, same_port);
    g_autoptr(GHashTable) outputs = g_hash_table_new(hash_port, same_port);
    FOR_EACH_CHILD(child, list, "layer") {
        struct ir_layer *layer = &graph->layers[graph->layer_count++];
        layer->element = child;
        layer->graph = graph;
        if (!parse_layer(p, layer, depth))
            return false;
        if (!g_hash_table_add(ids, &layer->id))
            return layer_fail(p, layer, "another layer also has the id %" PRId64, layer->id);
        if (!index_ports(p, inputs, layer->inputs, layer->input_count) ||
            !index_ports(p, outputs, layer->outputs, layer->output_count))
            return false;
        graph->last_id = MAX(graph->last_id, layer->id);
        graph->has_sink |= ir_is_sink(layer);
    }
    if (!connect_edges(p, graph, inputs, outputs))
        return false;
    find_decompressions(p, graph);
    return true;
}

static bool is_root_name(const char *name)
{
    return g_ascii_strcasecmp(name, "net") == 0;
}

/* With weights beside it, a web page or the like is a download that has failed. */
bool ir_is_other_kind(const char *path, graft_string start)
{
    g_autofree char *root = xml_root_name(start);
    if (!root || is_root_name(root))
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = find_weights(path);
    g_autofree char *weights = g_build_filename(folder, name, NULL);
    return !g_file_test(weights, G_FILE_TEST_EXISTS);
}

static bool check_root(struct parsing *p, const struct xml *root)
{
    if (!is_root_name(root->name))
        return xml_fail(p->reader, root, "not an OpenVINO IR: the root element is <%s>, not <net>", root->name);
    if (!required_int(p, root, "version", &p->ir->version))
        return false;
    if (p->ir->version != 10 && p->ir->version != 11)
        return xml_fail(p->reader, root, "IR version %" PRId64 " is not supported, only 10 and 11 are", p->ir->version);
    p->ir->newest_opset = p->ir->version == 11 ? FIRST_OPSET_OF_VERSION_11 : 1;
    return xml_child(root, "layers") || xml_fail(p->reader, root, "not an OpenVINO IR: <net> has no <layers>");
}

struct ir_model *ir_parse(graft_reader *reader)
{
    struct parsing p = {.reader = reader, .model = graft_reader_model(reader)};
    struct ir_graph *graph = graft_build_alloc(p.model, sizeof *graph);
    p.ir = graft_build_alloc(p.model, sizeof *p.ir);
    p.ir->main = graph;
    if (graft_reader_path(reader)) {
        g_autofree char *path = g_canonicalize_filename(graft_reader_path(reader), NULL);
        p.ir->path = copy_text(p.model, path);
    }
    const struct xml *root = xml_parse(reader);
    if (!root || !check_root(&p, root) || !parse_graph(&p, root, 0, graph))
        return NULL;
    p.ir->is_compressed = p.compressed_balance > 0;
    return p.ir;
}
