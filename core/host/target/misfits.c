/* What keeps a model from running on the plan's target, as JSON and in words. */
#include "core/host/target/lowering.h"
#include "core/host/target/target.h"
#include "core/ir/infer/infer.h"

enum { MOST_NAMED_NODES = 5, MOST_WORDED_GROUPS = 10 };

static void add_problem(json_t *problems, const char *format, ...) GRAFT_PRINTF(2, 3);
static void add_problem(json_t *problems, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(problems, text_to_json(text));
}

static bool is_static(const graft_value *value)
{
    return graft_dim_is_static(graft_value_count(value));
}

/* Why the lowering that converts the whole model has not run, for the caller to free; or NULL. */
static char *describe_withheld_conversion(const graft_plan *plan)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        if (plan_stage_of(plan, step)->lowers && step_lowers_model(step) && step->disabled_by)
            return lowering_describe_withheld(step);
    }
    return NULL;
}

static void check_opset(const graft_plan *plan, const graft_model *model, json_t *problems)
{
    const struct target *target = plan->target;
    int64_t opset = graft_graph_opset(model->main, "");
    int64_t nearest = CLAMP(opset, target->opsets.oldest, target->opsets.newest);
    if (!opset || opset == nearest)
        return;
    g_autofree char *withheld = describe_withheld_conversion(plan);
    add_problem(problems,
                "the model has opset %" G_GINT64_FORMAT ", and the nearest that %s takes is %" G_GINT64_FORMAT "%s%s",
                opset, target->name, nearest, withheld ? ", but " : "", withheld ? withheld : "");
}

/* Returns whether all are static. */
static bool check_inputs(const struct target *target, const graft_model *model, json_t *problems)
{
    size_t earlier = json_array_size(problems);
    for (int i = 0; graft_graph_input(model->main, i); i++) {
        const graft_value *input = graft_graph_input(model->main, i);
        if (!is_static(input))
            add_problem(problems, "%s needs static shapes, but the input '%s' is %s; --input-shape pins it",
                        target->name, input->name, graft_type_text(graft_value_declared_type(input)));
    }
    return json_array_size(problems) == earlier;
}

static bool has_static_results(const graft_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (graft_value_use_count(node->outputs[i]) && !is_static(node->outputs[i]))
            return false;
    return true;
}

/* All that follows such a node is dynamic too, and would only lengthen the list. */
static bool starts_dynamic_shapes(const graft_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && node->inputs[i].value->producer && !is_static(node->inputs[i].value))
            return false;
    return !has_static_results(node);
}

/* `groups` has an object for each reason and lowering. The first node stands for the rest in `obstacles`. */
static void add_node(json_t *groups, const graft_node *node, const char *reason, struct lowering *lowering)
{
    const char *choice = lowering ? lowering_choice(lowering, node) : NULL;
    g_autofree char *key = g_strjoin("\n", node->op->text, reason, choice, NULL);
    json_t *group = json_object_get(groups, key);
    if (!group) {
        group = json_pack("{so so si s[] so so}", "op", text_to_json(node->op->text), "reason", text_to_json(reason),
                          "count", 0, "nodes", "lowering", text_to_json(choice), "obstacles",
                          lowering && !choice ? lowering_obstacles(lowering, node) : json_array());
        json_object_set_new_nocheck(groups, key, group);
    }
    json_t *count = json_object_get(group, "count");
    json_integer_set(count, json_integer_value(count) + 1);
    if (json_integer_value(count) <= MOST_NAMED_NODES)
        json_array_append_new(json_object_get(group, "nodes"), text_to_json(graft_node_label(node)));
}

json_t *describe_misfits(const graft_plan *plan, struct lowering *lowering, graft_model *model)
{
    const struct target *target = plan->target;
    model_infer(model);
    json_t *problems = json_array();
    check_opset(plan, model, problems);
    bool checks_shapes = target->needs_static_shapes && check_inputs(target, model, problems);
    g_autofree char *dynamic = g_strdup_printf("%s needs static shapes, and that of the result is not", target->name);
    json_auto_t *groups = json_object();
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        if (!target_runs_graph(target, graph))
            continue;
        FOR_EACH_NODE(node, graph) {
            g_autofree char *reason = NULL;
            if (!target_has(target, node, &reason))
                add_node(groups, node, reason, lowering);
            else if (checks_shapes && !graph->root->domain && starts_dynamic_shapes(node))
                add_node(groups, node, dynamic, NULL);
        }
    }
    json_t *nodes = json_array();
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        json_array_append(nodes, json_object_iter_value(at));
    return json_pack("{so sb so so}", "name", text_to_json(target->name), "fits",
                     !json_array_size(problems) && !json_array_size(nodes), "problems", problems, "nodes", nodes);
}

static void append_texts(GString *text, const json_t *items, const char *first, const char *others)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        g_string_append_printf(text, "%s%s", i ? others : first, json_string_value(json_array_get(items, i)));
}

static void append_group(GString *text, const json_t *group)
{
    const json_t *nodes = json_object_get(group, "nodes");
    g_string_append_printf(text, "; %s", json_string_value(json_object_get(group, "reason")));
    append_texts(text, nodes, ", at ", ", ");
    json_int_t more = json_integer_value(json_object_get(group, "count")) - (json_int_t)json_array_size(nodes);
    if (more)
        g_string_append_printf(text, " and %" JSON_INTEGER_FORMAT " more", more);
    append_texts(text, json_object_get(group, "obstacles"), " (", "; ");
    if (json_array_size(json_object_get(group, "obstacles")))
        g_string_append_c(text, ')');
}

bool check_fit(const json_t *misfits, graft_error **error)
{
    if (json_is_true(json_object_get(misfits, "fits")))
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    append_texts(text, json_object_get(misfits, "problems"), "; ", "; ");
    const json_t *groups = json_object_get(misfits, "nodes");
    for (size_t i = 0; i < MIN(json_array_size(groups), MOST_WORDED_GROUPS); i++)
        append_group(text, json_array_get(groups, i));
    if (json_array_size(groups) > MOST_WORDED_GROUPS)
        g_string_append_printf(text, "; and %zu more kinds of node", json_array_size(groups) - MOST_WORDED_GROUPS);
    return graft_error_set(error, GRAFT_MODEL_FAILED, "the result does not fit the target %s: %s",
                           json_string_value(json_object_get(misfits, "name")), text->str + strlen("; "));
}
