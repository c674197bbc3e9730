/* Giving a node its settings and operands, as its op's signature spells them. */
#include "tools/check/site.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

/* Signatures */

const json_t *op_version(const struct generator *generator, const struct instance *instance, const char *op)
{
    const json_t *definition = json_object_get(generator->ops, op), *versions = json_object_get(definition, "versions");
    int64_t opset = graph_opset(instance->main, text_at(definition, "domain"));
    for (size_t i = 0; i < json_array_size(versions); i++) {
        const json_t *version = json_array_get(versions, i);
        if (number_at(version, "since") <= opset && opset <= number_at(version, "until"))
            return version;
    }
    return NULL;
}

void node_set_op(const struct generator *generator, struct node *node, const char *op)
{
    const json_t *definition = json_object_get(generator->ops, op);
    node->op = g_intern_string(op);
    node->domain = g_intern_string(text_at(definition, "domain"));
    node->type = g_intern_string(text_at(definition, "type"));
}

struct node *add_node(const struct generator *generator, struct instance *instance, const char *op, int index)
{
    struct node *node = g_new0(struct node, 1);
    node_set_op(generator, node, op);
    g_ptr_array_insert(instance->main->nodes, index, node);
    return node;
}

const json_t *formal_input(const json_t *version, int index)
{
    const json_t *inputs = json_object_get(version, "inputs");
    const json_t *last = json_array_get(inputs, json_array_size(inputs) - 1);
    if ((size_t)index >= json_array_size(inputs) && is_true_at(last, "variadic"))
        return last;
    return json_array_get(inputs, (size_t)index);
}

static int index_of_name(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (g_str_equal(text_at(json_array_get(list, i), "name"), name))
            return (int)i;
    return -1;
}

int formal_input_index(const json_t *version, const char *name)
{
    int index = index_of_name(json_object_get(version, "inputs"), name);
    return index < MOST_OPERANDS ? index : -1;
}

const json_t *formal_attribute(const json_t *version, const char *name)
{
    const json_t *attributes = json_object_get(version, "attributes");
    return json_array_get(attributes, (size_t)index_of_name(attributes, name));
}

/* Reading the node */

bool site_form(const struct site *site, int index, struct form *form)
{
    const char *name = site->node->inputs[index];
    const struct leaf *leaf = name ? instance_leaf(site->instance, name) : NULL;
    if (leaf)
        *form = leaf->form;
    return leaf || (name && model_form(site->model, name, form));
}

const graft_tensor *site_setting(const struct site *site, const char *name)
{
    const json_t *formal = formal_attribute(site->version, name);
    const struct attribute *attribute = formal ? node_attribute(site->node, text_at(formal, "spelling")) : NULL;
    if (attribute)
        return attribute->items;
    int index = formal_input_index(site->version, name);
    const struct leaf *leaf = index < 0 ? NULL : instance_leaf(site->instance, site->node->inputs[index]);
    return leaf ? leaf->tensor : NULL;
}

int64_t site_int(const struct site *site, const char *name, int64_t otherwise)
{
    const graft_tensor *items = site_setting(site, name);
    return graft_tensor_count(items) ? graft_tensor_int(items, 0) : otherwise;
}

/* Operands */

static graft_dtype operand_dtype(const struct site *site, int index, graft_dtype preferred)
{
    const json_t *formal = formal_input(site->version, index), *allowed = json_object_get(formal, "types");
    int64_t variable = number_at(formal, "variable");
    struct form other;
    for (int i = 0; variable >= 0 && i < site->node->input_count; i++)
        if (i != index && number_at(formal_input(site->version, i), "variable") == variable &&
            site_form(site, i, &other))
            return other.dtype;
    bool is_usual = is_allowed(allowed, preferred) && draw_chance(site->generator, 92);
    return is_usual ? preferred : draw_dtype(site->generator, allowed);
}

static struct leaf *add_operand(struct site *site, int index, const char *name, char prefix)
{
    struct leaf *leaf = graph_add_leaf(site->instance->main, name ? name : instance_fresh_name(site->instance, prefix));
    node_set_input(site->node, index, leaf->name);
    return leaf;
}

/* Takes the tensor over, which may be NULL. */
static struct leaf *add_constant(struct site *site, int index, const char *name, graft_tensor *tensor)
{
    struct leaf *leaf = tensor ? add_operand(site, index, name, 'c') : NULL;
    if (leaf)
        leaf_set_tensor(leaf, tensor);
    return leaf;
}

static struct leaf *set_operand(struct site *site, int index, const char *name, const graft_tensor *items)
{
    g_autofree struct elements *elements = elements_read(items);
    if (!elements)
        return NULL;
    elements->form.dtype = operand_dtype(site, index, elements->form.dtype);
    return add_constant(site, index, name, elements->form.dtype ? elements_tensor(elements) : NULL);
}

struct leaf *site_give_number(struct site *site, int index, const char *name, double number)
{
    g_autofree struct elements *elements = elements_scalar(number);
    elements->form.dtype = operand_dtype(site, index, site->base.dtype);
    while (draw_chance(site->generator, 6))
        form_insert_axis(&elements->form, 0, 1);
    return add_constant(site, index, name, elements->form.dtype ? elements_tensor(elements) : NULL);
}

struct leaf *site_draw_operand(struct site *site, int index, const char *name, bool is_constant)
{
    const json_t *formal = formal_input(site->version, index);
    if (!formal)
        return NULL;
    g_autoptr(graft_tensor) setting = draw_known_setting(site, text_at(formal, "name"));
    if (setting)
        return set_operand(site, index, name, setting);
    struct form form = draw_operand_shape(site, index);
    if (site->forced_count) {
        form = *site->forced++;
        site->forced_count--;
    }
    form.dtype = operand_dtype(site, index, site->base.dtype);
    if (!form.dtype || form_count(&form) > MOST_ELEMENTS)
        return NULL;
    for (int axis = 0; axis < form.rank; axis++)
        if (form.extents[axis] < 0) /* from an attribute that a mutation has made negative */
            return NULL;
    if (is_constant)
        return add_constant(site, index, name, draw_constant(site->generator, &form));
    struct leaf *leaf = add_operand(site, index, name, 'x');
    leaf->form = form;
    leaf->is_input = true;
    return leaf;
}

/* Settings */

static graft_tensor *as_attribute(const graft_tensor *items, graft_attr_kind kind)
{
    bool is_list = kind == GRAFT_ATTR_INTS || kind == GRAFT_ATTR_FLOATS || kind == GRAFT_ATTR_STRINGS;
    int64_t count = graft_tensor_count(items);
    if (kind == GRAFT_ATTR_TENSOR)
        return graft_tensor_retain(items);
    if (!is_list && count != 1)
        return NULL;
    graft_ints shape = {&count, is_list};
    if (kind == GRAFT_ATTR_INT || kind == GRAFT_ATTR_INTS)
        return graft_tensor_view(items, GRAFT_INT64, shape);
    if (kind == GRAFT_ATTR_FLOAT || kind == GRAFT_ATTR_FLOATS)
        return graft_tensor_view(items, GRAFT_FLOAT32, shape);
    return kind == GRAFT_ATTR_STRING || kind == GRAFT_ATTR_STRINGS ? graft_tensor_view(items, GRAFT_STRING, shape)
                                                                   : NULL;
}

bool site_set(struct site *site, const char *name, const graft_tensor *items, const char *label)
{
    const json_t *formal = formal_attribute(site->version, name);
    int index = formal_input_index(site->version, name);
    if (!formal)
        return index >= 0 && set_operand(site, index, instance_defines(site->instance, label) ? NULL : label, items);
    struct attribute attribute = {
        .name = text_at(formal, "spelling"), .label = label, .kind = (graft_attr_kind)number_at(formal, "kind")};
    attribute.items = items ? as_attribute(items, attribute.kind) : NULL;
    if (attribute.items)
        node_set_attribute(site->node, attribute);
    return attribute.items != NULL;
}

bool site_draw_setting(struct site *site, const char *name, const char *label)
{
    const json_t *formal = formal_attribute(site->version, name);
    int index = formal_input_index(site->version, name);
    if (!formal)
        return index >= 0 && site_draw_operand(site, index, label, true);
    g_autoptr(graft_tensor) items = draw_known_setting(site, name);
    if (!items)
        items = draw_unknown_setting(site, (graft_attr_kind)number_at(formal, "kind"));
    return site_set(site, name, items, label);
}

void site_draw_attributes(struct site *site, int percent)
{
    const json_t *attributes = json_object_get(site->version, "attributes");
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *formal = json_array_get(attributes, i);
        if (node_attribute(site->node, text_at(formal, "spelling")))
            continue;
        if (is_true_at(formal, "required") || draw_chance(site->generator, percent))
            site_draw_setting(site, text_at(formal, "name"), NULL);
    }
}

void site_draw_inputs(struct site *site, int percent)
{
    /* The lengths of other lists follow from it. */
    int axes = formal_input_index(site->version, "axes");
    int count = (int)MIN(json_array_size(json_object_get(site->version, "inputs")), MOST_OPERANDS);
    if (axes >= 0 && !site->node->inputs[axes] && draw_chance(site->generator, percent))
        site_draw_operand(site, axes, NULL, true);
    for (int i = 0; i < count; i++) {
        bool is_optional = is_true_at(formal_input(site->version, i), "optional");
        if (site->node->inputs[i] || (is_optional && (i == axes || !draw_chance(site->generator, percent))))
            continue;
        site_draw_operand(site, i, NULL, draw_chance(site->generator, i ? 70 : 5));
    }
}
