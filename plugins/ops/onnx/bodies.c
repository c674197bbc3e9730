#include "plugins/ops/onnx/bodies.h"

/* Each attempt at a loop's types infers the loops within it again, so only the innermost levels make attempts. */
#define ATTEMPTS 3
#define LEVELS_WITH_ATTEMPTS 3

/* Runs of any body so far, and the count at which the outermost open-ended loop is taken to be endless. */
static _Thread_local int64_t runs_made, last_run = INT64_MAX;

const graft_graph *find_body(graft_call *call, const char *name, int inputs, int outputs)
{
    const graft_graph *body = graft_attr_graph(graft_node_attr(graft_call_node(call), name), 0);
    if (!body || (graft_graph_input_count(body) == inputs && graft_graph_output_count(body) == outputs))
        return body;
    graft_call_fail(call, "%s has %d inputs and %d outputs, but needs %d and %d", name, graft_graph_input_count(body),
                    graft_graph_output_count(body), inputs, outputs);
    return NULL;
}

const graft_type *body_output_type(const graft_graph *body, int output)
{
    return graft_value_type(graft_graph_output(body, output));
}

static bool holds_nested_loops(const graft_graph *graph, int levels)
{
    if (levels == 0)
        return true;
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        for (int i = 0; graft_node_body(node, i); i++) {
            const graft_graph *body = graft_node_body(node, i);
            if (holds_nested_loops(body, levels - (graft_graph_input_count(body) > 0)))
                return true;
        }
    }
    return false;
}

static const graft_type *without_shape(const graft_model *model, const graft_type *type)
{
    graft_kind kind = graft_type_kind(type);
    if (kind == GRAFT_KIND_TENSOR)
        return graft_type_tensor(model, graft_type_dtype(type), GRAFT_UNKNOWN_RANK, NULL);
    if (kind == GRAFT_KIND_SEQUENCE || kind == GRAFT_KIND_OPTIONAL)
        return graft_type_container(model, kind, GRAFT_UNTYPED, without_shape(model, graft_type_element(type)));
    return NULL;
}

/* A body may give a plain value back to an optional input. */
static const graft_type *fed_back(const graft_model *model, const graft_type *input, const graft_type *output)
{
    if (graft_type_kind(input) == GRAFT_KIND_OPTIONAL && graft_type_kind(output) != GRAFT_KIND_OPTIONAL)
        output = graft_type_container(model, GRAFT_KIND_OPTIONAL, GRAFT_UNTYPED, output);
    /* The element type cannot change, so it stands even where the body hides it. */
    if (graft_type_kind(input) == GRAFT_KIND_TENSOR && !graft_type_dtype(output))
        return without_shape(model, input);
    return graft_type_either(model, input, output);
}

static bool changes_dtype(const graft_type *input, const graft_type *output)
{
    return graft_type_dtype(input) && graft_type_dtype(output) && graft_type_dtype(input) != graft_type_dtype(output);
}

void infer_repeated(graft_call *call, const graft_graph *body, const graft_type **inputs, int first, int carried)
{
    const graft_model *model = graft_call_model(call);
    int attempts = holds_nested_loops(body, LEVELS_WITH_ATTEMPTS) ? 0 : ATTEMPTS;
    for (int attempt = 0; attempt < attempts; attempt++) {
        graft_call_infer_body(call, body, inputs);
        bool stable = true;
        for (int i = 0; i < carried; i++) {
            if (changes_dtype(inputs[first + i], body_output_type(body, i)))
                graft_call_fail(call, "output %d of the body has another element type than it is fed", i);
            const graft_type *wider = fed_back(model, inputs[first + i], body_output_type(body, i));
            stable &= wider == inputs[first + i];
            inputs[first + i] = wider;
        }
        if (stable)
            return;
    }
    for (int i = 0; i < carried; i++)
        inputs[first + i] = without_shape(model, inputs[first + i]);
    graft_call_infer_body(call, body, inputs);
}

repetition repetition_begin(graft_call *call, const graft_graph *body, int first, int carried)
{
    repetition runs = {call, body, first, carried, tensor_list_new(), g_ptr_array_new(), last_run};
    g_ptr_array_set_size(runs.inputs, graft_graph_input_count(body));
    g_ptr_array_set_free_func(runs.collected, (GDestroyNotify)g_ptr_array_unref);
    for (int i = carried; i < graft_graph_output_count(body); i++)
        g_ptr_array_add(runs.collected, tensor_list_new());
    return runs;
}

void repetition_limit_runs(void)
{
    last_run = MIN(last_run, runs_made + MOST_OPEN_ENDED_RUNS);
}

void repetition_feed(repetition *runs, int input, graft_tensor *tensor)
{
    if (!tensor)
        graft_call_fail(runs->call, "input %d of the body has no value", input);
    graft_tensor_release(runs->inputs->pdata[input]);
    runs->inputs->pdata[input] = tensor;
}

static void feed_back(repetition *runs, int input, graft_tensor *result)
{
    if (graft_tensor_kind(runs->inputs->pdata[input]) == GRAFT_KIND_OPTIONAL &&
        graft_tensor_kind(result) != GRAFT_KIND_OPTIONAL) {
        graft_tensor *plain = result;
        result = graft_tensor_new_container(GRAFT_KIND_OPTIONAL, graft_tensor_dtype(plain),
                                            (const graft_tensor *[]){plain}, 1);
        graft_tensor_release(plain);
    }
    repetition_feed(runs, input, result);
}

bool repetition_run(repetition *runs)
{
    if (++runs_made > last_run)
        graft_call_fail(runs->call, "a loop with no fixed end runs more than %d times", MOST_OPEN_ENDED_RUNS);
    int count = graft_graph_output_count(runs->body);
    g_autofree graft_tensor **outputs = g_new0(graft_tensor *, count);
    if (graft_call_failed(runs->call) ||
        !graft_call_run_body(runs->call, runs->body, (const graft_tensor *const *)runs->inputs->pdata, outputs))
        return false;
    for (int i = 0; i < count; i++)
        if (i < runs->carried)
            feed_back(runs, runs->first + i, outputs[i]);
        else
            g_ptr_array_add(runs->collected->pdata[i - runs->carried], outputs[i]);
    return true;
}

void repetition_stack(repetition *runs, int index, int output, int64_t axis)
{
    const GPtrArray *layers = runs->collected->pdata[index];
    if (layers->len > 0) {
        output_joined(runs->call, output, layers, axis, true);
        return;
    }
    const graft_type *layer = body_output_type(runs->body, runs->carried + index);
    graft_call_set_type(runs->call, output, type_with_axis(runs->call, layer, axis, graft_dim_of(0)));
    graft_call_output(runs->call, output, graft_type_dtype(layer));
}

void repetition_end(repetition *runs)
{
    last_run = runs->outer_last_run;
    g_ptr_array_unref(runs->inputs);
    g_ptr_array_unref(runs->collected);
}
