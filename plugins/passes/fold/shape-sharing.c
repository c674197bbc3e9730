/* One computation for each distinct symbolic value. Exporters work out "batch" and "[batch, 12, sequence, 64]" anew
 * wherever they need it; inference knows these elements, so later results give way to the first.
 *
 * What remains is rebuilt, where that takes fewer nodes, as the Shape of a tensor or a Concat of shared elements. */
#include <graft/kit/pass.h>

#include <glib.h>
#include <string.h>

enum { MOST_SAVED = 64, MOST_SWEEPS = 4 };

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
    GHashTable *sources; /* by a dynamic extent: the first tensor that has it. NULL if Shape cannot pick axes */
    GHashTable *types;   /* whose shapes have been remembered since the last commit, which may have removed any */
    bool changed;
};

static size_t size_of(const struct symbolic *key)
{
    return offsetof(struct symbolic, items) + (size_t)key->count * sizeof *key->items;
}

static guint hash_symbolic(const void *data)
{
    const struct symbolic *key = data;
    uint64_t hash = (uint64_t)key->rank;
    for (int64_t i = 0; i < key->count; i++)
        hash = (hash + (uint64_t)key->items[i].size + (uintptr_t)key->items[i].expr) * UINT64_C(0x9E3779B97F4A7C15);
    return (guint)(hash >> 32);
}

static gboolean is_same_symbolic(const void *a, const void *b)
{
    return size_of(a) == size_of(b) && memcmp(a, b, size_of(a)) == 0;
}

static const graft_value *find(GHashTable *table, const struct symbolic *key)
{
    const graft_value *value = g_hash_table_lookup(table, key);
    return graft_node_is_removed(graft_value_producer(value)) ? NULL : value;
}

static void remember(GHashTable *table, const struct symbolic *key, const graft_value *value)
{
    if (!find(table, key))
        g_hash_table_insert(table, g_memdup2(key, size_of(key)), (void *)value);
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
    const graft_node *step = kit_only_reader(value);
    return graft_node_is(graft_value_producer(value), "Conv|ConvTranspose|Gemm|MatMul") &&
           graft_node_is(step, "Mul|Div|Add|Sub|BatchNormalization") &&
           (graft_value_constant(graft_node_input(step, 0)) || graft_value_constant(graft_node_input(step, 1)));
}

static void remember_shape(struct sharing *sharing, const graft_value *value)
{
    /* Types are interned, and most values have the type of one that is remembered. */
    if (g_hash_table_contains(sharing->types, graft_value_type(value)))
        return;
    struct symbolic key = {GRAFT_INT64, 1, graft_value_rank(value), {{0}}};
    bool dynamic = false;
    for (int axis = 0; axis < key.count; axis++) {
        key.items[axis] = graft_value_dim(value, axis);
        dynamic |= !graft_dim_is_static(key.items[axis]);
    }
    if (dynamic && is_between_layer_and_step(value))
        return;
    g_hash_table_add(sharing->types, (void *)graft_value_type(value));
    if (!dynamic)
        return;
    remember(sharing->shaped, &key, value);
    for (int axis = 0; sharing->sources && axis < key.count; axis++)
        if (!graft_dim_is_static(key.items[axis]))
            remember(sharing->sources, &(struct symbolic){GRAFT_INT64, 0, 1, {key.items[axis]}}, value);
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

/* The longest run of the elements from `first` on that some value holds, short of all of them; or NULL. */
static const graft_value *find_run(const struct sharing *sharing, const struct symbolic *key, int64_t first)
{
    const graft_value *part = NULL;
    for (int64_t length = key->count - first - (first == 0); !part && length > 0; length--) {
        struct symbolic run = {key->dtype, 1, length, {{0}}};
        memcpy(run.items, key->items + first, (size_t)length * sizeof *run.items);
        part = find(sharing->holders, &run);
    }
    return part;
}

static const graft_value *stage_numbers(const struct sharing *sharing, const struct symbolic *key, int64_t first)
{
    int64_t numbers[GRAFT_MAX_ITEMS], length = 0;
    for (; first + length < key->count && graft_dim_is_static(key->items[first + length]); length++)
        numbers[length] = key->items[first + length].size;
    return graft_patch_tensor(sharing->patch, key->dtype, (graft_ints){&length, 1}, GRAFT_INT64, numbers);
}

/* A Shape of the axes of a tensor that match the dynamic elements from `first` on; or NULL. */
static const graft_value *stage_extents(const struct sharing *sharing, const struct symbolic *key, int64_t first)
{
    const graft_value *source =
        sharing->sources ? find(sharing->sources, &(struct symbolic){key->dtype, 0, 1, {key->items[first]}}) : NULL;
    int start = 0, rank = graft_value_rank(source);
    while (start < rank && !graft_dim_equal(graft_value_dim(source, start), key->items[first]))
        start++;
    if (start >= rank)
        return NULL;
    int end = start;
    for (int64_t i = first; i < key->count && key->items[i].expr; i++, end++)
        if (!graft_dim_equal(graft_value_dim(source, end), key->items[i]))
            break;
    graft_draft *shape = KIT_DRAFT(sharing->patch, "Shape", source);
    graft_draft_set_int(shape, "start", start);
    graft_draft_set_int(shape, "end", end);
    return graft_draft_output(shape, 0);
}

/* Fills `parts` with values that hold the elements in turn, and `kept` with the values that they keep in use.
 * Returns how many new nodes they take, or -1. */
static int find_parts(const struct sharing *sharing, const struct symbolic *key, GPtrArray *parts, GPtrArray *kept)
{
    int cost = 0;
    for (int64_t first = 0; first < key->count;) {
        const graft_value *part = find_run(sharing, key, first);
        if (!part && graft_dim_is_static(key->items[first]))
            part = stage_numbers(sharing, key, first);
        cost += !part;
        const graft_value *extents = part ? NULL : stage_extents(sharing, key, first);
        if (extents)
            part = extents;
        if (!part)
            part = find_element(sharing, key->dtype, 0, key->items[first]); /* a scalar, which takes an Unsqueeze */
        if (!part)
            return -1;
        g_ptr_array_add(parts, (void *)part);
        g_ptr_array_add(kept, (void *)(extents ? graft_node_input(graft_value_producer(extents), 0) : part));
        first += graft_value_count(part).size;
    }
    return cost;
}

static const graft_value *as_concat(const struct sharing *sharing, const graft_value *value, const struct symbolic *key)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    int cost = key->rank == 1 ? find_parts(sharing, key, parts, kept) : -1;
    if (cost < 0 || cost + (parts->len > 1) >= count_saved(value, kept))
        return NULL;
    for (guint i = 0; i < parts->len; i++)
        if (graft_value_rank(parts->pdata[i]) == 0)
            parts->pdata[i] = (void *)kit_reshape(sharing->patch, parts->pdata[i], (graft_ints){&(int64_t){1}, 1});
    return kit_concat(sharing->patch, 0, (const graft_value *const *)parts->pdata, (int)parts->len);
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

/* TensorFlow computes shapes in int32, so their elements are not quite the extents. A value that only says how far to
 * expand or fill may be the shape of that result instead. Returns whether this changed the key. */
static bool take_filled_shape(const graft_value *value, struct symbolic *key)
{
    const graft_node *reader = kit_only_reader(value);
    const graft_value *result = graft_node_output(reader, 0);
    bool is_shape = graft_node_is(reader, "ConstantOfShape") ||
                    (graft_node_is(reader, "Expand") && graft_node_input(reader, 0) != value);
    if (!is_shape || key->rank != 1 || graft_value_rank(result) != key->count)
        return false;
    bool differs = false;
    for (int axis = 0; axis < key->count; axis++) {
        graft_dim extent = graft_value_dim(result, axis);
        if (graft_dim_is_static(key->items[axis]) || graft_dim_is_unknown(extent))
            continue;
        differs |= !graft_dim_equal(key->items[axis], extent);
        key->items[axis] = extent;
    }
    return differs;
}

static void share(graft_match *match, struct sharing *sharing, const graft_value *value)
{
    struct symbolic key;
    if (!graft_value_use_count(value) || !read_items(value, &key))
        return;
    bool is_own_key = !take_filled_shape(value, &key);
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
    if (better && graft_patch_commit(sharing->patch)) {
        sharing->changed = true;
        g_hash_table_remove_all(sharing->types);
    } else if (is_own_key) {
        remember(sharing->holders, &key, value);
    }
}

static GHashTable *symbolic_table_new(void)
{
    return g_hash_table_new_full(hash_symbolic, is_same_symbolic, g_free, NULL);
}

/* Returns whether it changed the graph. */
static bool sweep(graft_match *match, graft_patch *patch)
{
    enum { FIRST_OPSET_WITH_SHAPE_RANGE = 15 };
    const graft_graph *graph = graft_match_graph(match);
    g_autoptr(GHashTable) holders = symbolic_table_new();
    g_autoptr(GHashTable) shaped = symbolic_table_new();
    g_autoptr(GHashTable) sources =
        graft_graph_opset(graph, "") >= FIRST_OPSET_WITH_SHAPE_RANGE ? symbolic_table_new() : NULL;
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    struct sharing sharing = {patch, holders, shaped, sources, types, false};
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        remember_shape(&sharing, graft_graph_input(graph, i));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node) && !graft_node_is_removed(node); i++) {
            share(match, &sharing, graft_node_output(node, i));
            remember_shape(&sharing, graft_node_output(node, i));
        }
    return sharing.changed;
}

/* Once a tensor has lost one reader, rebuilding an earlier reader may save the tensor too. */
static graft_outcome share_all(graft_match *match, graft_patch *patch)
{
    for (int i = 0; i < MOST_SWEEPS; i++)
        if (!sweep(match, patch))
            break;
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("shape-sharing", .summary = "Computes each dynamic size and shape once",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, share_all)), .run_after = GRAFT_NAMES("shape-folding"))
