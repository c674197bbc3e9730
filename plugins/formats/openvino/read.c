/* From checked layers to the model. */
#include "mappings.h"

struct importer {
    graft_model *model;
    struct ir_model *ir;
    GHashTable *owners; /* each name in use, with the port that has it */
    GPtrArray *tensors;
    int64_t last_suffix;
    bool has_opaque_layers;
};

static void build_graph(struct importer *im, const struct ir_graph *from, graft_graph *graph);

static void visit_outputs(struct importer *im, const struct ir_graph *graph,
                          void (*visit)(struct importer *im, struct ir_port *port))
{
    for (struct ir_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++)
        for (int i = 0; i < layer->output_count; i++)
            visit(im, &layer->outputs[i]);
    for (struct ir_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++)
        for (const struct ir_graph *body = layer->bodies; body; body = body->next)
            visit_outputs(im, body, visit);
}

/* Of a port's names, the one that `preferred` spells comes first: OpenVINO lists them in no useful order. */
static void claim_names(struct importer *im, struct ir_port *port, const char *preferred)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    split_names(xml_attribute(port->element, "names"), names);
    for (guint i = 0; i < names->len; i++) {
        if (g_hash_table_contains(im->owners, names->pdata[i]) ||
            (preferred && strcmp(names->pdata[i], preferred) != 0))
            continue;
        const char *name = copy_text(im->model, names->pdata[i]);
        g_hash_table_insert(im->owners, (char *)name, port);
        if (!port->value_name)
            port->value_name = name;
    }
}

static void claim_tensor_names(struct importer *im, struct ir_port *port)
{
    claim_names(im, port, port->layer->name);
    claim_names(im, port, NULL);
}

/* Takes one of the port's names for the output, if the Result says which. A port that is an input, or gives an earlier
 * output, has its name already, and an Identity will give this one. */
static void claim_output_name(struct importer *im, struct ir_layer *result)
{
    struct ir_port *port = result->inputs->source;
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
    split_names(xml_attribute(result->element, "output_names"), own);
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(g_free);
    split_names(xml_attribute(port->element, "names"), listed);
    size_t suffix = g_str_has_suffix(result->name, RESULT_SUFFIX) ? strlen(RESULT_SUFFIX) : 0;
    g_autofree char *stem = g_strndup(result->name, strlen(result->name) - suffix);

    const char *name = own->len ? own->pdata[0] : NULL;
    if (g_ptr_array_find_with_equal_func(own, port->layer->name, g_str_equal, NULL) && !port->value_name)
        name = port->layer->name;
    if (g_ptr_array_find_with_equal_func(own->len ? own : listed, stem, g_str_equal, NULL))
        name = stem;
    if (!name || g_hash_table_contains(im->owners, name))
        return;
    result->output_name = copy_text(im->model, name);
    g_hash_table_insert(im->owners, (char *)result->output_name, NULL);
    if (!port->value_name)
        port->value_name = result->output_name;
}

static void claim_interface_names(struct importer *im, const struct ir_graph *graph)
{
    struct ir_layer *end = graph->layers + graph->layer_count;
    for (struct ir_layer *layer = graph->layers; layer < end; layer++)
        if (layer->kind == LAYER_PARAMETER)
            claim_names(im, layer->outputs, layer->name);
    for (struct ir_layer *layer = graph->layers; layer < end; layer++)
        if (layer->kind == LAYER_RESULT)
            claim_output_name(im, layer);
}

/* A name for graft's own use, which is never written to an IR file. */
static const char *invent_name(struct importer *im, const char *stem)
{
    g_autofree char *name = g_strdup(stem);
    while (!*name || g_hash_table_contains(im->owners, name)) {
        g_free(name);
        name = g_strdup_printf("%s:%" G_GINT64_FORMAT, stem, ++im->last_suffix);
    }
    const char *lasting = copy_text(im->model, name);
    g_hash_table_insert(im->owners, (char *)lasting, NULL);
    return lasting;
}

static void name_after_layer(struct importer *im, struct ir_port *port)
{
    if (!port->value_name)
        port->value_name = invent_name(im, port->layer->name);
}

static void describe_value(struct importer *im, graft_value *value, const struct ir_port *port)
{
    graft_build_value_origin(value, port);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    split_names(xml_attribute(port->element, "names"), names);
    for (guint i = 0; i < names->len; i++)
        if (g_hash_table_lookup(im->owners, names->pdata[i]) == port && strcmp(names->pdata[i], port->value_name) != 0)
            graft_build_alias(value, names->pdata[i]);
}

/* Only the model's inputs declare a type. OpenVINO infers all others anew. */
static void build_input(struct importer *im, graft_graph *graph, const struct ir_port *port)
{
    graft_value *value = graft_build_input(graph, port->value_name);
    describe_value(im, value, port);
    if (port->layer->graph != im->ir->main)
        return;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int i = 0; i < port->rank; i++)
        dims[i] = port->dims[i] < 0 ? graft_dim_unknown() : graft_dim_of(port->dims[i]);
    graft_build_declare(value, graft_type_tensor(im->model, port->dtype, port->rank, dims));
}

static struct reading start_reading(const struct importer *im, const struct ir_layer *layer)
{
    return (struct reading){
        .model = im->model, .ir = im->ir, .layer = layer, .tensors = im->tensors, .output_count = layer->output_count};
}

/* A constant is stored once something reads it as it is. One that only became an attribute never is. */
static const char *use_port(struct importer *im, graft_graph *graph, struct ir_port *port)
{
    if (port->is_stored || (port->layer->kind != LAYER_CONST && port->layer->kind != LAYER_DECOMPRESSION))
        return port->value_name;
    struct reading r = start_reading(im, port->layer);
    graft_value *value = graft_build_stored(graph, port->value_name, constant_of(&r, port));
    describe_value(im, value, port);
    if (port->layer->is_kept)
        graft_build_pin(value);
    port->is_stored = true;
    return port->value_name;
}

static const char *store_derived(struct importer *im, graft_graph *graph, struct ir_layer *layer, int operand,
                                 const graft_tensor *tensor)
{
    const char *name = invent_name(im, layer->name);
    struct derived_constant *constant = graft_build_alloc(im->model, sizeof *constant);
    *constant = (struct derived_constant){operand, graft_build_stored(graph, name, tensor), derived_hash(tensor),
                                          layer->derived};
    layer->derived = constant;
    return name;
}

uint64_t derived_hash(const graft_tensor *tensor)
{
    return tensor && graft_tensor_count(tensor) <= MAX_LIST ? graft_tensor_hash(tensor) : 0;
}

static void gather_inputs(struct importer *im, graft_graph *graph, struct ir_layer *layer, const struct reading *r,
                          GPtrArray *names)
{
    for (int i = 0; i < layer->input_count; i++) {
        if (i < MAX_OPERANDS)
            layer->inputs[i].assumed = r->assumed[i];
        layer->inputs[i].operand = r->operand_count ? -1 : i;
        if (!r->operand_count)
            g_ptr_array_add(names, (char *)use_port(im, graph, layer->inputs[i].source));
    }
    for (int i = 0; i < r->operand_count; i++) {
        const struct operand *operand = &r->operands[i];
        const char *name = operand->made ? store_derived(im, graph, layer, i, operand->made) : "";
        if (operand->port >= 0) {
            layer->inputs[operand->port].operand = i;
            name = use_port(im, graph, layer->inputs[operand->port].source);
        }
        g_ptr_array_add(names, (char *)name);
    }
}

static void add_text_attribute(struct importer *im, graft_node *node, const char *name, const char *text)
{
    graft_string string = {text, strlen(text)};
    graft_build_add_attr(node, graft_build_attr(im->model, name, GRAFT_ATTR_STRING, &string, 1, NULL));
}

static void describe_opaque(struct importer *im, graft_node *node, const struct ir_layer *layer)
{
    const char *version = xml_attribute(layer->element, "version");
    im->has_opaque_layers = true;
    add_text_attribute(im, node, "version", version ? version : "");
    for (const char **pair = layer->data ? layer->data->attributes : NULL; pair && *pair; pair += 2)
        if (strcmp(pair[0], "version") != 0)
            add_text_attribute(im, node, pair[0], pair[1]);
    for (const struct ir_graph *from = layer->bodies; from; from = from->next) {
        graft_graph *body = graft_build_body(im->model, from->element->name);
        build_graph(im, from, body);
        graft_build_add_attr(
            node, graft_build_attr(im->model, from->element->name, GRAFT_ATTR_GRAPH, (const void *)&body, 1, NULL));
    }
}

static void build_node(struct importer *im, graft_graph *graph, struct ir_layer *layer)
{
    struct reading r = start_reading(im, layer);
    const struct mapping *mapping = map_layer(&r);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    gather_inputs(im, graph, layer, &r, inputs);
    for (int i = 0; i < r.output_count; i++)
        g_ptr_array_add(outputs, (char *)layer->outputs[i].value_name);

    const char *domain = LAYER_DOMAIN, *type = layer->type;
    if (mapping) {
        domain = mapping->op ? "" : IR_DOMAIN;
        type = mapping->op ? mapping->op : mapping->type;
    }
    graft_node *node = graft_build_node(graph, domain, type, layer->name, (const char *const *)inputs->pdata,
                                        (int)inputs->len, (const char *const *)outputs->pdata, (int)outputs->len);
    graft_build_node_origin(node, layer);
    for (int i = 0; i < r.attribute_count; i++)
        graft_build_add_attr(node, r.attributes[i]);
    if (!mapping)
        describe_opaque(im, node, layer);
    if (layer->is_kept || ir_is_sink(layer))
        graft_build_keep(node);
    for (int i = 0; i < r.output_count; i++)
        describe_value(im, graft_build_find(graph, layer->outputs[i].value_name), &layer->outputs[i]);
}

static void build_output(struct importer *im, graft_graph *graph, const struct ir_layer *result)
{
    const char *name = use_port(im, graph, result->inputs->source);
    if (result->output_name && result->output_name != name) {
        graft_build_node_origin(graft_build_node(graph, "", "Identity", "", &name, 1, &result->output_name, 1), result);
        name = result->output_name;
    }
    graft_build_output(graph, name);
}

static void build_graph(struct importer *im, const struct ir_graph *from, graft_graph *graph)
{
    graft_build_graph_origin(graph, from);
    for (struct ir_layer *layer = from->layers; layer < from->layers + from->layer_count; layer++) {
        if (layer->kind == LAYER_PARAMETER)
            build_input(im, graph, layer->outputs);
        else if (layer->kind == LAYER_RESULT)
            build_output(im, graph, layer);
        else if (layer->kind == LAYER_OP)
            build_node(im, graph, layer);
        else if (!layer->outputs->is_read)
            use_port(im, graph, layer->outputs);
        g_ptr_array_set_size(im->tensors, 0);
    }
}

/* The model's rt_info is a tree. Its leaves become metadata, with their paths as keys. */
static void build_metadata(graft_model *model, const struct xml *parent, const char *prefix)
{
    for (const struct xml *entry = parent ? parent->child : NULL; entry; entry = entry->next) {
        const char *name = xml_attribute(entry, "name"), *value = xml_attribute(entry, "value");
        g_autofree char *key = g_strconcat(prefix, *prefix ? "/" : "", name ? name : entry->name, NULL);
        if (value)
            graft_build_metadata(model, key, value);
        build_metadata(model, entry, key);
    }
}

bool ir_read(graft_reader *reader)
{
    struct importer im = {.model = graft_reader_model(reader), .ir = ir_parse(reader)};
    if (!im.ir)
        return false;
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    im.owners = owners;
    g_autoptr(GPtrArray) tensors = g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
    im.tensors = tensors;
    claim_interface_names(&im, im.ir->main);
    visit_outputs(&im, im.ir->main, claim_tensor_names);
    visit_outputs(&im, im.ir->main, name_after_layer);

    const struct xml *root = im.ir->main->element;
    const char *name = xml_attribute(root, "name");
    graft_graph *graph = graft_build_main(im.model, name && *name ? name : "model");
    graft_build_import(graph, "", ONNX_OPSET);
    graft_build_import(graph, IR_DOMAIN, 1);
    graft_build_property(im.model, "ir_version", ONNX_IR_VERSION);
    graft_build_model_origin(im.model, im.ir);
    build_metadata(im.model, xml_child(root, "rt_info"), "");
    build_graph(&im, im.ir->main, graph);
    if (im.has_opaque_layers)
        graft_build_import(graph, LAYER_DOMAIN, 1);
    return true;
}
