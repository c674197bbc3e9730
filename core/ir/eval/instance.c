#include "core/ir/eval/instance.h"

#include "core/ir/eval/recipe.h"
#include "core/ir/op/signature.h"

#define FOLD_BYTE_LIMIT (UINT64_C(1) << 30)

graft_node *instance_new(const graft_node *node, const graft_tensor *const *inputs)
{
    size_t input_count = (size_t)node->input_count, output_count = (size_t)node->output_count;
    graft_node *instance = g_malloc0(sizeof *instance + (input_count + output_count) * sizeof(graft_value) +
                                     input_count * sizeof(graft_use) + output_count * sizeof(graft_value *));
    graft_value *values = (graft_value *)(instance + 1);
    *instance = *node;
    instance->previous = instance->next = NULL;
    instance->kept = instance->owns_details = false;
    instance->inputs = (graft_use *)(values + input_count + output_count);
    instance->outputs = (graft_value **)(instance->inputs + input_count);
    for (size_t i = 0; i < input_count; i++, values++) {
        *values = (graft_value){
            .name = graft_value_name(node->inputs[i].value), .details = &no_value_details, .graph = node->graph};
        values->stored = inputs[i] ? graft_tensor_retain(inputs[i]) : NULL;
        instance->inputs[i] = (graft_use){.value = inputs[i] ? values : NULL, .node = instance};
    }
    for (size_t i = 0; i < output_count; i++, values++) {
        *values = (graft_value){.name = "",
                                .details = &no_value_details,
                                .graph = node->graph,
                                .producer = instance,
                                .index = (uint32_t)i,
                                .is_in_instance = true};
        instance->outputs[i] = node->outputs[i] ? values : NULL;
    }
    return instance;
}

void instance_free(graft_node *instance)
{
    for (int i = 0; instance && i < instance->input_count; i++)
        if (instance->inputs[i].value)
            graft_tensor_release(instance->inputs[i].value->stored);
    g_free(instance);
}

static void prepare(graft_call *call)
{
    graft_node *instance = call->node;
    call_infer(call);
    if (call->random)
        graft_call_fail(call, "its result is random");
    if (instance->has_unknown_attr)
        graft_call_fail(call, "it has an attribute that its op lacks");
    for (int i = 0; i < instance->attr_count; i++)
        if (instance->attrs[i]->reference)
            graft_call_fail(call, "its '%s' depends on the caller", instance->attrs[i]->name);
    for (int i = 0; i < instance->output_count; i++)
        if (instance->outputs[i])
            instance->outputs[i]->type = call->results[i].type;
}

/* Inference alone gives the results of some ops. */
static bool is_answered(graft_call *call)
{
    bool answered = true;
    for (int i = 0; i < call->node->output_count; i++) {
        struct result *result = &call->results[i];
        if (call->node->details->body_count) { /* what holds for the bodies was inferred for other inputs */
            g_clear_pointer(&result->tensor, graft_tensor_release);
            result->items = NULL;
        }
        if (result->items && !result->tensor)
            result->tensor = call_take_tensor(call, i);
        answered &= !call->node->outputs[i] || result->tensor;
    }
    return answered;
}

static void take_results(graft_call *call, graft_tensor **outputs)
{
    int count = call->node->output_count;
    for (int i = 0; i < count && !call->failure; i++) {
        if (!call->node->outputs[i])
            continue;
        outputs[i] = call_take_tensor(call, i);
        if (!outputs[i])
            graft_call_fail(call, "its kernel gives no output %d of type %s", i,
                            graft_type_text(call->results[i].type));
    }
    for (int i = 0; i < count && call->failure; i++)
        g_clear_pointer(&outputs[i], graft_tensor_release);
}

/* An empty tensor takes no memory, yet a kernel may walk along its other axes. */
static void charge_if_empty(graft_call *call, const graft_value *operand)
{
    int64_t shape[GRAFT_MAX_RANK];
    if (!operand || type_static_shape(graft_value_type(operand), shape) != 0)
        return;
    double positions = 1;
    for (int axis = 0; axis < graft_value_rank(operand); axis++)
        positions *= (double)MAX(shape[axis], 1);
    graft_call_charge(call, positions);
}

static void compute_now(graft_call *call)
{
    for (int i = 0; i < call->node->input_count; i++)
        charge_if_empty(call, call->node->inputs[i].value);
    for (int i = 0; i < call->node->output_count; i++)
        charge_if_empty(call, call->node->outputs[i]);
    if (call->failure)
        return;
    /* Blocks are not held against a limit of bytes. */
    graft_tensor *result = call->bytes_left == UINT64_MAX ? compute_in_blocks(call->node) : NULL;
    if (result)
        call->results[0].tensor = result;
    else
        call_compute(call);
}

char *node_run(const graft_node *node, const graft_tensor *const *inputs, struct evaluation *evaluation,
               graft_tensor **outputs)
{
    if (!node->definition)
        return g_strdup(node->details->fault ? node->details->fault : "it has no kernel");
    graft_node *instance = instance_new(node, inputs);
    graft_call call;
    call_init(&call, instance);
    call.bytes_left = evaluation->byte_limit;
    prepare(&call);
    bool answered = call.failure || is_answered(&call);
    call.evaluation = evaluation;
    if (!answered && !instance->definition->op->compute)
        graft_call_fail(&call, "%s has no kernel", instance->op->text);
    else if (!answered && evaluation->lazy && recipe_suits(instance))
        call.results[0].tensor = recipe_new(instance, &call.failure);
    else if (!answered)
        compute_now(&call);
    evaluation->is_exhausted |= call.is_exhausted;
    evaluation->is_uncovered |= call.is_uncovered;
    take_results(&call, outputs);
    char *failure = g_steal_pointer(&call.failure);
    call_clear(&call);
    instance_free(instance);
    return failure;
}

char *node_fold_with(const graft_node *node, int input, const graft_tensor *tensor, graft_tensor **outputs)
{
    g_autofree const graft_tensor **inputs = g_new(const graft_tensor *, node->input_count + 1);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i == input ? tensor : graft_value_known(node->inputs[i].value);
    struct evaluation evaluation = {.byte_limit = FOLD_BYTE_LIMIT, .lazy = true};
    return node_run(node, inputs, &evaluation, outputs);
}

char *node_fold(const graft_node *node, graft_tensor **outputs)
{
    return node_fold_with(node, -1, NULL, outputs);
}
