#include "rounded-copy.h"
#include "plugins/passes/common/model-copy.h"
#include "precision.h"

struct rounding {
    GHashTable *rounded;
    const GPtrArray *watched;
};

static graft_node *add_unary(graft_graph *graph, const char *op, const char *input, const char *output)
{
    return graft_build_node(graph, "", op, "", &input, 1, &output, 1);
}

static void add_rounding(struct copier *copier, graft_graph *graph, const char *input, const char *output)
{
    const char *half = new_name_in_copy(copier);
    const int64_t types[] = {GRAFT_FLOAT16, GRAFT_FLOAT32};
    graft_node *casts[] = {add_unary(graph, "Cast", input, half), add_unary(graph, "Cast", half, output)};
    for (int i = 0; i < 2; i++)
        graft_build_add_attr(casts[i], graft_build_attr(copier->model, "to", GRAFT_ATTR_INT, &types[i], 1, NULL));
}

static bool is_rounded(const struct copier *copier, const graft_node *node)
{
    const struct rounding *rounding = copier->data;
    return rounding->rounded && g_hash_table_contains(rounding->rounded, node);
}

static const char *input_name(struct copier *copier, graft_graph *graph, const graft_node *node, int index)
{
    const graft_value *input = graft_node_input(node, index);
    if (!is_rounded(copier, node) || !converts_input(node, index, GRAFT_FLOAT32, GRAFT_FLOAT16) ||
        is_rounded(copier, graft_value_producer(input)))
        return name_in_copy(copier, input);
    const char *rounded = new_name_in_copy(copier);
    add_rounding(copier, graph, name_in_copy(copier, input), rounded);
    return rounded;
}

/* The builder sorts the nodes, so the Casts of a result may come before its node. */
static const char *output_name(struct copier *copier, graft_graph *graph, const graft_node *node, int index)
{
    const graft_value *output = graft_node_output(node, index);
    if (!is_rounded(copier, node) || graft_value_dtype(output) != GRAFT_FLOAT32)
        return name_in_copy(copier, output);
    const char *exact = new_name_in_copy(copier);
    add_rounding(copier, graph, exact, name_in_copy(copier, output));
    return exact;
}

static void add_magnitudes(struct copier *copier, graft_graph *graph)
{
    const GPtrArray *watched = ((const struct rounding *)copier->data)->watched;
    for (guint i = 0; watched && i < watched->len; i++) {
        const char *magnitudes = new_name_in_copy(copier), *largest = new_name_in_copy(copier);
        add_unary(graph, "Abs", name_in_copy(copier, watched->pdata[i]), magnitudes);
        add_unary(graph, "ReduceMax", magnitudes, largest);
        graft_build_output(graph, largest);
    }
}

graft_model *copy_with_rounding(const graft_model *model, GHashTable *rounded, const GPtrArray *watched,
                                graft_error **error)
{
    const struct rounding rounding = {rounded, watched};
    return copy_model(&(struct copier){model, input_name, output_name, add_magnitudes, .data = &rounding}, error);
}
