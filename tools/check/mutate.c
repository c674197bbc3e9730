/* Changing what the nodes of an instance compute. */
#include "tools/check/mutate.h"
#include "tools/check/expand.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

#include <graft/op.h>
#include <math.h>

enum { MOST_REPAIRS = 4 };

/* An instance, with one of its nodes and one of its leaves picked at random. */
struct mutation {
    struct generator *generator;
    struct instance *instance;
    struct site site;
    struct leaf *leaf;
};

static struct leaf *pick_leaf(struct generator *generator, const struct instance *instance, bool wants_constant)
{
    g_autoptr(GPtrArray) leaves = instance_leaves(instance, true);
    struct leaf *picked = NULL;
    size_t count = 0;
    for (guint i = 0; i < leaves->len; i++) {
        struct leaf *leaf = leaves->pdata[i];
        if (leaf->form.dtype && (leaf->tensor || !wants_constant) && draw_index(generator, ++count) == 0)
            picked = leaf;
    }
    return picked;
}

/* Shapes */

static void change_one_extent(struct mutation *m)
{
    struct form form = m->leaf->form;
    int axis = draw_index(m->generator, (size_t)form.rank);
    form.extents[axis] = draw_chance(m->generator, 30) ? 1 : draw_extent(m->generator);
    m->leaf->symbols[axis] = NULL;
    leaf_set_form(m->leaf, &form);
}

/* Equal extents mostly have to stay equal. */
static void change_equal_extents(struct mutation *m)
{
    int64_t from = form_extent(&m->leaf->form, draw_index(m->generator, (size_t)m->leaf->form.rank));
    int64_t to = draw_chance(m->generator, 25) ? 2 * from : draw_extent(m->generator);
    bool in_lists = from > 1 && draw_chance(m->generator, 60);
    change_extent(m->instance, from, to, in_lists);
}

static void change_one_shape(struct mutation *m)
{
    struct form form = draw_broadcast(m->generator, &pick_leaf(m->generator, m->instance, false)->form);
    form.dtype = m->leaf->form.dtype;
    leaf_set_form(m->leaf, &form);
}

/* In one leaf, or in all of its rank. */
static void change_rank(struct mutation *m)
{
    int rank = m->leaf->form.rank;
    bool removes = rank && draw_chance(m->generator, 50), is_alone = draw_chance(m->generator, 50);
    int axis = draw_chance(m->generator, 40) ? 0 : draw_between(m->generator, 0, rank - removes);
    int64_t extent = draw_chance(m->generator, 50) ? 1 : draw_extent(m->generator);
    g_autoptr(GPtrArray) leaves = instance_leaves(m->instance, false);
    for (guint i = 0; i < leaves->len; i++) {
        struct leaf *leaf = leaves->pdata[i];
        struct form form = leaf->form;
        if (leaf != m->leaf && (is_alone || form.rank != rank || is_integer_list(leaf)))
            continue;
        if (removes)
            form_remove_axis(&form, axis);
        else
            form_insert_axis(&form, axis, extent);
        leaf_set_form(leaf, &form);
    }
}

/* Axes of one extent share a name, unless each is to have its own. */
void make_dynamic(struct generator *generator, struct instance *instance)
{
    bool is_shared = draw_chance(generator, 75), hides_ranks = draw_chance(generator, 15);
    int percent = DRAW_ONE_OF(generator, int, 30, 60, 100);
    guint32 chosen = 0; /* extents, as bits */
    for (int extent = 0; extent < 32; extent++)
        chosen |= (guint32)draw_chance(generator, extent == 1 ? percent / 2 : percent) << extent;
    for (guint i = 0; i < instance->main->leaves->len; i++) {
        struct leaf *leaf = instance->main->leaves->pdata[i];
        for (int axis = 0; !leaf->tensor && axis < leaf->form.rank; axis++) {
            int64_t extent = leaf->form.extents[axis];
            bool is_chosen = is_shared ? chosen >> extent % 32 & 1 : draw_chance(generator, percent);
            g_autofree char *name =
                is_shared ? g_strdup_printf("n%d", (int)extent) : g_strdup_printf("n%u_%d", i + 1, axis);
            leaf->symbols[axis] = is_chosen ? g_intern_string(name) : leaf->symbols[axis];
        }
        leaf->hides_rank |= !leaf->tensor && hides_ranks && draw_chance(generator, 60);
    }
    instance->trusts_dim_names = draw_chance(generator, 70);
}

static void change_symbols(struct mutation *m)
{
    struct leaf *leaf = m->leaf;
    int axis = draw_index(m->generator, (size_t)leaf->form.rank);
    const struct leaf *other = pick_leaf(m->generator, m->instance, false);
    const char *borrowed = other->symbols[draw_index(m->generator, (size_t)other->form.rank)];
    if (leaf->tensor || draw_chance(m->generator, 40))
        make_dynamic(m->generator, m->instance);
    else if (draw_chance(m->generator, 15))
        leaf->hides_rank = !leaf->hides_rank;
    else
        leaf->symbols[axis] = g_intern_string(DRAW_ONE_OF(m->generator, char *, NULL, "m", (char *)borrowed));
}

/* Numbers */

/* A new tensor with one or all elements changed a little, or NULL. */
static graft_tensor *nudged(struct generator *generator, const graft_tensor *tensor)
{
    g_autofree struct elements *elements = elements_read(tensor);
    if (!elements || !elements->count)
        return NULL;
    bool is_float = graft_dtype_is_float(elements->form.dtype), is_alone = draw_chance(generator, 65);
    int at = draw_index(generator, (size_t)elements->count), kind = draw_index(generator, 10);
    long double *items = elements->items, *other = &items[draw_index(generator, (size_t)elements->count)];
    long double fresh = draw_number(generator, elements->form.dtype), step = draw_chance(generator, 50) ? 1 : -1;
    long double factor = is_float ? DRAW_ONE_OF(generator, double, 2, 0.5, 1.001, 1.1, 1e-3, 1e3) : 2;
    long double shift = is_float ? 0.5 : -draw_between(generator, 2, 4); /* the same axis, counted from the end */
    long double extreme = is_float ? draw_extreme(generator, elements->form.dtype) : fresh;
    if (kind == 0) {
        long double item = items[at];
        items[at] = *other;
        *other = item;
        return elements_tensor(elements);
    }
    for (int64_t i = is_alone ? at : 0; i < (is_alone ? at + 1 : elements->count); i++) {
        const long double changed[] = {0,
                                       fresh,
                                       fresh,
                                       -items[i],
                                       items[i] + step,
                                       items[i] * factor,
                                       items[i] + shift,
                                       *other,
                                       0,
                                       copysignl(extreme, items[i])};
        items[i] = changed[kind];
    }
    return elements_tensor(elements);
}

static void change_constant(struct mutation *m)
{
    struct leaf *leaf = pick_leaf(m->generator, m->instance, true);
    if (!leaf)
        return;
    bool is_new = !is_integer_list(leaf) && draw_chance(m->generator, 35);
    graft_tensor *tensor = is_new ? draw_constant(m->generator, &leaf->form) : nudged(m->generator, leaf->tensor);
    if (tensor)
        leaf_set_tensor(leaf, tensor);
}

/* Constants that belong together, such as the two ends of a range, keep their proportions. */
static void scale_constants(struct mutation *m)
{
    graft_dtype dtype = m->leaf->form.dtype;
    if (!graft_dtype_is_float(dtype))
        return;
    if (!allows_extremes(m->generator, dtype) || draw_chance(m->generator, 30)) {
        change_dtype(m->generator, m->instance, dtype, GRAFT_FLOAT16);
        dtype = GRAFT_FLOAT16;
    }
    long double factor = draw_extreme(m->generator, dtype);
    int percent = DRAW_ONE_OF(m->generator, int, 30, 60, 100);
    g_autoptr(GPtrArray) leaves = instance_leaves(m->instance, true);
    for (guint i = 0; i < leaves->len; i++) {
        struct leaf *leaf = leaves->pdata[i];
        bool is_scaled = leaf->form.dtype == dtype && draw_chance(m->generator, percent);
        g_autofree struct elements *elements = is_scaled ? elements_read(leaf->tensor) : NULL;
        for (int64_t k = 0; elements && k < elements->count; k++)
            elements->items[k] =
                CLAMP(elements->items[k] * factor, -graft_dtype_highest(dtype), graft_dtype_highest(dtype));
        if (elements)
            leaf_set_tensor(leaf, elements_tensor(elements));
    }
}

/* Settings and operands */

static void change_attribute(struct mutation *m)
{
    g_autoptr(GPtrArray) nodes = instance_nodes(m->instance, true);
    struct node *node = draw_item(m->generator, nodes);
    struct attribute *attribute = &node->attributes[draw_index(m->generator, (size_t)node->attribute_count)];
    if (!node->attribute_count || attribute->body)
        return;
    struct attribute changed = *attribute;
    changed.items = draw_chance(m->generator, 75) ? nudged(m->generator, attribute->items) : NULL;
    if (changed.items)
        node_set_attribute(node, changed);
    else
        node_remove_attribute(node, attribute);
}

static void redraw_attribute(struct mutation *m)
{
    const json_t *attributes = json_object_get(m->site.version, "attributes");
    const json_t *formal = json_array_get(attributes, (size_t)draw_index(m->generator, json_array_size(attributes)));
    if (formal)
        site_draw_setting(&m->site, text_at(formal, "name"), NULL);
}

/* A leaf that nothing else reads passes its name on, which is what the pattern calls it. */
static void redraw_input(struct site *site, int index)
{
    const struct leaf *leaf = instance_leaf(site->instance, site->node->inputs[index]);
    const char *name = leaf ? leaf->name : NULL;
    bool is_constant = leaf ? leaf->tensor != NULL : draw_chance(site->generator, 70);
    node_set_input(site->node, index, NULL);
    if (name && !instance_reads(site->instance, name))
        g_ptr_array_remove(site->instance->main->leaves, (void *)leaf);
    site_draw_operand(site, index, instance_defines(site->instance, name) ? NULL : name, is_constant);
}

static void change_input(struct mutation *m)
{
    size_t count =
        MAX(json_array_size(json_object_get(m->site.version, "inputs")), (size_t)m->site.node->input_count + 1);
    int index = draw_index(m->generator, MIN(count, MOST_OPERANDS));
    const json_t *formal = formal_input(m->site.version, index);
    const char *name = m->site.node->inputs[index];
    bool may_go = is_true_at(formal, "optional") || is_true_at(formal, "variadic");
    if (name && may_go && draw_chance(m->generator, 40))
        node_set_input(m->site.node, index, NULL);
    else if (formal && (!name || instance_leaf(m->instance, name)))
        redraw_input(&m->site, index);
}

/* Types, ops and opsets */

static void change_all_types(struct mutation *m)
{
    change_dtype(m->generator, m->instance, m->leaf->form.dtype, draw_dtype(m->generator, NULL));
}

static void change_one_type(struct mutation *m)
{
    struct form form = m->leaf->form;
    form.dtype = draw_dtype(m->generator, NULL);
    leaf_set_form(m->leaf, &form);
}

static bool is_sibling(const json_t *version, const json_t *other)
{
    const json_t *inputs = json_object_get(version, "inputs"), *others = json_object_get(other, "inputs");
    const json_t *first = json_array_get(json_object_get(version, "attributes"), 0);
    return other && json_array_size(inputs) == json_array_size(others) &&
           (!first || formal_attribute(other, text_at(first, "name")));
}

/* To one with a like signature, and the same answer to whether it is elementwise. */
static void change_op(struct mutation *m)
{
    struct node *node = m->site.node;
    int64_t traits = number_at(json_object_get(m->generator->ops, node->op), "traits");
    uint32_t wanted = (uint32_t)traits & (GRAFT_OP_ELEMENTWISE | GRAFT_OP_MOVES_DATA);
    for (int draw = 0; draw < 16; draw++) {
        const char *op =
            draw_op(m->generator, wanted | (draw_chance(m->generator, 60) ? traits & GRAFT_OP_KEEPS_TIES : 0));
        if (op && is_sibling(m->site.version, op_version(m->generator, m->instance, op))) {
            node_set_op(m->generator, node, op);
            return;
        }
    }
}

static void swap_inputs(struct mutation *m)
{
    struct node *node = m->site.node;
    int a = draw_index(m->generator, (size_t)node->input_count),
        b = draw_index(m->generator, (size_t)node->input_count);
    const char *name = node->inputs[a];
    node_set_input(node, a, node->inputs[b]);
    node_set_input(node, b, name);
}

static void move_opset(struct mutation *m)
{
    int64_t beside = number_at(m->site.version, "since") - 1;
    bool is_beside = beside > 1 && !*m->site.node->domain && draw_chance(m->generator, 30);
    change_opset(m->generator, m->instance, is_beside ? beside : draw_opset(m->generator));
}

void mutate(struct generator *generator, struct instance *instance)
{
    static void (*const mutations[])(struct mutation *) = {
        change_one_extent, change_equal_extents, change_equal_extents, change_one_shape, change_rank,
        change_symbols,    change_constant,      change_constant,      change_constant,  change_constant,
        change_attribute,  change_attribute,     redraw_attribute,     redraw_attribute, change_input,
        change_input,      change_all_types,     change_all_types,     change_one_type,  change_op,
        swap_inputs,       move_opset,           scale_constants,      scale_constants,
    };
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, false);
    g_autoptr(graft_model) model = instance_model(generator->host, instance, WITH_SIZES);
    struct leaf *leaf = pick_leaf(generator, instance, false);
    if (!nodes->len || !leaf)
        return;
    struct mutation mutation = {generator, instance, site_of(generator, instance, draw_item(generator, nodes), model),
                                leaf};
    mutations[draw_index(generator, G_N_ELEMENTS(mutations))](&mutation);
}

/* Repairs */

static struct node *node_for(const struct instance *instance, const graft_node *built)
{
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, false);
    const char *name = g_intern_string(graft_value_name(graft_node_output(built, 0)));
    for (guint i = 0; i < nodes->len; i++)
        if (((struct node *)nodes->pdata[i])->outputs[0] == name)
            return nodes->pdata[i];
    return NULL;
}

static void redraw_some(struct site *site)
{
    size_t index;
    const json_t *formal;
    json_array_foreach(json_object_get(site->version, "attributes"), index,
                       formal) if (node_attribute(site->node, text_at(formal, "spelling")) &&
                                   draw_chance(site->generator, 40))
        site_draw_setting(site, text_at(formal, "name"), NULL);
    site_draw_attributes(site, 0);
    for (int i = 1; i < site->node->input_count; i++)
        if (instance_leaf(site->instance, site->node->inputs[i]) && draw_chance(site->generator, 70))
            redraw_input(site, i);
    site_draw_inputs(site, 0);
}

bool repair(struct generator *generator, struct instance *instance)
{
    for (int repairs = 0;; repairs++) {
        g_autoptr(graft_model) model = instance_model(generator->host, instance, WITH_SIZES);
        const graft_node *faulty = model ? model_first_fault(model, generator->ops) : NULL;
        struct node *node = faulty ? node_for(instance, faulty) : NULL;
        if (!node || repairs == MOST_REPAIRS || !op_version(generator, instance, node->op))
            return model && !faulty;
        struct site site = site_of(generator, instance, node, model);
        redraw_some(&site);
    }
}
