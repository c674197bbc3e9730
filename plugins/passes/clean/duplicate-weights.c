/* Constants with the same type, shape and bits become one. Most weights are told apart by a sample of their elements;
 * only those that agree in it are read in full. */
#include <graft/kit/pass.h>

#include <glib.h>

struct seen {
    GHashTable *by_sample; /* the first constant with each sample */
    GHashTable *by_bits;   /* constants whose sample was taken already */
};

static guint hash_sample(const void *tensor)
{
    return (guint)graft_tensor_sample_hash(tensor);
}

static gboolean same_sample(const void *a, const void *b)
{
    return graft_tensor_sample_hash(a) == graft_tensor_sample_hash(b);
}

static guint hash_bits(const void *tensor)
{
    return (guint)graft_tensor_hash(tensor);
}

static gboolean same_bits(const void *a, const void *b)
{
    return graft_tensor_equal(a, b);
}

static const graft_value *earlier_equal(struct seen *seen, const graft_value *value)
{
    const graft_tensor *tensor = graft_value_constant(value);
    void *first_tensor, *first;
    if (!g_hash_table_lookup_extended(seen->by_sample, tensor, &first_tensor, &first)) {
        g_hash_table_insert(seen->by_sample, (void *)tensor, (void *)value);
        return NULL;
    }
    if (graft_tensor_equal(first_tensor, tensor))
        return first;
    first = g_hash_table_lookup(seen->by_bits, tensor);
    if (!first)
        g_hash_table_insert(seen->by_bits, (void *)tensor, (void *)value);
    return first;
}

/* A runtime has an integer kernel only for a product whose quantized weights, and their scale, are its own. */
static bool belongs_to_one_product(const graft_value *value)
{
    const graft_node *reader = kit_only_reader(value);
    const graft_node *product = kit_only_reader(graft_node_output(reader, 0));
    return graft_node_is(reader, "DequantizeLinear") && value != graft_node_input(reader, 2) &&
           graft_value_constant(graft_node_input(reader, 0)) && graft_node_is(product, "MatMul|Gemm") &&
           !graft_node_has_trait(graft_value_producer(graft_node_input(product, 0)), GRAFT_OP_QUANTIZATION);
}

static void visit(graft_patch *patch, struct seen *seen, const graft_value *value)
{
    bool may_merge = graft_value_constant(value) && graft_value_use_count(value) && !belongs_to_one_product(value);
    const graft_value *equal = may_merge ? earlier_equal(seen, value) : NULL;
    if (equal) {
        graft_patch_replace(patch, value, equal);
        graft_patch_commit(patch);
    }
}

static graft_outcome merge_equal(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    struct seen seen = {g_hash_table_new(hash_sample, same_sample), g_hash_table_new(hash_bits, same_bits)};
    for (const graft_value *value = graft_graph_next_stored(graph, NULL); value;
         value = graft_graph_next_stored(graph, value))
        visit(patch, &seen, value);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        visit(patch, &seen, graft_node_output(node, 0));
    g_hash_table_unref(seen.by_sample);
    g_hash_table_unref(seen.by_bits);
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("duplicate-weights", .summary = "Stores equal constants once", .promise = GRAFT_PROMISE_EXACT,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, merge_equal)), .run_after = GRAFT_NAMES("constant-folding"))
