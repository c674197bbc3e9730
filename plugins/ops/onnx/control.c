/* If, Loop, Scan and SequenceMap. */
#include "plugins/ops/onnx/bodies.h"

#include <inttypes.h>

static int input_count(const graft_call *call)
{
    return graft_node_input_count(graft_call_node(call));
}

static int output_count(const graft_call *call)
{
    return graft_node_output_count(graft_call_node(call));
}

static bool read_single(graft_call *call, const graft_tensor *tensor, const char *what, int64_t *value)
{
    if (graft_tensor_count(tensor) != 1 || !graft_tensor_read(tensor, 0, 1, GRAFT_INT64, value))
        graft_call_fail(call, "the %s must be a single value", what);
    return !graft_call_failed(call);
}

/* If */

static void infer_if(graft_call *call)
{
    const graft_graph *yes = find_body(call, "then_branch", 0, output_count(call));
    const graft_graph *no = find_body(call, "else_branch", 0, output_count(call));
    if (!yes || !no)
        return;
    graft_call_infer_body(call, yes, NULL);
    graft_call_infer_body(call, no, NULL);
    graft_dim condition = graft_value_item(kit_input(call, 0), 0);
    if (graft_dim_is(condition, 0))
        yes = no;
    else if (graft_dim_is_static(condition))
        no = yes;
    for (int i = 0; i < output_count(call); i++)
        graft_call_set_type(
            call, i, graft_type_either(graft_call_model(call), body_output_type(yes, i), body_output_type(no, i)));
}

static graft_dim count_if_runs(graft_call *call, const graft_graph *body)
{
    graft_dim condition = graft_value_item(kit_input(call, 0), 0);
    const graft_graph *taken = find_body(call, condition.size ? "then_branch" : "else_branch", 0, output_count(call));
    return graft_dim_is_static(condition) ? graft_dim_of(body == taken) : graft_dim_unknown();
}

static void compute_if(graft_call *call)
{
    int64_t condition = 0;
    graft_tensor **results = graft_call_scratch(call, output_count(call), sizeof *results);
    if (!read_single(call, kit_input_tensor(call, 0), "condition", &condition))
        return;
    const graft_graph *body = find_body(call, condition ? "then_branch" : "else_branch", 0, output_count(call));
    if (!body || !graft_call_run_body(call, body, NULL, results))
        return;
    for (int i = 0; i < output_count(call); i++) {
        graft_call_set_tensor(call, i, results[i]);
        graft_tensor_release(results[i]);
    }
}

/* Loop. The body takes (iteration, condition, states...) and gives (condition, states..., layers...). */

enum { TRIPS, CONDITION, FIRST_STATE };
/* Exporters give a while loop a huge trip count, such as the largest int32 or int64. */
enum { MOST_TRIPS = 100000000 };

static const graft_graph *loop_body(graft_call *call, int *states)
{
    *states = MAX(input_count(call) - FIRST_STATE, 0);
    if (output_count(call) >= *states)
        return find_body(call, "body", FIRST_STATE + *states, 1 + output_count(call));
    graft_call_fail(call, "it has %d states but %d outputs", *states, output_count(call));
    return NULL;
}

/* Runtimes feed the counter and the condition as lists of one where the body declares them so. */
static int counter_rank(const graft_graph *body, int input)
{
    return graft_type_rank(graft_value_declared_type(graft_graph_input(body, input))) == 1;
}

static bool starts(graft_call *call)
{
    return !kit_input(call, CONDITION) || graft_dim_is(graft_value_item(kit_input(call, CONDITION), 0), 1);
}

static bool never_breaks(const graft_graph *body)
{
    const graft_value *condition = graft_graph_output(body, 0);
    while (graft_node_has_trait(graft_value_producer(condition), GRAFT_OP_FORWARDS))
        condition = graft_node_input(graft_value_producer(condition), 0);
    return condition == graft_graph_input(body, CONDITION) || graft_dim_is(graft_value_item(condition, 0), 1);
}

static graft_dim count_loop_runs(graft_call *call, const graft_graph *body)
{
    graft_dim trips = graft_dim_max(graft_value_item(kit_input(call, TRIPS), 0), graft_dim_of(0));
    return starts(call) && never_breaks(body) ? trips : graft_dim_unknown();
}

static void infer_loop(graft_call *call)
{
    int states;
    const graft_graph *body = loop_body(call, &states);
    const graft_type **inputs = graft_call_scratch(call, FIRST_STATE + states, sizeof *inputs);
    if (!body || !inputs)
        return;
    graft_dim one = graft_dim_of(1);
    inputs[TRIPS] = graft_type_tensor(graft_call_model(call), GRAFT_INT64, counter_rank(body, TRIPS), &one);
    inputs[CONDITION] = graft_type_tensor(graft_call_model(call), GRAFT_BOOL, counter_rank(body, CONDITION), &one);
    for (int i = FIRST_STATE; i < FIRST_STATE + states; i++)
        inputs[i] = graft_value_type(kit_input(call, i));
    infer_repeated(call, body, inputs, CONDITION, 1 + states);

    for (int i = 0; i < states; i++) {
        const graft_type *state = inputs[FIRST_STATE + i];
        graft_kind given = graft_type_kind(body_output_type(body, 1 + i));
        bool unwrapped = graft_type_kind(state) == GRAFT_KIND_OPTIONAL && given != GRAFT_KIND_OPTIONAL;
        graft_call_set_type(call, i, unwrapped ? graft_type_element(state) : state);
    }
    graft_dim runs = count_loop_runs(call, body);
    for (int i = states; i < output_count(call); i++)
        graft_call_set_type(call, i, type_with_axis(call, body_output_type(body, 1 + i), 0, runs));
}

static graft_tensor *new_counter(const graft_graph *body, int input, graft_dtype dtype, int64_t value)
{
    return graft_tensor_new(dtype, (graft_ints){(int64_t[]){1}, counter_rank(body, input)}, GRAFT_INT64, &value);
}

static void output_state(graft_call *call, int output, const graft_tensor *state, const graft_type *given)
{
    bool wrapped = graft_tensor_kind(state) == GRAFT_KIND_OPTIONAL && graft_type_kind(given) != GRAFT_KIND_OPTIONAL;
    if (wrapped && graft_tensor_count(state) == 0)
        graft_call_fail(call, "state %d is an empty optional", output);
    else
        graft_call_set_tensor(call, output, wrapped ? graft_tensor_part(state, 0) : state);
}

static void compute_loop(graft_call *call)
{
    int states;
    const graft_graph *body = loop_body(call, &states);
    int64_t trips = INT64_MAX, going = 1;
    if (!body || (kit_input(call, TRIPS) && !read_single(call, kit_input_tensor(call, TRIPS), "trip count", &trips)) ||
        (kit_input(call, CONDITION) && !read_single(call, kit_input_tensor(call, CONDITION), "condition", &going)))
        return;

    bool is_open_ended = going && trips > MOST_TRIPS;
    if (is_open_ended && never_breaks(body)) {
        graft_call_fail(call, "it runs more than %d times, since its condition stays true", MOST_TRIPS);
        return;
    }

    repetition runs = repetition_begin(call, body, CONDITION, 1 + states);
    if (is_open_ended)
        repetition_limit_runs();
    repetition_feed(&runs, CONDITION, new_counter(body, CONDITION, GRAFT_BOOL, going));
    for (int i = FIRST_STATE; i < FIRST_STATE + states; i++)
        repetition_feed(&runs, i, graft_tensor_retain(kit_input_tensor(call, i)));
    for (int64_t trip = 0; going && trip < trips; trip++) {
        repetition_feed(&runs, TRIPS, new_counter(body, TRIPS, GRAFT_INT64, trip));
        if (!repetition_run(&runs) || !read_single(call, runs.inputs->pdata[CONDITION], "condition", &going))
            break;
    }
    for (int i = 0; i < output_count(call) && !graft_call_failed(call); i++)
        if (i < states)
            output_state(call, i, runs.inputs->pdata[FIRST_STATE + i], body_output_type(body, 1 + i));
        else
            repetition_stack(&runs, i - states, i, 0);
    repetition_end(&runs);
}

/* Scan. Version 8 has a list of lengths as its first input, and a batch axis in front of all others. */

static bool is_batched(const graft_call *call)
{
    return graft_node_version(graft_call_node(call)) == 8;
}

static const graft_graph *scan_body(graft_call *call, int *states)
{
    int inputs = input_count(call) - is_batched(call);
    int64_t scanned = graft_node_int(graft_call_node(call), "num_scan_inputs");
    if (!graft_node_knows(graft_call_node(call), "num_scan_inputs"))
        return NULL;
    if (scanned < 1 || scanned > inputs || inputs - scanned > output_count(call)) {
        graft_call_fail(call, "num_scan_inputs = %" PRId64 " does not fit its operands", scanned);
        return NULL;
    }
    *states = inputs - (int)scanned;
    return find_body(call, "body", inputs, output_count(call));
}

/* An item of a list of axes or directions, which are 0 where it is absent. */
static int64_t scan_setting(graft_call *call, const char *name, int index)
{
    graft_ints list = graft_node_ints(graft_call_node(call), name);
    if (list.count > 0 && index >= list.count)
        graft_call_fail(call, "%s is too short", name);
    return index < list.count ? list.items[index] : 0;
}

static void infer_scan(graft_call *call)
{
    int states = 0;
    bool batched = is_batched(call);
    const graft_graph *body = scan_body(call, &states);
    const graft_type **inputs = graft_call_scratch(call, input_count(call), sizeof *inputs);
    if (!body || !inputs)
        return;
    graft_dim length = graft_dim_unknown();
    for (int i = 0; i < graft_graph_input_count(body); i++) {
        const graft_value *input = kit_input(call, batched + i);
        inputs[i] = batched ? type_without_axis(call, graft_value_type(input), 0) : graft_value_type(input);
        if (i < states)
            continue;
        int64_t axis = scan_setting(call, "scan_input_axes", i - states);
        inputs[i] = type_without_axis(call, inputs[i], axis);
        graft_dim extent = graft_value_dim(input, batched ? 1 : (int)axis);
        if (graft_dim_differ(length, extent))
            graft_call_fail(call, "the scanned inputs differ in length");
        length = graft_dim_is_unknown(length) || graft_dim_is_static(extent) ? extent : length;
    }
    infer_repeated(call, body, inputs, 0, states);

    for (int i = 0; i < output_count(call); i++) {
        const graft_type *type = i < states ? inputs[i] : body_output_type(body, i);
        if (i >= states)
            type = type_with_axis(call, type, scan_setting(call, "scan_output_axes", i - states), length);
        if (batched)
            type = type_with_axis(call, type, 0, graft_value_dim(kit_input(call, 1), 0));
        graft_call_set_type(call, i, type);
    }
}

static graft_dim count_scan_runs(graft_call *call, const graft_graph *body G_GNUC_UNUSED)
{
    int states = 0;
    if (is_batched(call) || !scan_body(call, &states))
        return graft_dim_unknown();
    return kit_input_dim(call, states, (int)scan_setting(call, "scan_input_axes", 0));
}

static int scanned_axis(graft_call *call, int input, int states)
{
    return kit_normalize_axis(call, scan_setting(call, "scan_input_axes", input - states),
                              (int)kit_input_shape(call, input).count);
}

static void reverse(GPtrArray *list)
{
    for (guint front = 0, back = list->len; front + 1 < back; front++) {
        void *swapped = list->pdata[front];
        list->pdata[front] = list->pdata[--back];
        list->pdata[back] = swapped;
    }
}

static void compute_scan(graft_call *call)
{
    int states = 0;
    const graft_graph *body = scan_body(call, &states);
    if (is_batched(call))
        graft_call_uncovered(call, "version 8");
    int axis = scanned_axis(call, states, states);
    if (!body || graft_call_failed(call))
        return;

    repetition runs = repetition_begin(call, body, 0, states);
    for (int i = 0; i < states; i++)
        repetition_feed(&runs, i, graft_tensor_retain(kit_input_tensor(call, i)));
    for (int64_t step = 0, length = kit_input_shape(call, states).items[axis]; step < length; step++) {
        for (int i = states; i < input_count(call); i++) {
            int64_t index = scan_setting(call, "scan_input_directions", i - states) ? length - 1 - step : step;
            axis = scanned_axis(call, i, states);
            repetition_feed(&runs, i, axis < 0 ? NULL : cut_layer(call, kit_input_tensor(call, i), axis, index));
        }
        if (!repetition_run(&runs))
            break;
    }
    for (int i = 0; i < states && !graft_call_failed(call); i++)
        graft_call_set_tensor(call, i, runs.inputs->pdata[i]);
    for (int i = 0; i < output_count(call) - states && !graft_call_failed(call); i++) {
        if (scan_setting(call, "scan_output_directions", i))
            reverse(runs.collected->pdata[i]);
        repetition_stack(&runs, i, states + i, scan_setting(call, "scan_output_axes", i));
    }
    repetition_end(&runs);
}

/* SequenceMap */

static void infer_map(graft_call *call)
{
    const graft_graph *body = find_body(call, "body", input_count(call), output_count(call));
    const graft_type **inputs = graft_call_scratch(call, input_count(call), sizeof *inputs);
    if (!body || !inputs)
        return;
    for (int i = 0; i < input_count(call); i++) {
        const graft_type *type = graft_value_type(kit_input(call, i));
        inputs[i] = graft_type_kind(type) == GRAFT_KIND_SEQUENCE ? graft_type_element(type) : type;
    }
    graft_call_infer_body(call, body, inputs);
    for (int i = 0; i < output_count(call); i++)
        graft_call_set_type(call, i,
                            graft_type_container(graft_call_model(call), GRAFT_KIND_SEQUENCE, GRAFT_UNTYPED,
                                                 body_output_type(body, i)));
}

static graft_dim count_map_runs(graft_call *call, const graft_graph *body G_GNUC_UNUSED)
{
    int parts = graft_type_part_count(graft_value_type(kit_input(call, 0)));
    return parts < 0 ? graft_dim_unknown() : graft_dim_of(parts);
}

static void compute_map(graft_call *call)
{
    const graft_graph *body = find_body(call, "body", input_count(call), output_count(call));
    if (!body)
        return;
    repetition runs = repetition_begin(call, body, 0, 0);
    for (int64_t step = 0, length = graft_tensor_count(kit_input_tensor(call, 0)); step < length; step++) {
        for (int i = 0; i < input_count(call); i++) {
            const graft_tensor *input = kit_input_tensor(call, i);
            bool mapped = graft_tensor_kind(input) == GRAFT_KIND_SEQUENCE;
            if (mapped && graft_tensor_count(input) != length)
                graft_call_fail(call, "the sequences differ in length");
            repetition_feed(&runs, i, graft_tensor_retain(mapped ? graft_tensor_part(input, step) : input));
        }
        if (!repetition_run(&runs))
            break;
    }
    for (int i = 0; i < output_count(call); i++) {
        const GPtrArray *parts = runs.collected->pdata[i];
        graft_dtype dtype =
            parts->len ? graft_tensor_dtype(parts->pdata[0]) : graft_type_dtype(body_output_type(body, i));
        output_container(call, i, GRAFT_KIND_SEQUENCE, dtype, parts);
    }
    repetition_end(&runs);
}

// clang-format off
FAMILY(control,
    OP(If,          GRAFT_OP_BRANCHES, infer_if,   compute_if,   .count_runs = count_if_runs),
    OP(Loop,        0,                 infer_loop, compute_loop, .count_runs = count_loop_runs),
    OP(Scan,        0,                 infer_scan, compute_scan, .count_runs = count_scan_runs),
    OP(SequenceMap, 0,                 infer_map,  compute_map,  .count_runs = count_map_runs));
