/* One computation for each distinct symbolic value. Exporters work out "batch" and "[batch, 12, sequence, 64]" anew
 * wherever they need it; inference knows these elements, so later results give way to the first.
 *
 * What remains is rebuilt, where that takes fewer nodes, as the Shape of a tensor or a Concat of shared elements. */
#include "plugins/passes/common/common.h"
#include "plugins/passes/common/cuts.h"

#include <glib.h>
#include <string.h>

enum { MOST_SAVED = 64 };

/* The key of a table: an element type, a rank of 0 or 1, and the elements. */
struct symbolic {
    graft_dtype dtype;
    int rank;
    int64_t count;
    graft_dim items[GRAFT_MAX_ITEMS];
};

struct sharing {
    graft_patch *patch;
    GHashTable *holders; /* the first value with these elements */
    GHashTable *shaped;  /* the first tensor with these extents */
};

static size_t size_of(const struct symbolic *key)
{
    return offsetof(struct symbolic, items) + (size_t)key->count * sizeof *key->items;
}

static const graft_value *find(GHashTable *table, const struct symbolic *key)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(key, size_of(key));
    const graft_value *value = g_hash_table_lookup(table, bytes);
    return graft_node_is_removed(graft_value_producer(value)) ? NULL : value;
}

static void remember(GHashTable *table, const struct symbolic *key, const graft_value *value)
{
    if (!find(table, key))
        g_hash_table_insert(table, g_bytes_new(key, size_of(key)), (void *)value);
}

/* False unless every element is known, and one at least is dynamic. */
static bool read_items(const graft_value *value, struct symbolic *key)
{
    if (graft_value_rank(value) > 1 || graft_dim_is_unknown(graft_value_item(value, 0)) || graft_value_known(value))
        return false;
    key->dtype = graft_value_dtype(value);
    key->rank = graft_value_rank(value);
    key->count = graft_value_count(value).size;
    bool known = true;
    for (int64_t i = 0; known && i < key->count; i++) {
        key->items[i] = graft_value_item(value, i);
        known = !graft_dim_is_unknown(key->items[i]);
    }
    return known;
}

/* A Shape that read such a value would keep the step out of the layer's weights. */
static bool is_between_layer_and_step(const graft_value *value)
{
    const graft_node *step = only_reader(value);
    return graft_node_is(graft_value_producer(value), "Conv|ConvTranspose|Gemm|MatMul") &&
           graft_node_is(step, "Mul|Div|Add|Sub|BatchNormalization") &&
           (graft_value_constant(graft_node_input(step, 0)) || graft_value_constant(graft_node_input(step, 1)));
}

static void remember_shape(struct sharing *sharing, const graft_value *value)
{
    struct symbolic key = {GRAFT_INT64, 1, graft_value_rank(value), {{0}}};
    bool dynamic = false;
    for (int axis = 0; axis < key.count; axis++) {
        key.items[axis] = graft_value_dim(value, axis);
        dynamic |= !graft_dim_is_static(key.items[axis]);
    }
    if (dynamic && !is_between_layer_and_step(value))
        remember(sharing->shaped, &key, value);
}

static const graft_value *find_element(const struct sharing *sharing, graft_dtype dtype, int rank, graft_dim item)
{
    return find(sharing->holders, &(struct symbolic){dtype, rank, 1, {item}});
}

/* How many nodes would go with the value, if the `kept` values stay in use. */
static int count_saved(const graft_value *value, const GPtrArray *kept)
{
    const graft_node *dying[MOST_SAVED] = {graft_value_producer(value)};
    int count = graft_node_output_count(dying[0]) == 1;
    for (int next = 0; next < count; next++)
        for (int i = 0; i < graft_node_input_count(dying[next]) && count < MOST_SAVED; i++) {
            const graft_value *input = graft_node_input(dying[next], i);
            const graft_node *producer = graft_value_producer(input);
            bool dies = graft_node_output_count(producer) == 1 && !graft_value_constant(input) &&
                        graft_value_use_count(input) <= MOST_SAVED && !g_ptr_array_find((GPtrArray *)kept, input, NULL);
            for (const graft_use *use = graft_value_first_use(input); dies && use; use = graft_use_next(use)) {
                dies = false;
                for (int k = 0; k < count; k++)
                    dies |= dying[k] == graft_use_node(use);
            }
            for (int k = 0; k < count; k++)
                dies &= dying[k] != producer;
            if (dies)
                dying[count++] = producer;
        }
    return count;
}

/* Fills `parts` with values that hold the elements in turn. A scalar among them costs an Unsqueeze. */
static bool find_parts(const struct sharing *sharing, const struct symbolic *key, GPtrArray *parts)
{
    for (int64_t first = 0, length; first < key->count; first += length) {
        const graft_value *part = NULL;
        for (length = key->count - first - (first == 0); !part && length > 0; length -= !part) {
            struct symbolic run = {key->dtype, 1, length, {{0}}};
            memcpy(run.items, key->items + first, (size_t)length * sizeof *run.items);
            part = find(sharing->holders, &run);
        }
        if (!part && graft_dim_is_static(key->items[first])) {
            int64_t numbers[GRAFT_MAX_ITEMS];
            for (length = 0; first + length < key->count && graft_dim_is_static(key->items[first + length]); length++)
                numbers[length] = key->items[first + length].size;
            part = graft_patch_tensor(sharing->patch, key->dtype, (graft_ints){&length, 1}, GRAFT_INT64, numbers);
        } else if (!part) {
            part = find_element(sharing, key->dtype, 0, key->items[first]);
            length = 1;
        }
        if (!part)
            return false;
        g_ptr_array_add(parts, (void *)part);
    }
    return true;
}

static const graft_value *as_concat(const struct sharing *sharing, const graft_value *value, const struct symbolic *key)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    if (key->rank != 1 || !find_parts(sharing, key, parts))
        return NULL;
    int cost = parts->len > 1;
    for (guint i = 0; i < parts->len; i++)
        cost += graft_value_rank(parts->pdata[i]) == 0;
    if (cost >= count_saved(value, parts))
        return NULL;
    for (guint i = 0; i < parts->len; i++)
        if (graft_value_rank(parts->pdata[i]) == 0)
            parts->pdata[i] = (void *)reshape_to(sharing->patch, parts->pdata[i], (graft_ints){&(int64_t){1}, 1});
    return concatenated(sharing->patch, 0, (const graft_value *const *)parts->pdata, (int)parts->len);
}

/* The first tensor of a shape is preferred to a later one, which may then have no other user. */
static const graft_value *as_shape(const struct sharing *sharing, const graft_value *value, const struct symbolic *key)
{
    const graft_value *tensor = find(sharing->shaped, key);
    const graft_node *producer = graft_value_producer(value);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    g_ptr_array_add(kept, (void *)tensor);
    bool better =
        graft_node_is(producer, "Shape") ? graft_node_input(producer, 0) != tensor : count_saved(value, kept) > 1;
    return tensor && better ? graft_patch_unary(sharing->patch, "Shape", tensor) : NULL;
}

static void share(graft_match *match, struct sharing *sharing, const graft_value *value)
{
    struct symbolic key;
    if (!graft_value_use_count(value) || !read_items(value, &key))
        return;
    const graft_value *better = find(sharing->holders, &key);
    if (graft_node_has_trait(graft_value_producer(value), GRAFT_OP_FORWARDS) && better)
        return;
    better = better ? better : as_shape(sharing, value, &key);
    better = better ? better : as_concat(sharing, value, &key);
    if (better)
        graft_patch_replace(sharing->patch, value, better);
    else
        graft_decline(match, "'%s' is the first of its kind, and no shorter way to it is known",
                      graft_value_name(value));
    if (!better || !graft_patch_commit(sharing->patch))
        remember(sharing->holders, &key, value);
}

static graft_outcome share_all(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    g_autoptr(GHashTable) holders =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GHashTable) shaped =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct sharing sharing = {patch, holders, shaped};
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        remember_shape(&sharing, graft_graph_input(graph, i));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node) && !graft_node_is_removed(node); i++) {
            share(match, &sharing, graft_node_output(node, i));
            remember_shape(&sharing, graft_node_output(node, i));
        }
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("shape-sharing", .summary = "Computes each dynamic size and shape once",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE(NULL, share_all)),
                  .run_after = GRAFT_NAMES("shape-folding"))
