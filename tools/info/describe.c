/* What `graft info` says of a model, as JSON. */
#include "tools/common/captions.h"
#include "tools/common/costs.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/info/info.h"

#include <graft/op.h>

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
    return json_pack("{so so}", "name", json_text(graft_value_name(value)), "type", json_text(type_to_show(value)));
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
    g_autoptr(graft_pipeline) pipeline = graft_pipeline_of_passes((const char *[]){NULL});
    g_autoptr(graft_plan) plan = graft_plan_new(host, pipeline, NULL);
    g_autoptr(graft_run) run = graft_run_new(plan, model);
    json_auto_t *report = json_loads(graft_run_report(run), 0, NULL);
    return json_incref(json_object_get(report, "before"));
}

/* Keeps the first reason for each op. */
static void add_reason(json_t *reasons, const graft_node *node, const char *reason)
{
    g_autofree char *op = g_utf8_make_valid(graft_node_op(node), -1);
    if (!json_object_get(reasons, op))
        json_object_set_new(reasons, op, json_text(reason));
}

static void note_unsupported(json_t *not_inferred, json_t *not_evaluated, const graft_node *node)
{
    if (graft_node_fault(node))
        add_reason(not_inferred, node, graft_node_fault(node));
    if (graft_node_has_trait(node, GRAFT_OP_RANDOM))
        add_reason(not_evaluated, node, "it is random");
    else if (graft_node_version(node) > 0 && !graft_node_function(node) &&
             !graft_node_has_trait(node, GRAFT_OP_HAS_KERNEL) && !graft_node_has_trait(node, GRAFT_OP_CONSTANT))
        add_reason(not_evaluated, node, "it has no kernel");
}

static json_t *describe_inference(const graft_model *model)
{
    json_t *not_inferred = json_object(), *not_evaluated = json_object();
    int64_t parameters = 0;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_value *stored = NULL; (stored = graft_graph_next_stored(graph, stored));)
            parameters += graft_tensor_count(graft_value_stored(stored));
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            if (graft_node_has_trait(node, GRAFT_OP_CONSTANT))
                parameters += graft_tensor_count(graft_value_constant(graft_node_output(node, 0)));
            note_unsupported(not_inferred, not_evaluated, node);
        }
    }
    return json_pack("{sI so so}", "parameters", (json_int_t)parameters, "cannot_infer", not_inferred,
                     "cannot_evaluate", not_evaluated);
}

json_t *describe_model(const graft_host *host, graft_model *model, const char *path, bool values)
{
    const graft_graph *graph = graft_model_graph(model);
    json_t *info = json_pack("{so so so so so so so so si}", "path", json_text(path), "format",
                             json_text(graft_model_format(model)->name), "header", describe_header(model), "opsets",
                             describe_opsets(graph), "metadata", describe_metadata(model), "graph",
                             json_text(graft_graph_name(graph)), "inputs", describe_inputs(graph), "outputs",
                             describe_outputs(graph), "functions", graft_model_function_count(model));
    json_object_update_new(info, measure(host, model));
    json_object_update_new(info, find_costs(model, NULL));
    if (values)
        json_object_set_new(info, "values", describe_inferred(graph));
    json_object_update_new(info, describe_inference(model));
    return info;
}
