/* Does a value decide something discrete?
 *
 * 25 * 3 / 5 is exactly 15, and 25 * 0.6 is a little more. Before a Ceil, that unit of rounding is a whole step. So a
 * rewrite that changes rounding must leave alone whatever reaches a step function through ops that keep ties exact. */
#include "core/ir/infer/rounding.h"
#include "core/rewrite/commit/commit.h"

/* How far a replaced computation is searched for an op that leaves no ties. */
enum { MOST_SEARCHED_NODES = 64 };

/* A search backwards from the discrete readers. */
struct search {
    GHashTable *readers; /* by value, or node with bodies: the most sensitive reader that it reaches */
    GHashTable *calls;   /* by function: a list of its calls */
    GPtrArray *pending;
};

static void reach(const struct search *search, const graft_value *value, const graft_node *reader)
{
    if (!graft_value_may_be_float(value) || graft_value_constant(value) ||
        sensitivity_of(g_hash_table_lookup(search->readers, value)) >= sensitivity_of(reader))
        return;
    g_hash_table_insert(search->readers, (void *)value, (void *)reader);
    g_ptr_array_add(search->pending, (void *)value);
}

static void reach_inputs(const struct search *search, const graft_node *node, const graft_node *reader)
{
    for (int i = 0; i < node->input_count; i++)
        reach(search, node->inputs[i].value, reader);
}

/* Which port of a body goes with which operand is the op's business, so all are taken. */
static void reach_through_bodies(const struct search *search, const graft_node *owner, const graft_node *reader)
{
    if (sensitivity_of(g_hash_table_lookup(search->readers, owner)) >= sensitivity_of(reader))
        return;
    g_hash_table_insert(search->readers, (void *)owner, (void *)reader);
    reach_inputs(search, owner, reader);
    for (int i = 0; i < owner->details->body_count; i++)
        reach_inputs(search, owner->details->bodies[i]->sink, reader);
}

static void reach_sources(const struct search *search, const graft_value *value)
{
    const graft_node *reader = g_hash_table_lookup(search->readers, value), *producer = value->producer;
    guint index;
    if (!producer && value->graph->owner) {
        reach_through_bodies(search, value->graph->owner, reader);
    } else if (!producer) {
        const GPtrArray *calls = g_hash_table_lookup(search->calls, value->graph);
        bool is_parameter = calls && g_ptr_array_find(value->graph->inputs, value, &index);
        for (guint i = 0; is_parameter && i < calls->len; i++)
            reach(search, graft_node_input(calls->pdata[i], (int)index), reader);
    } else if (producer->details->function) {
        reach(search, graft_graph_output(producer->details->function, (int)value->index), reader);
    } else if (producer->details->body_count) {
        reach_through_bodies(search, producer, reader);
    } else if (keeps_ties(producer) || value->known) { /* constants such as Exp(Log(5)) meet ties by design */
        reach_inputs(search, producer, reader);
    }
}

static void note_call(const struct search *search, graft_node *call)
{
    if (!g_hash_table_contains(search->calls, call->details->function))
        g_hash_table_insert(search->calls, call->details->function, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(search->calls, call->details->function), call);
}

static GHashTable *find_discrete_readers(const graft_model *model)
{
    g_autoptr(GHashTable) calls = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    struct search search = {g_hash_table_new(NULL, NULL), calls, pending};
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        FOR_EACH_NODE(node, graph) {
            if (node->details->function)
                note_call(&search, node);
            for (int i = 0; i < node->input_count; i++)
                if (input_sensitivity(node, i) != SMOOTH)
                    reach(&search, node->inputs[i].value, node);
        }
    while (pending->len)
        reach_sources(&search, g_ptr_array_steal_index_fast(pending, pending->len - 1));
    return search.readers;
}

const graft_node *graft_match_discrete_reader(graft_match *match, const graft_value *value)
{
    if (!match->discrete_readers)
        match->discrete_readers = find_discrete_readers(match->model);
    return g_hash_table_lookup(match->discrete_readers, value);
}

/* The nodes that compute `old` from what the patch reads. */
static GPtrArray *replaced_nodes(const struct commit *commit, const struct replacement *replacement)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, replacement->value->producer);
    for (guint i = 0; i < commit->placed->len; i++)
        for (int k = 0; k < graft_node_input_count(commit->placed->pdata[i]); k++)
            g_hash_table_add(seen, (void *)graft_value_producer(graft_node_input(commit->placed->pdata[i], k)));
    GPtrArray *nodes = g_ptr_array_new();
    if (replacement->old->producer)
        g_ptr_array_add(nodes, replacement->old->producer);
    for (guint next = 0; next < nodes->len && nodes->len < MOST_SEARCHED_NODES; next++)
        for (int i = 0; i < graft_node_input_count(nodes->pdata[next]); i++) {
            const graft_value *input = graft_node_input(nodes->pdata[next], i);
            if (graft_value_may_be_float(input) && input->producer && !graft_value_constant(input) &&
                g_hash_table_add(seen, input->producer))
                g_ptr_array_add(nodes, input->producer);
        }
    return nodes;
}

/* Every value lies near one of a step function's many steps, but only a tie lies at a threshold. A quantizer's steps
 * are meant to be too fine to matter, so it too minds ties alone. In a quantized model it follows every op, and must
 * not stop one from being lowered. */
static bool may_flip(const struct commit *commit, const struct replacement *replacement, enum sensitivity sensitivity)
{
    if (sensitivity == SMOOTH || sensitivity == STEP)
        return sensitivity == STEP;
    g_autoptr(GPtrArray) olds = replaced_nodes(commit, replacement);
    if (sensitivity == QUANTIZER && olds->len == 1)
        return false;
    for (guint i = 0; i < olds->len; i++)
        if (leaves_no_ties(olds->pdata[i]))
            return false;
    /* A factor that is folded into a hand-made filter makes it look trained. */
    for (guint i = 0; i < commit->placed->len; i++)
        if (!graft_node_has_trait(commit->placed->pdata[i], GRAFT_OP_WEIGHTED_SUM) &&
            leaves_no_ties(commit->placed->pdata[i]))
            return false;
    return true;
}

static bool reaches_step_or_threshold(graft_patch *patch, const graft_value *value)
{
    return sensitivity_of(graft_match_discrete_reader(patch->match, value)) > QUANTIZER;
}

static void refuse_approximation(graft_patch *patch, const graft_value *value)
{
    patch_refuse(patch, "runtimes round '%s' differently, and at %s that could be a whole step", value->name,
                 graft_node_label(graft_match_discrete_reader(patch->match, value)));
}

void patch_check_fold(graft_patch *patch, const graft_value *value, const graft_node *node, const graft_tensor *result)
{
    if (graft_value_may_be_float(value) && reaches_step_or_threshold(patch, value) && node_approximates(node, result))
        refuse_approximation(patch, value);
}

void commit_check_ties(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    const struct pass_run *run = patch->match->run;
    /* A function that is made of the matched nodes computes just as they did. */
    bool minds_ties = run->promise == GRAFT_PROMISE_ROUNDING && !patch->outlined &&
                      !(compiled_pass_flags(run->pass) & GRAFT_PASS_IGNORES_TIES);
    for (guint i = 0; i < patch->replacements->len && patch_is_sound(patch); i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        if (replacement->old->is_approximate && graft_value_constant(replacement->value) &&
            reaches_step_or_threshold(patch, replacement->old))
            refuse_approximation(patch, replacement->old);
        const graft_node *reader = minds_ties ? graft_match_discrete_reader(patch->match, replacement->old) : NULL;
        if (may_flip(commit, replacement, sensitivity_of(reader)))
            patch_refuse(patch, "'%s' reaches %s, where a change in rounding could be a whole step",
                         replacement->old->name, graft_node_label(reader));
    }
}
