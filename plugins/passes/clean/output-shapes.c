/* An output's axis that has no name, or one that no input has, is declared with what inference proves of it: a number,
 * or the name of the input's axis that it equals. An output without a shape gets one if its rank is proven. */
#include <graft/kit/pass.h>

#include <glib.h>
#include <graft/edit.h>

struct input_axes {
    GHashTable *names;     /* the set of those that are declared */
    GHashTable *by_symbol; /* the name that is declared for each proven one */
};

static void note_axes(struct input_axes *axes, const graft_value *input)
{
    const graft_type *declared = graft_value_declared_type(input);
    for (int axis = 0; axis < graft_type_rank(declared); axis++) {
        graft_dim name = graft_type_dims(declared)[axis], proven = graft_value_dim(input, axis);
        if (graft_dim_form_of(name) != GRAFT_DIM_INPUT)
            continue;
        g_hash_table_add(axes->names, (void *)name.expr);
        if (proven.expr && !graft_dim_is_unknown(proven))
            g_hash_table_insert(axes->by_symbol, (void *)proven.expr, (void *)name.expr);
    }
}

static graft_dim best_declaration(const struct input_axes *axes, graft_dim declared, graft_dim proven)
{
    if (graft_dim_is_static(declared) || g_hash_table_contains(axes->names, declared.expr))
        return declared;
    if (graft_dim_is_static(proven))
        return proven;
    graft_dim name = {.expr = g_hash_table_lookup(axes->by_symbol, proven.expr)};
    return name.expr ? name : declared;
}

/* Returns whether it has staged anything. */
static bool declare(graft_patch *patch, const struct input_axes *axes, const graft_value *output)
{
    const graft_type *declared = graft_value_declared_type(output);
    int rank = graft_value_rank(output);
    bool has_shape = graft_type_rank(declared) >= 0;
    graft_dtype dtype = declared ? graft_type_dtype(declared) : graft_value_dtype(output);
    if (rank < 0 || !dtype || graft_value_is_input(output) || (has_shape && graft_type_rank(declared) != rank))
        return false;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        graft_dim own = has_shape ? graft_type_dims(declared)[axis] : graft_dim_unknown();
        dims[axis] = best_declaration(axes, own, graft_value_dim(output, axis));
    }
    const graft_type *best = graft_type_tensor(graft_graph_model(graft_value_graph(output)), dtype, rank, dims);
    if (best != declared)
        graft_patch_declare(patch, output, best);
    return best != declared;
}

static graft_outcome declare_all(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return graft_decline(match, "it is not the main graph");
    const graft_format *format = graft_match_format(match);
    if (format && (format->flags & GRAFT_FORMAT_RESHAPABLE))
        return graft_decline(match, "in this format, the shapes of the outputs follow from those of the inputs");
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_symbol = g_hash_table_new(NULL, NULL);
    struct input_axes axes = {names, by_symbol};
    for (int i = graft_graph_input_count(graph); i-- > 0;)
        note_axes(&axes, graft_graph_input(graph, i));
    bool is_staged = false;
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        is_staged |= declare(patch, &axes, graft_graph_output(graph, i));
    return is_staged ? GRAFT_REWRITTEN : graft_decline(match, "no more is proven of the outputs than they declare");
}

GRAFT_PASS_PLUGIN("output-shapes",
                  .summary = "Declares the proven sizes of the outputs' axes in place of made-up names",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE(NULL, declare_all)))
