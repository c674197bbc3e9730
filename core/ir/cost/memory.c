/* The bytes of weights, and of the activations that are live together when the nodes run in their order. */
#include "core/ir/cost/cost.h"

static const graft_tensor *weight_of(const graft_value *value)
{
    return value && value->stored ? value->stored : graft_value_constant(value);
}

int64_t model_weight_bytes(const graft_model *model)
{
    int64_t bytes = 0;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_value *stored = NULL; (stored = graft_graph_next_stored(graph, stored));)
            bytes += graft_tensor_bytes(stored->stored);
        FOR_EACH_NODE(node, graph) {
            if (graft_node_has_trait(node, GRAFT_OP_CONSTANT))
                bytes += graft_tensor_bytes(weight_of(graft_node_output(node, 0)));
            for (int i = 0; node->details->function && i < node->attr_count; i++) /* for a constant in the function */
                bytes += graft_tensor_bytes(graft_attr_tensor(node->attrs[i], 0));
        }
    }
    return bytes;
}

static int64_t add_weights(GHashTable *seen, const graft_node *node)
{
    int64_t bytes = 0;
    for (int i = 0; i < node->input_count; i++) {
        const graft_tensor *weight = weight_of(node->inputs[i].value);
        if (weight && g_hash_table_add(seen, (void *)weight))
            bytes += graft_tensor_bytes(weight);
    }
    for (int i = 0; i <= node->details->body_count; i++) {
        const graft_graph *graph =
            i < node->details->body_count ? node->details->bodies[i] : graft_node_expansion(node);
        for (const graft_node *inner = graft_graph_first_node(graph); inner; inner = inner->next)
            bytes += add_weights(seen, inner);
    }
    return bytes;
}

int64_t nodes_weight_bytes(const graft_node *const *nodes)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t bytes = 0;
    for (; *nodes; nodes++)
        bytes += add_weights(seen, *nodes);
    return bytes;
}

/* A function's input is its caller's value under another name, so it takes no memory. */
enum role { CONSTANT, ACTIVATION, BORROWED };

struct schedule {
    struct basis *basis;
    struct maximum *peak;
    struct amount live;
    uint8_t *roles;     /* by a value's id */
    uint32_t *reads;    /* likewise: how many have been made, less those of a graph that keeps no uses */
    GHashTable *counts; /* from a type to the graft_dim of its elements */
};

static void change_live(struct schedule *schedule, const graft_value *value, int sign)
{
    if (!value || schedule->roles[value->id] != ACTIVATION)
        return;
    graft_dim *count = g_hash_table_lookup(schedule->counts, value->type);
    if (!count) {
        count = g_new(graft_dim, 1);
        *count = graft_dtype_bits(graft_value_dtype(value)) ? graft_value_count(value) : graft_dim_unknown();
        g_hash_table_insert(schedule->counts, (void *)value->type, count);
    }
    amount_add(schedule->basis, &schedule->live, *count, sign * graft_dtype_bits(graft_type_dtype(value->type)) / 8.0);
}

static void allocate(struct schedule *schedule, const graft_value *value, enum role role)
{
    if (value)
        schedule->roles[value->id] = role;
    change_live(schedule, value, 1);
}

static void free_if_done(struct schedule *schedule, const graft_value *value)
{
    if (value && schedule->reads[value->id] == value->use_count)
        change_live(schedule, value, -1);
}

/* Adds `step` to the reads of the values of `graph` that the node makes, in its bodies too. */
static void count_reads(struct schedule *schedule, const graft_graph *graph, const graft_node *node, int step)
{
    for (int i = 0; i < node->input_count; i++) {
        const graft_value *value = node->inputs[i].value;
        if (!value || value->graph != graph)
            continue;
        schedule->reads[value->id] += (uint32_t)step;
        if (step > 0)
            free_if_done(schedule, value);
    }
    for (int i = 0; i < node->details->body_count; i++) {
        FOR_EACH_NODE(inner, node->details->bodies[i])
            count_reads(schedule, graph, inner, step);
        count_reads(schedule, graph, node->details->bodies[i]->sink, step);
    }
}

static bool is_computed(const struct schedule *schedule, const graft_value *value)
{
    return value && schedule->roles[value->id] != CONSTANT;
}

static void run_graph(struct schedule *schedule, const graft_graph *graph, const graft_node *call);

static void run_node(struct schedule *schedule, const graft_node *node)
{
    bool depends_on_input = node->random || node->details->body_count;
    for (int i = 0; i < node->input_count; i++)
        depends_on_input |= is_computed(schedule, node->inputs[i].value);
    for (int i = 0; i < node->details->body_count; i++)
        if (!graft_dim_is(body_runs(node, node->details->bodies[i]), 0))
            run_graph(schedule, node->details->bodies[i], NULL);
    if (graft_node_expansion(node))
        run_graph(schedule, node->details->expansion, node);
    for (int i = 0; i < node->output_count; i++)
        allocate(schedule, node->outputs[i], depends_on_input ? ACTIVATION : CONSTANT);
    if (depends_on_input)
        maximum_include(schedule->basis, schedule->peak, &schedule->live);
    count_reads(schedule, node->graph, node, 1);
    for (int i = 0; i < node->output_count; i++)
        free_if_done(schedule, node->outputs[i]);
}

/* `call` is NULL unless the graph is its expansion. */
static void run_graph(struct schedule *schedule, const graft_graph *graph, const graft_node *call)
{
    if (graph->state != LIVE) {
        FOR_EACH_NODE(node, graph)
            count_reads(schedule, graph, node, -1);
        count_reads(schedule, graph, graph->sink, -1);
    }
    for (guint i = 0; i < graph->inputs->len; i++) {
        const graft_value *input = graph->inputs->pdata[i];
        if (call)
            allocate(schedule, input, is_computed(schedule, graft_node_input(call, (int)i)) ? BORROWED : CONSTANT);
        else
            allocate(schedule, input, input->stored ? CONSTANT : ACTIVATION);
    }
    maximum_include(schedule->basis, schedule->peak, &schedule->live);
    for (guint i = 0; i < graph->inputs->len; i++)
        free_if_done(schedule, graph->inputs->pdata[i]);
    FOR_EACH_NODE(node, graph)
        run_node(schedule, node);
    count_reads(schedule, graph, graph->sink, 1);
}

void find_peak_memory(struct basis *basis, struct maximum *peak, const graft_model *model)
{
    g_autofree uint8_t *roles = g_new0(uint8_t, model->last_value_id + 1);
    g_autofree uint32_t *reads = g_new0(uint32_t, model->last_value_id + 1);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    run_graph(&(struct schedule){.basis = basis, .peak = peak, .roles = roles, .reads = reads, .counts = counts},
              model->main, NULL);
}
