#include "decisions.h"
#include "plugins/passes/common/op-roles.h"

#include <graft/op.h>

/* What a value serves for, from the least to the most demanding. */
enum use { ORDINARY, FINAL, DECIDES, GIVES_SIZE };

static int get(GHashTable *table, const graft_value *value)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, value));
}

static void raise_to(GHashTable *table, const graft_value *value, int level)
{
    if (value && level > get(table, value))
        g_hash_table_insert(table, (void *)value, GINT_TO_POINTER(level));
}

/* A comparison that only chooses between numbers is how activations and clamps are spelled. */
static bool only_selects_elements(const graft_node *node)
{
    for (const graft_use *use = graft_value_first_use(graft_node_output(node, 0)); use; use = graft_use_next(use))
        if (!graft_node_is(graft_use_node(use), "Where") || graft_use_index(use) != 0)
            return false;
    return true;
}

static bool is_decision(const graft_node *node, enum role role)
{
    return (role == ROLE_STEP || role == ROLE_SELECT) && !only_selects_elements(node);
}

static enum use use_of_results(GHashTable *uses, const graft_node *node)
{
    int most = ORDINARY;
    for (int i = 0; i < graft_node_output_count(node); i++)
        most = MAX(most, get(uses, graft_node_output(node, i)));
    return most;
}

/* What is left of a use on the way from a node's results to its operands. */
static enum use passed_on(const graft_node *node, enum role role, enum use use)
{
    if (role == ROLE_SHAPE)
        return ORDINARY;
    /* Which boxes a detector picks hangs on thresholds already, so their number and sizes cannot be promised. */
    bool picks = role == ROLE_MOVE && graft_node_is(node, "Gather|GatherElements|GatherND") &&
                 graft_value_may_be_float(graft_node_input(node, 0)) && !graft_value_known(graft_node_input(node, 1));
    if (use == GIVES_SIZE)
        return picks || role == ROLE_SELECT || graft_value_dtype(graft_node_output(node, 0)) == GRAFT_BOOL ? DECIDES
                                                                                                           : use;
    if (is_layer(role))
        return ORDINARY;
    /* A mean evens the steps of a quantizer out, and so does a sum of branches. */
    bool joins = role == ROLE_ADD && !graft_value_constant(graft_node_input(node, 0)) &&
                 !graft_value_constant(graft_node_input(node, 1));
    return use == FINAL && (joins || role == ROLE_MEAN) ? ORDINARY : use;
}

static const char *reason_to_stay(const graft_node *node, enum use use)
{
    if (use == GIVES_SIZE)
        return "its result decides the size of a tensor";
    if (use == DECIDES)
        return "its result decides something discrete";
    /* The kernels of the other layers can give floats. */
    return use == FINAL && graft_node_is(node, "Conv") ? "its integer kernel would round a final output" : NULL;
}

struct sweep {
    GHashTable *roles, *uses, *reasons;
};

static void sweep_backward(const struct sweep *sweep, const graft_graph *graph, enum use of_outputs);

/* Which port of a body goes with which operand is the op's business, so all are taken. */
static void sweep_bodies(const struct sweep *sweep, const graft_node *node, enum use use)
{
    for (int i = 0; graft_node_body(node, i); i++) {
        const graft_graph *body = graft_node_body(node, i);
        sweep_backward(sweep, body, use);
        int most = ORDINARY;
        for (int k = 0; k < graft_graph_input_count(body); k++)
            if (graft_value_may_be_float(graft_graph_input(body, k)))
                most = MAX(most, get(sweep->uses, graft_graph_input(body, k)));
        for (int k = 0; k < graft_node_input_count(node); k++)
            raise_to(sweep->uses, graft_node_input(node, k), most);
    }
}

static void sweep_backward(const struct sweep *sweep, const graft_graph *graph, enum use of_outputs)
{
    GHashTable *uses = sweep->uses;
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        raise_to(uses, graft_graph_output(graph, i), of_outputs);
    for (const graft_node *node = graft_graph_last_node(graph); node; node = graft_node_previous(node)) {
        enum role role = role_of(sweep->roles, node);
        enum use use = use_of_results(uses, node), passed = passed_on(node, role, use);
        if (is_candidate(node) && reason_to_stay(node, use))
            g_hash_table_insert(sweep->reasons, (void *)node, (void *)reason_to_stay(node, use));
        sweep_bodies(sweep, node, use);
        for (int i = 0; i < graft_node_input_count(node); i++) {
            const graft_value *input = graft_node_input(node, i);
            if (is_size_operand(node, i))
                raise_to(uses, input, GIVES_SIZE);
            if (graft_value_may_be_float(input) && (is_decision(node, role) || (role == ROLE_SAMPLE && i > 0)))
                raise_to(uses, input, DECIDES);
            if (is_data_operand(node, role, i))
                raise_to(uses, input, passed);
        }
    }
}

GHashTable *find_exposed_layers(const graft_graph *graph)
{
    g_autoptr(GHashTable) roles = index_roles();
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    const struct sweep sweep = {roles, uses, g_hash_table_new(NULL, NULL)};
    sweep_backward(&sweep, graph, FINAL);
    return sweep.reasons;
}

/* How a value depends on the chosen layers. */
enum dependence { UNAFFECTED, SMOOTH, ERRATIC };

static void add_if_smooth(GPtrArray *measured, GHashTable *added, GHashTable *dependences, const graft_value *value)
{
    if (get(dependences, value) == SMOOTH && graft_dtype_is_float(graft_value_dtype(value)) &&
        graft_type_kind(graft_value_type(value)) == GRAFT_KIND_TENSOR && g_hash_table_add(added, (void *)value))
        g_ptr_array_add(measured, (void *)value);
}

static enum dependence dependence_of(GHashTable *dependences, const graft_node *node, enum role role)
{
    /* A body may hold layers, and read any value. */
    bool is_source = graft_value_note(graft_node_output(node, 0), NOTE_FORMAT) || role == ROLE_NESTED;
    int most = is_source ? SMOOTH : UNAFFECTED;
    for (int i = 0; i < graft_node_input_count(node); i++)
        most = MAX(most, get(dependences, graft_node_input(node, i)));
    if (graft_node_has_trait(node, GRAFT_OP_RANDOM) || (most == SMOOTH && is_decision(node, role)))
        return ERRATIC;
    return most == SMOOTH && role == ROLE_SHAPE ? UNAFFECTED : most;
}

GPtrArray *list_measured_values(const graft_graph *graph)
{
    GPtrArray *measured = g_ptr_array_new();
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) roles = index_roles();
    g_autoptr(GHashTable) dependences = g_hash_table_new(NULL, NULL);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        enum dependence dependence = dependence_of(dependences, node, role_of(roles, node));
        for (int i = 0; dependence == ERRATIC && i < graft_node_input_count(node); i++)
            add_if_smooth(measured, added, dependences, graft_node_input(node, i));
        for (int i = 0; i < graft_node_output_count(node); i++)
            raise_to(dependences, graft_node_output(node, i), dependence);
    }
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        add_if_smooth(measured, added, dependences, graft_graph_output(graph, i));
    return measured;
}
