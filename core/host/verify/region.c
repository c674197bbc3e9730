#include "core/host/verify/region.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/read.h"
#include "core/ir/eval/work.h"

/* Past this many nodes that outlive the rewrite, only those that compute shapes still join, unless the region is to be
 * whole. */
enum { MOST_DATA_NODES = 48, MOST_NODES = 1024 };
enum { MOST_HELD_BYTES = 128 << 20 };
enum { OLD_READS = 1 << OLD_SIDE, NEW_READS = 1 << NEW_SIDE };

struct need {
    int sides; /* that read the elements; none if only the shape counts */
    int depth; /* by how many more producers the cut moves up from here */
};

struct cutter {
    struct region *region;
    const graft_patch *patch;
    bool is_whole;
    GHashTable *needs; /* by value */
    GPtrArray *values; /* the same, in the order met */
    GHashTable *joined;
    GSequence *waiting; /* producers, the latest first: all readers of a value are seen before it is */
    GHashTable *has_waited;
    GHashTable *dying;
    guint bystanders; /* nodes that have joined, and are neither staged nor dying */
};

static int latest_first(const void *first, const void *second, void *unused)
{
    (void)unused;
    const graft_node *a = first, *b = second;
    if (a->state != b->state || a->state == STAGED)
        return a->state != b->state ? (int)a->state - (int)b->state : (a->id < b->id) - (a->id > b->id);
    if (a->graph != b->graph)
        return b->graph->depth - a->graph->depth;
    return (a->order < b->order) - (a->order > b->order);
}

static void add_need(struct cutter *cutter, graft_value *value, struct need more)
{
    if (graft_value_constant(value) || (value->stored && !value->is_input))
        return;
    struct need *need = g_hash_table_lookup(cutter->needs, value);
    if (!need) {
        need = g_new0(struct need, 1);
        g_hash_table_insert(cutter->needs, value, need);
        g_ptr_array_add(cutter->values, value);
    }
    *need = (struct need){need->sides | more.sides, MAX(need->depth, more.depth)};
    if (value->producer && g_hash_table_add(cutter->has_waited, value->producer))
        g_sequence_insert_sorted(cutter->waiting, value->producer, latest_first, NULL);
}

bool is_shape_operand(const graft_value *value)
{
    return value && (value->items || graft_value_known(value));
}

static bool is_part_of_rewrite(const struct cutter *cutter, const graft_node *node)
{
    const graft_match *match = cutter->patch->match;
    bool is_part = node->state == STAGED;
    for (int i = 0; match->root && i < match->matcher.matched_count; i++)
        is_part |= match->matcher.matched[i].node == node;
    for (int i = 0; i < node->output_count; i++)
        is_part |= node->outputs[i] && node->outputs[i]->successor;
    return is_part;
}

bool node_is_deterministic(const graft_node *node)
{
    if (graft_node_is_pure(node))
        return true;
    return node->foreign && !node->has_unknown_attr && !node->details->fault && !node->random &&
           !node->details->body_count;
}

bool node_can_run(const graft_node *node)
{
    return (node->details->function || graft_node_has_trait(node, GRAFT_OP_HAS_KERNEL) ||
            is_shape_operand(graft_node_output(node, 0))) &&
           node_is_deterministic(node);
}

static void consider(struct cutter *cutter, graft_node *node)
{
    struct need need = {0};
    bool one_sided = false, shapes = false, untyped = false;
    for (int i = 0; i < node->output_count; i++) {
        const struct need *own = g_hash_table_lookup(cutter->needs, node->outputs[i]);
        if (!own)
            continue;
        need = (struct need){need.sides | own->sides, MAX(need.depth, own->depth)};
        one_sided |= own->sides == OLD_READS || own->sides == NEW_READS;
        shapes |= own->sides && is_shape_operand(node->outputs[i]);
        untyped |= graft_value_rank(node->outputs[i]) < 0;
    }
    bool is_part = is_part_of_rewrite(cutter, node), deeper = !one_sided && !shapes && !untyped && !is_part;
    if (!is_part && !node_can_run(node))
        return;
    bool is_bystander = !is_part && (deeper || !g_hash_table_contains(cutter->dying, node));
    if (is_bystander && cutter->bystanders >= (shapes ? MOST_NODES : MOST_DATA_NODES) &&
        (deeper || !cutter->is_whole)) {
        cutter->region->is_truncated |= !deeper;
        return;
    }
    if (deeper && !need.depth) {
        cutter->region->can_deepen = true;
        return;
    }
    cutter->bystanders += is_bystander;
    g_hash_table_add(cutter->joined, node);
    g_ptr_array_add(cutter->region->nodes, node);
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    node_reads(node, reads);
    for (guint i = 0; i < reads->len; i++) {
        /* Where inference knows the result but not the operand, the node reads just the operand's shape. */
        bool shape_alone = shapes && !is_shape_operand(reads->pdata[i]) && graft_value_rank(reads->pdata[i]) >= 0;
        add_need(cutter, reads->pdata[i], (struct need){shape_alone ? 0 : need.sides, need.depth - deeper});
    }
}

static void release_tensor(void *tensor)
{
    graft_tensor_release(tensor);
}

void region_init_empty(struct region *region, graft_model *model)
{
    *region = (struct region){.model = model,
                              .new_model = model,
                              .olds = g_ptr_array_new(),
                              .news = g_ptr_array_new(),
                              .inputs = g_ptr_array_new(),
                              .nodes = g_ptr_array_new(),
                              .weights = g_hash_table_new_full(NULL, NULL, NULL, release_tensor)};
    region->new_inputs = g_ptr_array_ref(region->inputs);
}

void region_init(struct region *region, const struct commit *commit, int depth, bool is_whole)
{
    const graft_patch *patch = commit->patch;
    region_init_empty(region, patch->graph->model);
    g_autoptr(GHashTable) needs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) has_waited = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autoptr(GSequence) waiting = g_sequence_new(NULL);
    g_autoptr(GPtrArray) dying_nodes = commit_dying_nodes(commit);
    g_autoptr(GHashTable) dying = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dying_nodes->len; i++)
        g_hash_table_add(dying, dying_nodes->pdata[i]);
    struct cutter cutter = {region, patch, is_whole, needs, values, joined, waiting, has_waited, dying, 0};
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        g_ptr_array_add(region->olds, replacement->old);
        g_ptr_array_add(region->news, replacement->value);
        add_need(&cutter, replacement->old, (struct need){OLD_READS, depth});
        add_need(&cutter, replacement->value, (struct need){NEW_READS, depth});
    }
    while (!g_sequence_is_empty(waiting)) {
        GSequenceIter *latest = g_sequence_get_begin_iter(waiting);
        graft_node *node = g_sequence_get(latest);
        g_sequence_remove(latest);
        consider(&cutter, node);
    }
    for (guint i = 0; i < values->len; i++)
        if (!g_hash_table_contains(joined, ((graft_value *)values->pdata[i])->producer))
            g_ptr_array_add(region->inputs, values->pdata[i]);
}

void region_clear(struct region *region)
{
    g_ptr_array_unref(region->olds);
    g_ptr_array_unref(region->news);
    g_ptr_array_unref(region->inputs);
    g_ptr_array_unref(region->new_inputs);
    g_clear_pointer(&region->given, g_ptr_array_unref);
    g_ptr_array_unref(region->nodes);
    g_hash_table_unref(region->weights);
}

bool region_had_node(const struct region *region, const graft_node *node)
{
    return node->state != STAGED && node_model(node) == region->model;
}

GPtrArray *tensor_array_new(guint count)
{
    GPtrArray *tensors = g_ptr_array_new_with_free_func(release_tensor);
    g_ptr_array_set_size(tensors, (int)count);
    return tensors;
}

graft_tensor *tensor_in_memory(const graft_tensor *tensor, const graft_model *model)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    g_autofree void *elements = g_try_malloc_n(count, graft_dtype_size(dtype));
    if (!elements || !tensor_read_all(tensor, model, dtype, elements))
        return NULL;
    return tensor_new_adopting(dtype, graft_tensor_shape(tensor), g_steal_pointer(&elements));
}

void region_hold_weights(const struct region *region)
{
    double room = MOST_HELD_BYTES;
    for (guint i = 0; i < region->nodes->len; i++) {
        const graft_node *node = region->nodes->pdata[i];
        for (int k = 0; k < MIN(node->input_count, 2) && graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM); k++) {
            graft_value *value = node->inputs[k].value;
            const graft_tensor *weights = graft_value_constant(value);
            double bytes = (double)graft_tensor_count(weights) * (double)graft_dtype_size(graft_tensor_dtype(weights));
            if (bytes == 0 || bytes > room || tensor_memory(weights))
                continue;
            room -= bytes;
            if (g_hash_table_contains(region->weights, value) || !work_charge(region->model, bytes))
                continue;
            graft_tensor *held = tensor_in_memory(weights, node_model(node));
            if (held && work_charge(region->model, 0))
                g_hash_table_insert(region->weights, value, held);
            else
                graft_tensor_release(held);
        }
    }
}

char *region_run(const struct region *region, enum side side, const GPtrArray *inputs, struct evaluation *evaluation,
                 GPtrArray **results)
{
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_autoptr(GPtrArray) tensors = g_ptr_array_new();
    g_ptr_array_extend(given, side == OLD_SIDE ? region->inputs : region->new_inputs, NULL, NULL);
    g_ptr_array_extend(tensors, (GPtrArray *)inputs, NULL, NULL);
    GHashTableIter weights;
    g_hash_table_iter_init(&weights, region->weights);
    for (void *value, *tensor; g_hash_table_iter_next(&weights, &value, &tensor);) {
        g_ptr_array_add(given, value);
        g_ptr_array_add(tensors, tensor);
    }
    const GPtrArray *wanted = side == OLD_SIDE ? region->olds : region->news;
    evaluation->byte_limit = KERNEL_BYTE_LIMIT;
    evaluation->lazy = true;
    *results = tensor_array_new(wanted->len);
    char *failure = evaluate_values(evaluation, (const graft_value *const *)given->pdata,
                                    (const graft_tensor *const *)tensors->pdata, (int)tensors->len,
                                    (const graft_value *const *)wanted->pdata, (graft_tensor **)(*results)->pdata,
                                    (int)wanted->len);
    if (failure)
        g_clear_pointer(results, g_ptr_array_unref);
    return failure;
}

char *region_check_runnable(const struct region *region)
{
    for (guint i = 0; i < region->nodes->len; i++) {
        const graft_node *node = region->nodes->pdata[i];
        if (!node_is_deterministic(node))
            return g_strdup_printf("%s is random or not understood", graft_node_op(node));
        if (!node_can_run(node))
            return g_strdup_printf("%s has no kernel", graft_node_op(node));
    }
    return NULL;
}

bool region_keeps_shapes(const struct region *region)
{
    for (guint i = 0; i < region->olds->len; i++) {
        const graft_value *old = region->olds->pdata[i], *value = region->news->pdata[i];
        for (int axis = 0; axis < graft_value_rank(old); axis++)
            if (!graft_dim_equal(graft_value_dim(old, axis), graft_value_dim(value, axis)))
                return false;
    }
    return true;
}
