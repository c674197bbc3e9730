/* From IR's layers with bodies to ONNX's ops. A body is staged on stand-ins for the values that change from one
 * iteration to the next, and on the layer's other inputs themselves. The staged nodes then become the new body. */
#include "export.h"

/* An entry of a port map. */
struct wire {
    int64_t port; /* of the layer, or -1 */
    bool is_sliced, is_reversed;
    int64_t axis;
    int source; /* of an input: the Result that gives its next value, or -1 */
};

/* A body with its port map. Parameters and Results go by their places among the graph's inputs and outputs. */
struct wiring {
    const graft_node *node;
    const graft_graph *graph;
    int input_count, output_count;
    struct wire *inputs;      /* for each Parameter */
    struct wire *outputs;     /* for each output of the layer, with its Result as `source` */
    int iteration, condition; /* a Parameter and a Result of a Loop, or -1 */
};

/* Maps the id of each layer of that kind to one more than its place among them. The caller frees the table. */
static GHashTable *places_of(const struct ir_graph *graph, enum layer_kind kind)
{
    GHashTable *places = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (struct ir_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++)
        if (layer->kind == kind)
            g_hash_table_insert(places, &layer->id, GUINT_TO_POINTER(g_hash_table_size(places) + 1));
    return places;
}

static int64_t int_or(const struct xml *element, const char *name, int64_t fallback)
{
    int64_t number;
    return parse_int(xml_attribute(element, name), &number) ? number : fallback;
}

/* The place of the layer whose id the attribute gives, or -1. */
static int place_named(GHashTable *places, const struct xml *element, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(places, &(int64_t){int_or(element, name, -1)})) - 1;
}

static kit_refusal read_wire(const struct xml *entry, struct wire *wire)
{
    int64_t start = int_or(entry, "start", 0), end = int_or(entry, "end", -1), stride = int_or(entry, "stride", 1);
    *wire = (struct wire){int_or(entry, "external_port_id", -1), xml_attribute(entry, "axis") != NULL, stride < 0,
                          int_or(entry, "axis", 0), -1};
    bool is_whole = stride == 1 ? start == 0 && end == -1 : stride == -1 && start == -1 && end == 0;
    return !wire->is_sliced || (is_whole && int_or(entry, "part_size", 1) == 1) ? NULL
                                                                                : "it slices only part of an axis";
}

static int by_port(const void *a, const void *b)
{
    const struct wire *x = a, *y = b;
    return (x->port > y->port) - (x->port < y->port);
}

static kit_refusal read_inputs(struct wiring *wiring, const struct xml *map, GHashTable *parameters)
{
    for (int i = 0; i < wiring->input_count; i++)
        wiring->inputs[i] = (struct wire){.port = -1, .source = -1};
    FOR_EACH_CHILD(entry, map, "input") {
        int place = place_named(parameters, entry, "internal_layer_id");
        if (place < 0)
            return "its port map names no Parameter";
        if (g_strcmp0(xml_attribute(entry, "purpose"), "current_iteration") == 0) {
            wiring->iteration = place;
            continue;
        }
        kit_refusal reason = read_wire(entry, &wiring->inputs[place]);
        if (reason)
            return reason;
    }
    for (int i = 0; i < wiring->input_count; i++)
        if (i != wiring->iteration &&
            (wiring->inputs[i].port < 0 || wiring->inputs[i].port >= graft_node_input_count(wiring->node)))
            return "a Parameter of its body is not fed";
    return NULL;
}

static kit_refusal read_outputs(struct wiring *wiring, const struct xml *map, GHashTable *results)
{
    int count = 0;
    FOR_EACH_CHILD(entry, map, "output") {
        int place = place_named(results, entry, "internal_layer_id");
        if (g_strcmp0(xml_attribute(entry, "purpose"), "execution_condition") == 0) {
            wiring->condition = place;
            continue;
        }
        if (place < 0 || count == wiring->output_count)
            return "its port map does not fit its outputs";
        kit_refusal reason = read_wire(entry, &wiring->outputs[count]);
        if (reason)
            return reason;
        wiring->outputs[count++].source = place;
    }
    qsort(wiring->outputs, (size_t)count, sizeof *wiring->outputs, by_port);
    return count == wiring->output_count ? NULL : "its port map does not fit its outputs";
}

/* `prefix` starts the names of the body and of its port map. A copy of a layer would lose what marks it as unlike its
 * op, so the body must have been converted already. */
static kit_refusal read_wiring(graft_match *match, const char *prefix, struct wiring *wiring)
{
    const graft_node *node = graft_match_root(match);
    const struct ir_layer *layer = graft_node_origin(node);
    g_autofree char *body_name = g_strconcat(prefix, "body", NULL), *map_name = g_strconcat(prefix, "port_map", NULL);
    const graft_graph *graph = graft_attr_graph(graft_node_attr(node, body_name), 0);
    for (const graft_node *inner = graft_graph_first_node(graph); inner; inner = graft_node_next(inner))
        if (!ir_is_portable(inner))
            return "its body has a layer that is not converted";
    *wiring = (struct wiring){
        node, graph, graft_graph_input_count(graph), graft_node_output_count(node), .iteration = -1, .condition = -1};
    wiring->inputs = graft_match_scratch(match, wiring->input_count, sizeof(struct wire));
    wiring->outputs = graft_match_scratch(match, wiring->output_count, sizeof(struct wire));
    g_autoptr(GHashTable) parameters = places_of(graft_graph_origin(graph), LAYER_PARAMETER);
    g_autoptr(GHashTable) results = places_of(graft_graph_origin(graph), LAYER_RESULT);
    kit_refusal reason = read_inputs(wiring, xml_child(layer->element, map_name), parameters);
    if (reason)
        return reason;
    FOR_EACH_CHILD(edge, xml_child(layer->element, "back_edges"), "edge") {
        int from = place_named(results, edge, "from-layer"), to = place_named(parameters, edge, "to-layer");
        if (from < 0 || to < 0)
            return "a back edge does not lead from a Result to a Parameter";
        wiring->inputs[to].source = from;
    }
    return read_outputs(wiring, xml_child(layer->element, map_name), results);
}

/* Values in order, with room for all that a body can need. */
struct values {
    const graft_value **items;
    int count;
};

static struct values new_values(graft_match *match, const struct wiring *wiring)
{
    int64_t room = 2 + wiring->input_count + wiring->output_count + graft_graph_output_count(wiring->graph);
    return (struct values){(const graft_value **)graft_match_scratch(match, room, sizeof(void *)), 0};
}

static const graft_value *append(struct values *values, const graft_value *value)
{
    values->items[values->count++] = value;
    return value;
}

/* A staged node's result, as each input and output of a new body must be. */
static const graft_value *copy_of(graft_patch *patch, const graft_value *value)
{
    return graft_draft_output(KIT_DRAFT(patch, "Identity", value), 0);
}

static const graft_value *outer_value(const struct wiring *wiring, int parameter)
{
    return graft_node_input(wiring->node, (int)wiring->inputs[parameter].port);
}

static const graft_value *as_scalar(graft_patch *patch, const graft_value *value)
{
    return graft_value_rank(value) == 0 ? value : kit_reshape(patch, value, (graft_ints){0});
}

/* Stages a branch, and sets `outputs` to its results in the order of the layer's. */
static kit_refusal stage_branch(graft_match *match, graft_patch *patch, const char *prefix, struct values *outputs)
{
    struct wiring wiring;
    kit_refusal reason = read_wiring(match, prefix, &wiring);
    if (reason)
        return reason;
    struct values fed = new_values(match, &wiring), results = new_values(match, &wiring);
    for (int i = 0; i < wiring.input_count; i++)
        append(&fed, outer_value(&wiring, i));
    graft_patch_inline(patch, wiring.node, wiring.graph, fed.items, results.items);
    *outputs = new_values(match, &wiring);
    for (int i = 0; i < wiring.output_count; i++)
        append(outputs, copy_of(patch, results.items[wiring.outputs[i].source]));
    return NULL;
}

/* Where one branch gives a scalar and the other a vector, IR's result is a vector. */
graft_outcome export_if(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    struct values sides[2];
    KIT_DECLINE_ON(match, stage_branch(match, patch, "then_", &sides[0]));
    KIT_DECLINE_ON(match, stage_branch(match, patch, "else_", &sides[1]));
    graft_draft *draft = KIT_DRAFT(patch, "If", graft_node_input(node, 0));
    for (int side = 0; side < 2; side++) {
        const graft_value **own = sides[side].items, **other = sides[!side].items;
        for (int i = 0; i < sides[side].count; i++)
            if (graft_value_rank(own[i]) == 0 && graft_value_rank(other[i]) == 1)
                own[i] = kit_reshape(patch, own[i], KIT_INTS(1));
        graft_draft_set_body(draft, side ? "else_branch" : "then_branch", NULL, 0, own, sides[side].count);
    }
    graft_draft_set_output_count(draft, graft_node_output_count(node));
    for (int i = 0; i < graft_node_output_count(node); i++)
        graft_patch_replace(patch, graft_node_output(node, i), graft_draft_output(draft, i));
    return GRAFT_REWRITTEN;
}

/* A Loop or a Scan while it is being staged. */
struct iteration {
    struct wiring wiring;
    struct values operands;        /* of the new node */
    struct values inputs, outputs; /* of its body */
    struct values fed, results;    /* of the old body */
};

static kit_refusal start_iteration(graft_match *match, struct iteration *it)
{
    kit_refusal reason = read_wiring(match, "", &it->wiring);
    struct values *lists[] = {&it->operands, &it->inputs, &it->outputs, &it->fed, &it->results};
    for (size_t i = 0; !reason && i < G_N_ELEMENTS(lists); i++)
        *lists[i] = new_values(match, &it->wiring);
    return reason;
}

/* Feeds the Parameters that are neither sliced nor the counter. Those with a back edge are carried. */
static void carry_inputs(graft_patch *patch, struct iteration *it)
{
    for (int i = 0; i < it->wiring.input_count; i++) {
        if (i == it->wiring.iteration || it->wiring.inputs[i].is_sliced)
            continue;
        it->fed.items[i] = outer_value(&it->wiring, i);
        if (it->wiring.inputs[i].source >= 0)
            it->fed.items[i] = append(&it->inputs, copy_of(patch, append(&it->operands, it->fed.items[i])));
    }
}

static bool is_carried(const struct wiring *wiring, int parameter)
{
    return parameter != wiring->iteration && !wiring->inputs[parameter].is_sliced &&
           wiring->inputs[parameter].source >= 0;
}

/* The place among the carried values of the one that is this output of the layer, or -1. */
static int carried_place(const struct wiring *wiring, int output)
{
    for (int i = 0, place = 0; !wiring->outputs[output].is_sliced && i < wiring->input_count; i++) {
        if (is_carried(wiring, i) && wiring->inputs[i].source == wiring->outputs[output].source)
            return place;
        place += is_carried(wiring, i);
    }
    return -1;
}

/* From the values of all iterations, stacked on a new first axis, to the output that the port map asks for. */
static const graft_value *unstacked(graft_match *match, graft_patch *patch, const graft_value *stack,
                                    const struct wire *wire)
{
    if (!wire->is_sliced)
        return graft_patch_binary(patch, "Gather", stack,
                                  graft_patch_tensor(patch, GRAFT_INT64, (graft_ints){0}, GRAFT_INT64, &(int64_t){-1}));
    int rank = graft_value_rank(stack) - 1;
    int64_t axis = wire->axis < 0 ? wire->axis + rank : wire->axis;
    if (axis < 0 || axis >= rank) {
        graft_decline(match, "the rank of a joined output is not known");
        return NULL;
    }
    if (wire->is_reversed)
        stack = kit_slice(patch, stack, 0, -1, INT64_MIN, -1);
    int64_t order[GRAFT_MAX_RANK];
    for (int i = 0; i <= rank; i++)
        order[i] = i < axis ? i + 1 : i;
    order[axis] = 0;
    graft_draft *moved = KIT_DRAFT(patch, "Transpose", stack);
    graft_draft_set_ints(moved, "perm", (graft_ints){order, rank + 1});
    return kit_over_axes(patch, "Squeeze", graft_draft_output(moved, 0), KIT_INTS(axis + 1));
}

/* Gives the body its carried and its stacked outputs, and replaces the layer. */
static graft_outcome finish_iteration(graft_match *match, graft_patch *patch, struct iteration *it, graft_draft *draft)
{
    const struct wiring *wiring = &it->wiring;
    int hidden = it->outputs.count; /* a Loop's condition is no output of the node */
    for (int i = 0; i < wiring->input_count; i++)
        if (is_carried(wiring, i))
            append(&it->outputs, copy_of(patch, it->results.items[wiring->inputs[i].source]));
    int stacked = it->outputs.count - hidden;
    for (int i = 0; i < wiring->output_count; i++)
        if (carried_place(wiring, i) < 0)
            append(&it->outputs, copy_of(patch, it->results.items[wiring->outputs[i].source]));
    graft_draft_set_body(draft, "body", it->inputs.items, it->inputs.count, it->outputs.items, it->outputs.count);
    graft_draft_set_output_count(draft, it->outputs.count - hidden);
    for (int i = 0; i < wiring->output_count; i++) {
        int place = carried_place(wiring, i);
        const graft_value *value = graft_draft_output(draft, place < 0 ? stacked++ : place);
        graft_patch_replace(patch, graft_node_output(wiring->node, i),
                            place < 0 ? unstacked(match, patch, value, &wiring->outputs[i]) : value);
    }
    return GRAFT_REWRITTEN;
}

/* A negative trip count means no limit. */
graft_outcome export_loop(graft_match *match, graft_patch *patch)
{
    struct iteration it;
    KIT_DECLINE_ON(match, start_iteration(match, &it));
    const struct wiring *wiring = &it.wiring;
    const graft_value *trips = graft_node_input(wiring->node, 0), *start = graft_node_input(wiring->node, 1);
    if (!start || wiring->condition < 0)
        return graft_decline(match, "it has no condition");
    for (int i = 0; i < wiring->input_count; i++)
        if (wiring->inputs[i].is_sliced)
            return graft_decline(match, "it slices an input");
    trips = kit_cast(patch, as_scalar(patch, trips), GRAFT_INT64);
    const graft_value *endless =
        graft_patch_tensor(patch, GRAFT_INT64, (graft_ints){0}, GRAFT_INT64, &(int64_t){INT64_MAX});
    trips = append(&it.operands, kit_where(patch, kit_with_number(patch, "Less", trips, 0), endless, trips));
    const graft_value *counter = append(&it.inputs, copy_of(patch, graft_patch_scalar_like(patch, trips, 0)));
    append(&it.inputs, copy_of(patch, append(&it.operands, as_scalar(patch, start))));
    carry_inputs(patch, &it);
    if (wiring->iteration >= 0) {
        const struct ir_port *port = graft_value_origin(graft_graph_input(wiring->graph, wiring->iteration));
        counter = kit_cast(patch, counter, port->dtype);
        it.fed.items[wiring->iteration] = port->rank == 1 ? kit_reshape(patch, counter, KIT_INTS(1)) : counter;
    }
    graft_patch_inline(patch, wiring->node, wiring->graph, it.fed.items, it.results.items);
    append(&it.outputs, copy_of(patch, as_scalar(patch, it.results.items[wiring->condition])));
    return finish_iteration(match, patch, &it, graft_patch_node(patch, "Loop", it.operands.items, it.operands.count));
}

/* A Scan takes an axis away, and IR's slices keep it. */
graft_outcome export_iterator(graft_match *match, graft_patch *patch)
{
    struct iteration it;
    KIT_DECLINE_ON(match, start_iteration(match, &it));
    const struct wiring *wiring = &it.wiring;
    int64_t *axes = graft_match_scratch(match, wiring->input_count, sizeof *axes), scanned = 0;
    int64_t *directions = graft_match_scratch(match, wiring->input_count, sizeof *directions);
    carry_inputs(patch, &it);
    for (int i = 0; i < wiring->input_count; i++) {
        const struct wire *wire = &wiring->inputs[i];
        if (!wire->is_sliced)
            continue;
        graft_draft *element =
            KIT_DRAFT(patch, "Gather", append(&it.operands, outer_value(wiring, i)),
                      graft_patch_tensor(patch, GRAFT_INT64, (graft_ints){0}, GRAFT_INT64, &(int64_t){0}));
        graft_draft_set_int(element, "axis", wire->axis);
        it.fed.items[i] =
            kit_over_axes(patch, "Unsqueeze", append(&it.inputs, graft_draft_output(element, 0)), KIT_INTS(wire->axis));
        axes[scanned] = wire->axis;
        directions[scanned++] = wire->is_reversed;
    }
    if (!scanned || wiring->iteration >= 0)
        return graft_decline(match, "it slices no input, or counts its iterations");
    graft_patch_inline(patch, wiring->node, wiring->graph, it.fed.items, it.results.items);
    graft_draft *scan = graft_patch_node(patch, "Scan", it.operands.items, it.operands.count);
    graft_draft_set_int(scan, "num_scan_inputs", scanned);
    graft_draft_set_ints(scan, "scan_input_axes", (graft_ints){axes, scanned});
    graft_draft_set_ints(scan, "scan_input_directions", (graft_ints){directions, scanned});
    return finish_iteration(match, patch, &it, scan);
}
