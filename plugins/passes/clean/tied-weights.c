/* Of two float matrices that are each other's transpose, as a tied embedding and output layer are, one is kept.
 *
 * Only MatMul, Gemm and Einsum may read the one that goes. A single product of matrices takes the other one with
 * transB, and any other products a Transpose of it, which runtimes compute when they load the model. Matrices are
 * told apart by their shapes and three elements of their diagonals; only those that agree in these are read in full. */
#include <graft/kit/pass.h>

#include <glib.h>
#include <graft/model.h>

/* Below these, constant-folding would store the Transpose's result again. */
enum { MOST_FOLDED_BYTES = 1024, MODEL_BYTES_PER_FOLDED_BYTE = 500 };

struct sample {
    int64_t rows, columns;
    double diagonal[3];
};

static struct sample sample_of(const graft_tensor *matrix)
{
    const int64_t *shape = graft_tensor_shape(matrix).items;
    int64_t last = MIN(shape[0], shape[1]) - 1;
    struct sample sample = {shape[0], shape[1], {0}};
    for (int i = 0; i < 3; i++)
        sample.diagonal[i] = graft_tensor_float(matrix, last * i / 2 * (shape[1] + 1));
    return sample;
}

static bool is_matrix(const graft_value *value)
{
    return graft_value_rank(value) == 2 && graft_tensor_count(graft_value_constant(value)) > 1 &&
           graft_dtype_is_float(graft_value_dtype(value)) && graft_value_use_count(value);
}

static bool is_only_weights(const graft_value *value)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        if (!graft_node_is(reader, "MatMul|Gemm|Einsum") || graft_node_graph(reader) != graft_value_graph(value))
            return false;
    }
    return true;
}

/* Whether a Gemm with transB can do what the node does with these weights. */
static bool can_be_gemm(const graft_node *product, const graft_value *weights)
{
    enum { FIRST_WITHOUT_BIAS = 11 };
    if (!product || graft_node_input(product, 1) != weights)
        return false;
    return graft_node_is(product, "Gemm") ||
           (graft_node_is(product, "MatMul") && graft_value_rank(graft_node_input(product, 0)) == 2 &&
            graft_graph_opset(graft_node_graph(product), "") >= FIRST_WITHOUT_BIAS);
}

static graft_outcome tie(graft_match *match, graft_patch *patch, const graft_value *copy, const graft_value *kept)
{
    if (!is_only_weights(copy))
        return graft_decline(match, "'%s' is not just the weights of products", graft_value_name(copy));
    const graft_node *product = kit_only_reader(copy);
    bool needs_node = !can_be_gemm(product, copy);
    int64_t model_bytes = graft_model_bytes_read(graft_graph_model(graft_match_graph(match)));
    if (needs_node && graft_tensor_bytes(graft_value_constant(copy)) <=
                          MAX(MOST_FOLDED_BYTES, model_bytes / MODEL_BYTES_PER_FOLDED_BYTE))
        return graft_decline(match, "'%s' is too small to be worth a Transpose", graft_value_name(copy));
    const graft_value *transposed = graft_draft_fold(KIT_DRAFT(patch, "Transpose", kept), 0);
    if (!transposed || !graft_tensor_equal(graft_value_constant(transposed), graft_value_constant(copy)))
        return graft_decline(match, "'%s' is not the transpose of '%s'", graft_value_name(copy),
                             graft_value_name(kept));
    if (needs_node) {
        graft_draft *transpose = KIT_DRAFT(patch, "Transpose", kept);
        graft_draft_set_ints(transpose, "perm", KIT_INTS(1, 0));
        return graft_patch_replace(patch, copy, graft_draft_output(transpose, 0));
    }
    bool is_gemm = graft_node_is(product, "Gemm");
    graft_draft *gemm =
        is_gemm ? graft_patch_copy(patch, product) : KIT_DRAFT(patch, "Gemm", graft_node_input(product, 0), kept);
    graft_draft_set_input(gemm, 1, kept);
    graft_draft_set_int(gemm, "transB", !(is_gemm && graft_node_int(product, "transB")));
    return graft_patch_replace(patch, graft_node_output(product, 0), graft_draft_output(gemm, 0));
}

static bool try_to_tie(graft_match *match, graft_patch *patch, const graft_value *copy, const graft_value *kept)
{
    return tie(match, patch, copy, kept) == GRAFT_REWRITTEN && graft_patch_commit(patch);
}

static graft_outcome tie_all(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));) {
        if (!is_matrix(value))
            continue;
        struct sample own = sample_of(graft_value_constant(value)), mirrored = own;
        mirrored.rows = own.columns;
        mirrored.columns = own.rows;
        g_autoptr(GBytes) key = g_bytes_new_static(&mirrored, sizeof mirrored);
        const graft_value *earlier = g_hash_table_lookup(seen, key);
        /* A commit removes the copy, and also the other matrix if nothing needs the product's result. */
        if (is_matrix(earlier) && !try_to_tie(match, patch, value, earlier))
            try_to_tie(match, patch, earlier, value);
        if (is_matrix(value))
            g_hash_table_insert(seen, g_bytes_new(&own, sizeof own), (void *)value);
    }
    return GRAFT_REWRITTEN;
}

/* It runs once, since constant-folding undoes it where its options let the model grow that much. */
GRAFT_PASS_PLUGIN("tied-weights", .summary = "Stores a matrix and its transpose once",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, tie_all)),
                  .run_after = GRAFT_NAMES("constant-folding", "duplicate-weights"))
