/* Inferring nodes, bodies and whole models. */
#include "core/ir/infer/infer.h"

#include "core/base/shape/shape.h"
#include "core/ir/eval/instance.h"
#include "core/ir/graph/clone.h"
#include "core/ir/infer/rounding.h"
#include "core/ir/op/call.h"

#include <string.h>

/* Results of up to this many elements are computed during inference, if the inputs are as small and are known. */
enum { MOST_KNOWN_ELEMENTS = 1024 };
/* One equality between axes may reveal the next. The limit keeps the time linear. */
enum { MOST_ROUNDS = 8 };

static graft_dim as_hint(graft_dim dim, bool contained, const void *model)
{
    (void)contained;
    const graft_format *format = ((const graft_model *)model)->format;
    bool exact = format && (format->flags & GRAFT_FORMAT_EXACT_SHAPES);
    return exact && graft_dim_is_static(dim) && dim.size >= 0 ? dim : graft_dim_unknown();
}

/* Declared extents go stale when a model is edited by hand; element types and ranks hardly do. */
static const graft_type *hinted_type(const graft_value *value)
{
    const graft_model *model = value->graph->model;
    return value->graph->root == model->main ? type_map_dims(model, value->details->declared, as_hint, model) : NULL;
}

static const graft_type *with_hinted_dtype(const graft_value *value, const graft_type *type)
{
    if (!value->details->declared || (graft_type_kind(type) && (graft_type_dtype(type) || graft_type_element(type))))
        return type;
    const graft_type *hint = hinted_type(value);
    if (graft_type_kind(hint) != GRAFT_KIND_TENSOR)
        return type;
    return graft_type_tensor(value->graph->model, graft_type_dtype(hint), graft_type_rank(type), graft_type_dims(type));
}

static void infer_nodes(graft_graph *graph)
{
    FOR_EACH_NODE(node, graph)
        node_infer(node, INFER_AFRESH, NULL);
}

static void infer_body(graft_graph *body, const graft_type *const *types, bool afresh)
{
    guint count = body->inputs->len;
    bool same = body->given_types && !afresh;
    if (!body->given_types)
        body->given_types = ARENA_NEW(&body->model->arena, const graft_type *, count);
    for (guint i = 0; i < count; i++) {
        graft_value *input = body->inputs->pdata[i];
        const graft_type *type = types ? with_hinted_dtype(input, types[i]) : hinted_type(input);
        same &= body->given_types[i] == type;
        body->given_types[i] = type;
    }
    body->inferred_by_owner = true;
    if (same)
        return;
    for (guint i = 0; i < count; i++)
        value_learn(body->inputs->pdata[i], (struct facts){.type = body->given_types[i]}, INFER_AFRESH);
    infer_nodes(body);
}

void graft_call_infer_body(graft_call *call, const graft_graph *body, const graft_type *const *inputs)
{
    if (body && body->owner == call->node) /* an instance shares the bodies of its node, and leaves them alone */
        infer_body((graft_graph *)body, inputs, call->afresh);
}

static void infer_function_call(graft_call *call)
{
    graft_node *node = call->node;
    if (node->input_count > (int)node->details->function->inputs->len ||
        node->output_count > graft_graph_output_count(node->details->function)) {
        graft_call_fail(call, "it has more inputs or outputs than its function");
        return;
    }
    graft_graph *expansion = call_expansion(node);
    if (!expansion) {
        graft_call_fail(call, "calls nest too deeply, or multiply too much, to be followed");
        return;
    }
    for (guint i = 0; i < expansion->inputs->len; i++) {
        const graft_value *argument = graft_node_input(node, (int)i);
        graft_value *input = expansion->inputs->pdata[i];
        input->is_input = false; /* so that what is known of the argument can be read from it */
        struct facts facts = {graft_value_type(argument), argument ? argument->items : NULL,
                              graft_value_known(argument)};
        value_learn(input, facts, INFER_AFRESH);
    }
    infer_nodes(expansion);
    for (int i = 0; i < node->output_count; i++) {
        const graft_value *output = graft_graph_output(expansion, i);
        call->results[i].type = graft_value_type(output);
        call->results[i].items = output ? output->items : NULL;
    }
}

static bool is_small_tensor(const graft_type *type)
{
    int64_t shape[GRAFT_MAX_RANK], count = type_static_shape(type, shape);
    return count >= 0 && count <= MOST_KNOWN_ELEMENTS;
}

static bool is_worth_computing(const graft_call *call)
{
    const graft_node *node = call->node;
    if (call->random || node->foreign || node->details->body_count ||
        !graft_node_has_trait(node, GRAFT_OP_HAS_KERNEL) || graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const graft_value *input = node->inputs[i].value;
        if (input && (!graft_value_known(input) || graft_tensor_count(graft_value_known(input)) > MOST_KNOWN_ELEMENTS))
            return false;
    }
    bool missing = false;
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        if (!is_small_tensor(call->results[i].type))
            return false;
        missing |= !call->results[i].tensor && (call->afresh || !node->outputs[i]->known);
    }
    return missing;
}

static void find_known_results(graft_call *call)
{
    graft_node *node = call->node;
    for (int i = 0; i < node->output_count; i++) {
        if (call->results[i].items && reads_approximation(node))
            call->results[i].items = NULL; /* only the kernel can be tried on nearby inputs */
        if (call->results[i].items && !call->results[i].tensor)
            call->results[i].tensor = call_take_tensor(call, i);
    }
    if (!is_worth_computing(call))
        return;
    g_autofree graft_tensor **tensors = g_new0(graft_tensor *, node->output_count);
    struct work_meter meter;
    work_start_fold(&meter, node, node, FOLD_WORK_LIMIT);
    g_free(node_fold(node, tensors)); /* a kernel that refuses leaves the results unknown */
    bool is_certain = !hinges_on_rounding(node, tensors);
    is_certain &= work_stop(&meter);
    for (int i = 0; i < node->output_count; i++) {
        graft_call_set_tensor(call, i, is_certain ? tensors[i] : NULL);
        g_clear_pointer(&tensors[i], graft_tensor_release);
    }
}

static graft_dim unknown_if_inner(graft_dim dim, bool contained, const void *graph)
{
    (void)contained;
    return dim_depth(dim) > ((const graft_graph *)graph)->depth ? graft_dim_unknown() : dim;
}

static bool settle(const graft_call *call, graft_value *output, enum inference inference)
{
    const graft_node *node = call->node;
    const struct result *result = &call->results[output->index];
    struct facts facts = {result->type, result->items, result->tensor};
    graft_dim items[GRAFT_MAX_ITEMS];
    if (node->details->body_count || node->details->function) {
        int64_t shape[GRAFT_MAX_RANK], count = facts.items ? type_static_shape(facts.type, shape) : 0;
        for (int64_t i = 0; i < count; i++)
            items[i] = unknown_if_inner(facts.items[i], false, node->graph);
        facts.items = facts.items ? items : NULL;
        facts.type = type_map_dims(node_model(node), facts.type, unknown_if_inner, node->graph);
    }
    if (node->details->fault)
        facts = (struct facts){node->definition || (facts.type && !node->details->function) ? facts.type
                                                                                            : hinted_type(output),
                               NULL, NULL};
    else if (node->foreign || graft_tensor_kind(facts.known) != GRAFT_KIND_TENSOR)
        facts = (struct facts){facts.type, node->foreign ? NULL : facts.items, NULL};
    facts.type = with_hinted_dtype(output, facts.type);
    bool changed = value_learn(output, facts, inference);
    note_approximation(output);
    return changed;
}

bool node_infer(graft_node *node, enum inference inference, GPtrArray *changed)
{
    graft_call call;
    call_init(&call, node);
    call.afresh = inference == INFER_AFRESH;
    for (int i = 0; i < node->details->body_count; i++)
        node->details->bodies[i]->inferred_by_owner = false;
    if (node->definition)
        call_infer(&call);
    else if (node->details->function)
        infer_function_call(&call);
    const graft_format *format = node_model(node)->format;
    if (format && format->infer && node->original && node->origin && !call.failure)
        format->infer(&call);
    if ((node->definition || node->details->function) && g_strcmp0(node->details->fault, call.failure) != 0)
        node_edit(node)->fault = arena_text(&node_model(node)->arena, call.failure);
    node->random = call.random;
    node->step_inputs = call.step_inputs;
    for (int i = 0; i < node->details->body_count; i++)
        if (!node->details->bodies[i]->inferred_by_owner || call.failure)
            infer_body(node->details->bodies[i], NULL, call.afresh && !node->details->bodies[i]->inferred_by_owner);
    if (!node->details->fault)
        find_known_results(&call);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && settle(&call, node->outputs[i], inference) && changed)
            g_ptr_array_add(changed, node->outputs[i]);
    bool version_lacks = call.version_lacks;
    call_clear(&call);
    return version_lacks;
}

static graft_dim as_input_dim(graft_dim dim, bool contained, const void *data)
{
    const graft_model *model = data;
    if (graft_dim_is_static(dim) && dim.size >= 0)
        return dim;
    if (contained)
        return graft_dim_unknown();
    bool named = dim.expr && !graft_dim_is_unknown(dim);
    if (named && model->dim_names == NAMES_ARE_TRUSTED)
        return dim;
    return dim_new_input(model->shapes, named ? graft_dim_text(dim) : NULL);
}

static graft_dim as_unknown(graft_dim dim, bool contained, const void *data)
{
    (void)dim, (void)contained, (void)data;
    return graft_dim_unknown();
}

static const graft_type *accepted_type(const graft_value *input)
{
    const graft_model *model = input->graph->model;
    bool is_open = model->may_be_reshaped && !input->has_final_extents;
    return is_open ? type_map_dims(model, input->details->declared, as_unknown, NULL) : input->details->declared;
}

void model_infer_now(graft_model *model)
{
    if (!model->main || model->main->state != LIVE)
        return;
    model->inferred = true;
    for (guint i = 0; i < model->main->inputs->len; i++) {
        graft_value *input = model->main->inputs->pdata[i];
        value_learn(input, (struct facts){.type = type_map_dims(model, accepted_type(input), as_input_dim, model)},
                    INFER_AFRESH);
    }
    model_infer_again(model);
}

void model_infer_again(graft_model *model)
{
    g_autoptr(GArray) constraints = g_array_new(false, false, sizeof(struct dim_constraint));
    model->constraints = constraints;
    int rounds = 0;
    do {
        constraints->len = 0;
        model->may_infer_more = false;
        infer_nodes(model->main);
    } while (++rounds < MOST_ROUNDS && unite_input_dims(model, constraints));
    model->constraints = NULL;
    for (guint i = 0; i < model->functions->len; i++)
        infer_nodes(model->functions->pdata[i]);
}

/* Nodes are taken in the order of the outermost graph, so that most are inferred just once. */
static int compare_position(const void *first, const void *second, void *unused)
{
    (void)unused;
    const graft_node *a = first, *b = second;
    int deeper = a->graph->depth - b->graph->depth;
    while (a->graph != b->graph && (a->graph->owner || b->graph->owner)) {
        if (a->graph->depth >= b->graph->depth)
            a = a->graph->owner;
        else
            b = b->graph->owner;
    }
    return a == b ? -deeper : (a->order > b->order) - (a->order < b->order);
}

static void await_inference(GSequence *queue, graft_node *node)
{
    if (node && node == node->graph->sink)
        node = node->graph->owner;
    if (!node || node->state != LIVE || node->awaits_inference)
        return;
    node->awaits_inference = true;
    g_sequence_insert_sorted(queue, node, compare_position, NULL);
}

void infer_downstream(const GPtrArray *nodes, enum inference inference)
{
    if (!nodes->len)
        return;
    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++)
        await_inference(queue, nodes->pdata[i]);
    while (!g_sequence_is_empty(queue)) {
        GSequenceIter *first = g_sequence_get_begin_iter(queue);
        graft_node *node = g_sequence_get(first);
        g_sequence_remove(first);
        node->awaits_inference = false;
        g_ptr_array_set_size(changed, 0);
        node_infer(node, inference, changed);
        for (guint i = 0; i < changed->len; i++)
            FOR_EACH_USE(use, (graft_value *)changed->pdata[i])
                await_inference(queue, use->node);
    }
}
