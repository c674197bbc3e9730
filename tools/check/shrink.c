/* Each step proposes simpler copies of the instance. The first that still fails takes its place, and the steps start
 * again, until none is taken. */
#include "tools/check/shrink.h"
#include "tools/check/edit.h"
#include "tools/common/handles.h"

enum { FEW_ELEMENTS = 32 /* of an input; a larger one gets fewer proposals, each being dearer */ };
enum { MOST_PROPOSALS = 3000, MOST_INPUT_PROPOSALS = 200, USUAL_OPSET = 21, MOST_SINGLE_ELEMENTS = 16 };

struct shrinker {
    struct generator *generator;
    struct instance *best;
    bool (*still_fails)(const struct instance *instance, void *data);
    void *data;
    GHashTable *seen; /* hashes, so that steps which undo each other end */
};

/* Takes the copy over. Returns whether it is the best now. */
static bool propose(struct shrinker *shrinker, struct instance *copy)
{
    bool is_taken = g_hash_table_size(shrinker->seen) < MOST_PROPOSALS &&
                    g_hash_table_add(shrinker->seen, GSIZE_TO_POINTER(instance_hash(copy))) &&
                    shrinker->still_fails(copy, shrinker->data);
    instance_free(is_taken ? shrinker->best : copy);
    shrinker->best = is_taken ? copy : shrinker->best;
    return is_taken;
}

/* Nodes */

static struct node *node_at(const struct instance *instance, guint index)
{
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, false);
    return index < nodes->len ? nodes->pdata[index] : NULL;
}

static bool propose_pruned(struct shrinker *shrinker, struct instance *copy)
{
    instance_prune(copy);
    return propose(shrinker, copy);
}

static bool keep_one_output(struct shrinker *shrinker)
{
    const struct graph *graph = shrinker->best->main;
    for (guint i = 0; i < graph->nodes->len; i++) {
        struct instance *copy = instance_copy(shrinker->best);
        g_ptr_array_set_size(copy->main->outputs, 0);
        g_ptr_array_add(copy->main->outputs, (void *)((struct node *)graph->nodes->pdata[i])->outputs[0]);
        if (propose_pruned(shrinker, copy))
            return true;
    }
    for (guint i = 0; i < graph->outputs->len; i++) {
        struct instance *copy = instance_copy(shrinker->best);
        g_ptr_array_remove_index(copy->main->outputs, i);
        if (propose_pruned(shrinker, copy))
            return true;
    }
    return false;
}

static bool take_branch(struct shrinker *shrinker, guint index)
{
    struct instance *copy = instance_copy(shrinker->best);
    inline_branch(copy, node_at(copy, index), "then_branch");
    return propose_pruned(shrinker, copy);
}

/* The node's result becomes an input. */
static bool cut_node(struct shrinker *shrinker, guint index)
{
    struct instance *copy = instance_copy(shrinker->best);
    const char *result = node_at(copy, index)->outputs[0];
    g_autoptr(graft_model) model = instance_model(shrinker->generator->host, copy, WITH_SIZES);
    struct form form;
    if (result && model_form(model, result, &form)) {
        struct leaf *leaf = graph_add_leaf(copy->main, instance_fresh_name(copy, 'x'));
        leaf->form = form;
        leaf->is_input = true;
        instance_replace(copy, result, leaf->name);
    }
    return propose_pruned(shrinker, copy);
}

static bool simplify_node(struct shrinker *shrinker, guint index)
{
    const struct node *node = node_at(shrinker->best, index);
    for (int i = 0; i < node->input_count; i++) {
        struct instance *copy = instance_copy(shrinker->best);
        bypass_node(copy, node, i);
        if (propose(shrinker, copy))
            return true;
        copy = instance_copy(shrinker->best);
        node_set_input(node_at(copy, index), i, NULL);
        if (propose_pruned(shrinker, copy))
            return true;
    }
    for (int i = 0; i < node->attribute_count; i++) {
        struct instance *copy = instance_copy(shrinker->best);
        node_remove_attribute(node_at(copy, index), &node_at(copy, index)->attributes[i]);
        if (propose(shrinker, copy))
            return true;
    }
    return take_branch(shrinker, index) || cut_node(shrinker, index);
}

/* Types and shapes */

static struct leaf *leaf_at(const struct instance *instance, guint index)
{
    return instance->main->leaves->pdata[index];
}

static bool propose_form(struct shrinker *shrinker, guint index, const struct form *form)
{
    struct instance *copy = instance_copy(shrinker->best);
    leaf_set_form(leaf_at(copy, index), form);
    return propose(shrinker, copy);
}

/* `axis` counts from the end, where broadcasting pairs the axes. */
static bool drop_axis_everywhere(struct shrinker *shrinker, int axis)
{
    struct instance *copy = instance_copy(shrinker->best);
    for (guint i = 0; i < copy->main->leaves->len; i++) {
        struct form form = leaf_at(copy, i)->form;
        if (form.rank + axis < 0 || is_integer_list(leaf_at(copy, i)))
            continue;
        form_remove_axis(&form, form.rank + axis);
        leaf_set_form(leaf_at(copy, i), &form);
    }
    return propose(shrinker, copy);
}

static bool lower_extent(struct shrinker *shrinker, guint index, int axis)
{
    struct form form = leaf_at(shrinker->best, index)->form;
    int64_t from = form.extents[axis];
    const int64_t targets[] = {1, 2, from / 2, from - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (targets[i] < 1 || (from && targets[i] >= from))
            continue;
        form.extents[axis] = targets[i];
        for (int in_lists = 0; in_lists < 2; in_lists++) {
            struct instance *copy = instance_copy(shrinker->best);
            change_extent(copy, from, targets[i], in_lists);
            if (propose(shrinker, copy))
                return true;
        }
        if (propose_form(shrinker, index, &form))
            return true;
    }
    return false;
}

/* In all inputs that have its name. */
static bool pin_axis(struct shrinker *shrinker, const char *symbol, int64_t extent)
{
    struct instance *copy = instance_copy(shrinker->best);
    for (guint i = 0; i < copy->main->leaves->len; i++) {
        struct leaf *leaf = leaf_at(copy, i);
        for (int axis = 0; axis < leaf->form.rank; axis++) {
            leaf->form.extents[axis] = leaf->symbols[axis] == symbol ? extent : leaf->form.extents[axis];
            leaf->symbols[axis] = leaf->symbols[axis] == symbol ? NULL : leaf->symbols[axis];
        }
    }
    return propose(shrinker, copy);
}

static bool simplify_axis(struct shrinker *shrinker, guint index, int axis)
{
    const struct leaf *leaf = leaf_at(shrinker->best, index);
    const char *symbol = leaf->symbols[axis];
    struct form form = leaf->form;
    int from_end = axis - form.rank;
    const int64_t extents[] = {1, 2, 3, form.extents[axis]};
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(extents); i++)
        if (pin_axis(shrinker, symbol, extents[i]))
            return true;
    form_remove_axis(&form, axis);
    return drop_axis_everywhere(shrinker, from_end) || propose_form(shrinker, index, &form) ||
           lower_extent(shrinker, index, axis);
}

/* Numbers */

/* 1 is the simplest number, then 0, then -1. */
static const int simple_numbers[] = {1, 0, -1};

/* Sets a range to the simple number of that rank, but for those that are as simple. Returns whether any changed. */
static bool set_range(struct elements *elements, int64_t first, int64_t count, size_t rank)
{
    bool is_changed = false;
    for (int64_t i = first; i < MIN(first + count, elements->count); i++) {
        bool is_simple = false;
        for (size_t simpler = 0; simpler <= rank; simpler++)
            is_simple |= elements->items[i] == simple_numbers[simpler];
        elements->items[i] = is_simple ? elements->items[i] : simple_numbers[rank];
        is_changed |= !is_simple;
    }
    return is_changed;
}

/* Where a leaf or an attribute of an instance holds its tensor. `attribute` is -1 for the leaf of that index. */
static graft_tensor **tensor_at(const struct instance *instance, guint index, int attribute)
{
    return attribute < 0 ? &leaf_at(instance, index)->tensor : &node_at(instance, index)->attributes[attribute].items;
}

static bool propose_elements(struct shrinker *shrinker, guint index, int attribute, const struct elements *elements)
{
    struct instance *copy = instance_copy(shrinker->best);
    graft_tensor **tensor = tensor_at(copy, index, attribute);
    graft_tensor_release(*tensor);
    *tensor = elements_tensor(elements);
    return propose(shrinker, copy);
}

static bool simplify_numbers(struct shrinker *shrinker, guint index, int attribute)
{
    const graft_tensor *tensor = *tensor_at(shrinker->best, index, attribute);
    int64_t count = graft_tensor_count(tensor);
    for (int64_t first = -1; first < MIN(count, MOST_SINGLE_ELEMENTS); first++) {
        for (size_t rank = 0; rank < G_N_ELEMENTS(simple_numbers); rank++) {
            g_autofree struct elements *elements = elements_read(tensor);
            if (elements && set_range(elements, MAX(first, 0), first < 0 ? count : 1, rank) &&
                propose_elements(shrinker, index, attribute, elements))
                return true;
        }
    }
    return false;
}

/* Once the element that matters is everywhere, any axis can go. */
static bool spread_one_element(struct shrinker *shrinker, guint index)
{
    const struct leaf *leaf = leaf_at(shrinker->best, index);
    g_autofree struct elements *old = is_integer_list(leaf) ? NULL : elements_read(leaf->tensor);
    g_autofree struct elements *spread = elements_read(leaf->tensor);
    for (int64_t kept = 0; old && kept < MIN(old->count, 4 * MOST_SINGLE_ELEMENTS); kept++) {
        for (int64_t i = 0; i < old->count; i++)
            spread->items[i] = old->items[kept];
        if (propose_elements(shrinker, index, -1, spread))
            return true;
    }
    return false;
}

static bool simplify_leaf(struct shrinker *shrinker, guint index)
{
    const struct leaf *leaf = leaf_at(shrinker->best, index);
    struct instance *copy = instance_copy(shrinker->best);
    leaf_at(copy, index)->hides_rank = false;
    leaf_at(copy, index)->is_input = !leaf->tensor;
    if (propose(shrinker, copy))
        return true;
    copy = instance_copy(shrinker->best);
    change_dtype(shrinker->generator, copy, leaf->form.dtype, GRAFT_FLOAT32);
    if (propose_pruned(shrinker, copy))
        return true;
    for (int axis = 0; axis < leaf->form.rank; axis++)
        if (simplify_axis(shrinker, index, axis))
            return true;
    return spread_one_element(shrinker, index) || simplify_numbers(shrinker, index, -1);
}

static bool take_usual_settings(struct shrinker *shrinker)
{
    struct instance *copy = instance_copy(shrinker->best);
    change_opset(shrinker->generator, copy, USUAL_OPSET);
    if (propose_pruned(shrinker, copy))
        return true;
    copy = instance_copy(shrinker->best);
    copy->trusts_dim_names = true;
    return propose(shrinker, copy);
}

static bool take_step(struct shrinker *shrinker)
{
    if (keep_one_output(shrinker))
        return true;
    for (guint i = 0; node_at(shrinker->best, i); i++)
        if (simplify_node(shrinker, i))
            return true;
    for (guint i = 0; i < shrinker->best->main->leaves->len; i++)
        if (simplify_leaf(shrinker, i))
            return true;
    for (guint i = 0; node_at(shrinker->best, i); i++)
        for (int k = 0; k < node_at(shrinker->best, i)->attribute_count; k++)
            if (node_at(shrinker->best, i)->attributes[k].kind == GRAFT_ATTR_FLOAT && simplify_numbers(shrinker, i, k))
                return true;
    return take_usual_settings(shrinker);
}

struct instance *shrink_instance(struct generator *generator, struct instance *instance,
                                 bool (*still_fails)(const struct instance *instance, void *data), void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, GSIZE_TO_POINTER(instance_hash(instance)));
    struct shrinker shrinker = {generator, instance, still_fails, data, seen};
    while (take_step(&shrinker))
        continue;
    return shrinker.best;
}

/* Inputs */

static void propose_input(struct trial *trial, int input, int64_t first, int64_t count, size_t rank)
{
    g_autofree struct elements *elements = elements_read(graft_finding_input(trial->finding, input));
    if (!elements || !set_range(elements, first, count, rank))
        return;
    g_autoptr(graft_tensor) tensor = elements_tensor(elements);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (int i = 0; graft_finding_input(trial->finding, i); i++)
        g_ptr_array_add(inputs, (void *)(i == input ? tensor : graft_finding_input(trial->finding, i)));
    graft_finding *finding =
        graft_verify_models(trial->before, trial->after, trial->promise, 0, (const graft_tensor *const *)inputs->pdata);
    bool is_taken = graft_finding_verdict(finding) == graft_finding_verdict(trial->finding);
    graft_finding_free(is_taken ? trial->finding : finding);
    trial->finding = is_taken ? finding : trial->finding;
}

void shrink_inputs(struct trial *trial)
{
    for (int input = 0; trial->finding && graft_finding_input(trial->finding, input); input++) {
        int64_t count = graft_tensor_count(graft_finding_input(trial->finding, input)), proposals = 0;
        int64_t most = MOST_INPUT_PROPOSALS / (1 + count / FEW_ELEMENTS);
        for (int64_t length = count; length > 0; length = length > 1 ? (length + 1) / 2 : 0)
            for (int64_t first = 0; first < count && proposals++ <= most; first += length)
                for (size_t rank = 0; rank < (length > 1 ? 1 : G_N_ELEMENTS(simple_numbers)); rank++)
                    propose_input(trial, input, first, length, rank);
    }
}
