/* graft info: a model's header, inputs, outputs and ops. The text is made from the JSON, so the two agree. */
#include "cli/cli.h"

#include <inttypes.h>

static const struct usage usage = {
    .operands = "MODEL...",
    .summary = "Shows a model's header, inputs and outputs, and counts its ops, in bodies and functions too.",
    .examples = "  graft info model.onnx --values\n"
                "  graft info model.onnx --json | jq .ops\n",
    .least = 1,
    .most = -1,
};

static json_t *describe_header(const graft_model *model)
{
    static const char *const keys[] = {"ir_version", "producer_name", "producer_version", "domain", "model_version"};
    json_t *header = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *value = graft_model_property(model, keys[i]);
        if (value && *value)
            json_object_set_new(header, keys[i], json_text(value));
    }
    return header;
}

static void set_member(json_t *object, const char *name, json_t *value)
{
    g_autofree char *key = g_utf8_make_valid(name, -1);
    json_object_set_new(object, key, value);
}

static json_t *describe_opsets(const graft_graph *graph)
{
    json_t *opsets = json_object();
    const char *domain;
    int64_t version;
    for (int i = 0; graft_graph_import(graph, i, &domain, &version); i++)
        set_member(opsets, domain, json_integer(version));
    return opsets;
}

static json_t *describe_metadata(const graft_model *model)
{
    json_t *metadata = json_object();
    const char *key, *value;
    for (int i = 0; graft_model_metadata(model, i, &key, &value); i++)
        set_member(metadata, key, json_text(value));
    return metadata;
}

static json_t *describe_value(const graft_value *value)
{
    const graft_type *declared = graft_value_declared_type(value);
    return json_pack("{so so}", "name", json_text(graft_value_name(value)), "type",
                     json_text(graft_type_text(declared ? declared : graft_value_type(value))));
}

/* Old files list every weight as an input. Those are constants, and are left out. */
static json_t *describe_inputs(const graft_graph *graph)
{
    json_t *inputs = json_array();
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *value = graft_graph_input(graph, i);
        if (graft_value_constant(value))
            continue;
        json_t *input = describe_value(value);
        json_object_set_new(input, "has_default", json_boolean(graft_value_stored(value)));
        json_array_append_new(inputs, input);
    }
    return inputs;
}

static json_t *describe_outputs(const graft_graph *graph)
{
    json_t *outputs = json_array();
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        json_array_append_new(outputs, describe_value(graft_graph_output(graph, i)));
    return outputs;
}

static void add_inferred(json_t *values, const graft_value *value)
{
    if (!value)
        return;
    int rank = graft_value_rank(value);
    json_t *shape = rank < 0 ? json_null() : json_array();
    for (int axis = 0; axis < rank; axis++) {
        graft_dim dim = graft_value_dim(value, axis);
        json_array_append_new(shape, dim.expr ? json_text(graft_dim_text(dim)) : json_integer(dim.size));
    }
    json_array_append_new(values, json_pack("{so so so}", "name", json_text(graft_value_name(value)), "type",
                                            json_text(graft_type_text(graft_value_type(value))), "shape", shape));
}

static json_t *describe_inferred(const graft_graph *graph)
{
    json_t *values = json_array();
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        add_inferred(values, graft_graph_input(graph, i));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++)
            add_inferred(values, graft_node_output(node, i));
    return values;
}

/* From the report of a run that does nothing, so that `info` and `run` count alike. */
static json_t *measure(const graft_host *host, graft_model *model)
{
    graft_pipeline *pipeline = graft_pipeline_of_passes((const char *[]){NULL});
    graft_plan *plan = graft_plan_new(host, pipeline, NULL);
    graft_run *run = graft_run_new(plan, model);
    json_auto_t *report = json_loads(graft_run_report(run), 0, NULL);
    graft_run_free(run);
    graft_plan_free(plan);
    graft_pipeline_free(pipeline);
    return json_incref(json_object_get(report, "before"));
}

static json_t *describe(const graft_host *host, graft_model *model, const char *path, bool values)
{
    const graft_graph *graph = graft_model_graph(model);
    json_t *info = json_pack("{so so so so so so so so si}", "path", json_text(path), "format",
                             json_text(graft_model_format(model)->name), "header", describe_header(model), "opsets",
                             describe_opsets(graph), "metadata", describe_metadata(model), "graph",
                             json_text(graft_graph_name(graph)), "inputs", describe_inputs(graph), "outputs",
                             describe_outputs(graph), "functions", graft_model_function_count(model));
    json_object_update_new(info, measure(host, model));
    if (values)
        json_object_set_new(info, "values", describe_inferred(graph));
    json_object_update_new(info, describe_inference(model));
    return info;
}

static void add_members(struct table *table, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        const char *text = json_string_value(value);
        if (!text)
            text = table_cell(table, "%" PRId64, (int64_t)json_integer_value(value));
        else if (g_utf8_strlen(text, -1) > 100)
            text = table_cell(table, "%.*s...", (int)(g_utf8_offset_to_pointer(text, 100) - text), text);
        table_add(table, key, text, NULL);
    }
}

static void print_header(json_t *info)
{
    struct table *table = table_new("ll");
    table_add(table, "format", text_at(info, "format"), NULL);
    table_add(table, "size", table_size(table, number_at(info, "bytes")), NULL);
    table_add(table, "parameters", table_cell(table, "%" PRId64, number_at(info, "parameters")), NULL);
    table_add(table, "graph", text_at(info, "graph"), NULL);
    add_members(table, json_object_get(info, "header"));
    const char *domain;
    json_t *version;
    json_object_foreach(json_object_get(info, "opsets"), domain, version) table_add(
        table, "opset",
        table_cell(table, "%s%s%" PRId64, domain, *domain ? " " : "", (int64_t)json_integer_value(version)), NULL);
    if (number_at(info, "functions"))
        table_add(table, "functions", table_cell(table, "%" PRId64, number_at(info, "functions")), NULL);
    print_line(stdout, "%s", text_at(info, "path"));
    table_print(table, "  ");
}

static void print_values(const char *title, const json_t *values)
{
    struct table *table = table_new("lll");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        table_add(table, text_at(value, "name"), text_at(value, "type"),
                  json_is_true(json_object_get(value, "has_default")) ? "has a default" : "", NULL);
    }
    printf("\n%s:\n", title);
    table_print(table, "  ");
}

static void print_members(const char *title, json_t *object, const char *alignment)
{
    struct table *table = table_new(alignment);
    add_members(table, object);
    if (json_object_size(object))
        printf("\n%s:\n", title);
    table_print(table, "  ");
}

static void print_info(json_t *info)
{
    print_header(info);
    print_members("Metadata", json_object_get(info, "metadata"), "ll");
    print_values("Inputs", json_object_get(info, "inputs"));
    print_values("Outputs", json_object_get(info, "outputs"));
    if (json_object_get(info, "values"))
        print_values("Values", json_object_get(info, "values"));
    g_autofree char *title = g_strdup_printf("Ops (%" PRId64 " in all)", number_at(info, "nodes"));
    print_members(title, json_object_get(info, "ops"), "lr");
    print_members("Cannot infer or evaluate", json_object_get(info, "cannot_infer"), "ll");
    print_members("Cannot evaluate", json_object_get(info, "cannot_evaluate"), "ll");
    json_decref(info);
}

int command_info(char **arguments)
{
    gboolean json = false, values = false;
    const GOptionEntry flags[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, one line for each model", NULL},
        {"values", 0, 0, G_OPTION_ARG_NONE, &values, "Show the inferred type of each value", NULL},
        {0}};
    struct setup setup = {0};
    graft_error *error = NULL;
    bool ready = setup_parse(&setup, &usage, flags, arguments, &error) && setup_host(&setup, &error);
    for (char **path = setup.operands; ready && !error && *path; path++) {
        g_autoptr(graft_model) model = graft_model_load(setup.host, *path, NULL, &error);
        if (model)
            (json ? print_json : print_info)(describe(setup.host, model, *path, values));
    }
    setup_clear(&setup);
    return finish_with(error);
}
