/* Running the nodes between given and wanted values. */
#include "core/ir/eval/instance.h"
#include "core/ir/infer/infer.h"

#include <graft/eval.h>

struct frame {
    GHashTable *tensors;    /* by value */
    GHashTable *reads_left; /* by value; a tensor is released after its last */
    struct frame *outer;
    GPtrArray *reads;
};

static void release_tensor(void *tensor)
{
    graft_tensor_release(tensor);
}

static const graft_tensor *find_tensor(const struct frame *frame, const graft_value *value)
{
    for (; frame; frame = frame->outer) {
        const graft_tensor *tensor = g_hash_table_lookup(frame->tensors, value);
        if (tensor)
            return tensor;
    }
    return value->stored ? value->stored : graft_value_constant(value);
}

static void need_value(struct frame *frame, const graft_value *value, GPtrArray *needed)
{
    gsize reads = GPOINTER_TO_SIZE(g_hash_table_lookup(frame->reads_left, value));
    g_hash_table_insert(frame->reads_left, (void *)value, GSIZE_TO_POINTER(reads + 1));
    if (value->producer && !find_tensor(frame, value))
        g_ptr_array_add(needed, value->producer);
}

static void need_reads(graft_node *node, GPtrArray *needed, void *data)
{
    struct frame *frame = data;
    g_ptr_array_set_size(frame->reads, 0);
    node_reads(node, frame->reads);
    for (guint i = 0; i < frame->reads->len; i++)
        need_value(frame, frame->reads->pdata[i], needed);
}

static void finish_reads(struct frame *frame, const graft_node *node)
{
    g_ptr_array_set_size(frame->reads, 0);
    node_reads(node, frame->reads);
    for (guint i = 0; i < frame->reads->len; i++) {
        void *value = frame->reads->pdata[i];
        gsize reads = GPOINTER_TO_SIZE(g_hash_table_lookup(frame->reads_left, value)) - 1;
        g_hash_table_insert(frame->reads_left, value, GSIZE_TO_POINTER(reads));
        if (!reads)
            g_hash_table_remove(frame->tensors, value);
    }
}

static char *run_graph(struct evaluation *evaluation, const graft_graph *graph, const graft_tensor *const *inputs,
                       graft_tensor **outputs);

static char *run_call(struct evaluation *evaluation, const graft_node *node, const graft_tensor *const *inputs,
                      graft_tensor **outputs)
{
    if (node->details->fault || !node->details->expansion)
        return g_strdup(node->details->fault ? node->details->fault : "its function cannot be followed");
    const graft_graph *body = node->details->expansion;
    g_autofree const graft_tensor **arguments = g_new0(const graft_tensor *, body->inputs->len + 1);
    g_autofree graft_tensor **results = g_new0(graft_tensor *, body->sink->input_count + 1);
    for (int i = 0; i < node->input_count; i++)
        arguments[i] = inputs[i];
    char *failure = run_graph(evaluation, body, arguments, results);
    for (int i = 0; i < body->sink->input_count; i++)
        if (graft_node_output(node, i))
            outputs[i] = results[i];
        else
            g_clear_pointer(&results[i], graft_tensor_release);
    return failure;
}

static char *run_kernel(struct evaluation *evaluation, const graft_node *node, const graft_tensor *const *inputs,
                        graft_tensor **outputs)
{
    return (evaluation->run ? evaluation->run : node_run)(node, inputs, evaluation, outputs);
}

static char *run_node(struct evaluation *evaluation, const graft_node *node)
{
    struct frame *frame = evaluation->frame;
    if (!work_charge(node_model(node), NODE_WORK + (double)OPERAND_WORK * (node->input_count + node->output_count)))
        return g_strdup(TOO_MUCH_WORK);
    g_autofree const graft_tensor **inputs = g_new0(const graft_tensor *, node->input_count + 1);
    g_autofree graft_tensor **outputs = g_new0(graft_tensor *, node->output_count + 1);
    for (int i = 0; i < node->input_count; i++) {
        const graft_value *value = node->inputs[i].value;
        inputs[i] = value ? find_tensor(frame, value) : NULL;
        if (value && !inputs[i])
            return g_strdup_printf("no value is given for '%s'", value->name);
    }
    g_autofree char *failure = node->details->function ? run_call(evaluation, node, inputs, outputs)
                                                       : run_kernel(evaluation, node, inputs, outputs);
    if (failure)
        return g_strdup_printf("%s: %s", graft_node_label(node), failure);
    for (int i = 0; i < node->output_count; i++)
        if (outputs[i] && g_hash_table_contains(frame->reads_left, node->outputs[i]) &&
            !g_hash_table_contains(frame->tensors, node->outputs[i]))
            g_hash_table_insert(frame->tensors, node->outputs[i], outputs[i]);
        else
            g_clear_pointer(&outputs[i], graft_tensor_release);
    finish_reads(frame, node);
    return NULL;
}

static char *run_needed(struct evaluation *evaluation, const graft_value *const *wanted, int wanted_count)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (int i = 0; i < wanted_count; i++) {
        if (!wanted[i])
            return g_strdup("an output is an omitted input");
        need_value(evaluation->frame, wanted[i], starts);
    }
    if (starts->len)
        sort_nodes(node_model(starts->pdata[0]), starts, need_reads, evaluation->frame, order);
    char *failure = NULL;
    for (guint i = 0; i < order->len && !failure; i++)
        failure = run_node(evaluation, order->pdata[i]);
    return failure;
}

char *evaluate_values(struct evaluation *evaluation, const graft_value *const *given,
                      const graft_tensor *const *tensors, int given_count, const graft_value *const *wanted,
                      graft_tensor **results, int wanted_count)
{
    struct frame frame = {.tensors = g_hash_table_new_full(NULL, NULL, NULL, release_tensor),
                          .reads_left = g_hash_table_new(NULL, NULL),
                          .outer = evaluation->frame,
                          .reads = g_ptr_array_new()};
    evaluation->frame = &frame;
    for (int i = 0; i < given_count; i++)
        if (tensors[i])
            g_hash_table_insert(frame.tensors, (void *)given[i], graft_tensor_retain(tensors[i]));
    char *failure = run_needed(evaluation, wanted, wanted_count);
    for (int i = 0; i < wanted_count && !failure; i++)
        if (!find_tensor(&frame, wanted[i]))
            failure = g_strdup_printf("no value is given for '%s'", wanted[i]->name);
    for (int i = 0; i < wanted_count; i++)
        results[i] = failure ? NULL : graft_tensor_retain(find_tensor(&frame, wanted[i]));
    evaluation->frame = frame.outer;
    g_hash_table_unref(frame.tensors);
    g_hash_table_unref(frame.reads_left);
    g_ptr_array_unref(frame.reads);
    return failure;
}

static char *run_graph(struct evaluation *evaluation, const graft_graph *graph, const graft_tensor *const *inputs,
                       graft_tensor **outputs)
{
    int count = graph->sink->input_count;
    if (!work_charge(graph->model, NODE_WORK + (double)OPERAND_WORK * (graph->inputs->len + count)))
        return g_strdup(TOO_MUCH_WORK);
    g_autofree const graft_value **wanted = g_new(const graft_value *, count + 1);
    for (int i = 0; i < count; i++)
        wanted[i] = graph->sink->inputs[i].value;
    return evaluate_values(evaluation, (const graft_value *const *)graph->inputs->pdata, inputs,
                           (int)graph->inputs->len, wanted, outputs, count);
}

bool graft_call_run_body(graft_call *call, const graft_graph *body, const graft_tensor *const *inputs,
                         graft_tensor **outputs)
{
    if (!body || !call->evaluation)
        graft_call_fail(call, "it has no body to run");
    else if (!call->failure)
        call->failure = run_graph(call->evaluation, body, inputs, outputs);
    return !call->failure;
}

bool graft_call_dispute(graft_call *call, const char *format, ...)
{
    struct evaluation *evaluation = call->evaluation;
    bool is_allowed = evaluation && evaluation->allows_disputes;
    if (call->failure || (is_allowed && evaluation->dispute))
        return is_allowed && evaluation->is_repeat;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (is_allowed)
        evaluation->dispute = g_strdup_printf("%s: %s", graft_node_label(call->node), message);
    else
        graft_call_fail(call, "%s", message);
    return false;
}

bool graft_evaluate(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                    const graft_value *const *wanted, graft_tensor **results, int wanted_count, graft_error **error)
{
    if (wanted_count && wanted[0])
        model_infer(wanted[0]->graph->model);
    struct evaluation evaluation = {.byte_limit = UINT64_MAX, .allows_disputes = true};
    g_autofree char *failure = evaluate_values(&evaluation, given, tensors, given_count, wanted, results, wanted_count);
    if (!failure && evaluation.dispute) {
        evaluation.is_repeat = true;
        g_autofree graft_tensor **again = g_new(graft_tensor *, wanted_count);
        g_free(evaluate_values(&evaluation, given, tensors, given_count, wanted, again, wanted_count));
        for (int i = 0; i < wanted_count; i++) {
            if (!failure && !(again[i] && graft_tensor_equal(results[i], again[i])))
                failure = g_steal_pointer(&evaluation.dispute);
            g_clear_pointer(&again[i], graft_tensor_release);
        }
        for (int i = 0; failure && i < wanted_count; i++)
            g_clear_pointer(&results[i], graft_tensor_release);
    }
    g_free(evaluation.dispute);
    return !failure || graft_error_set(error, GRAFT_MODEL_FAILED, "%s", failure);
}
