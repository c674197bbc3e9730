/* A pattern is expanded from its leaves up. Each node is drawn until inference accepts it, and its type then guides
 * the node that reads it. Conditions need no solver, since the rule declines what fails them. */
#include "tools/check/expand.h"
#include "tools/check/site.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

#include <graft/op.h>

enum { OLDEST_OPSET = 7, DRAWS_PER_NODE = 6, MOST_DEPTH = 300 };

struct expansion {
    struct generator *generator;
    const json_t *root;
    bool has_defaults;
    struct profile *profile;
    struct instance *instance;
    graft_model *model; /* of the nodes so far */
    int depth;
};

/* A term with its alternatives and missing ops decided. */
struct operand {
    const json_t *term; /* NULL if it is omitted */
    const char *name;
    const char *value; /* once it is there */
};

static bool is_kind(const json_t *term, const char *kind)
{
    return g_str_equal(text_at(term, "kind"), kind);
}

static const char *bound_name(const json_t *term)
{
    return g_intern_string(json_string_value(json_object_get(term, "name")));
}

static const json_t *draw_member(struct generator *generator, const json_t *object, const char *key)
{
    const json_t *list = json_object_get(object, key);
    return json_array_get(list, (size_t)draw_index(generator, json_array_size(list)));
}

/* Ops and opsets */

const char *draw_op(struct generator *generator, uint32_t traits)
{
    const char *drawn = NULL, *name;
    const json_t *op;
    size_t count = 0;
    traits |= GRAFT_OP_HAS_KERNEL;
    json_object_foreach((json_t *)generator->ops, name, op)
    {
        bool suits = (number_at(op, "traits") & (traits | GRAFT_OP_RANDOM)) == traits && !*text_at(op, "domain");
        if (suits && draw_index(generator, ++count) == 0)
            drawn = name;
    }
    return drawn;
}

static int64_t newest_import(const json_t *op)
{
    const json_t *versions = json_object_get(op, "versions");
    return number_at(json_array_get(versions, json_array_size(versions) - 1), "until");
}

int64_t newest_opset(const struct generator *generator)
{
    return newest_import(json_object_get(generator->ops, "Identity"));
}

int64_t draw_opset(struct generator *generator)
{
    return draw_between(generator, OLDEST_OPSET, newest_opset(generator));
}

struct profile draw_profile(struct generator *generator, const json_t *pattern)
{
    struct profile profile = {.opset = draw_opset(generator), .base = draw_shape(generator)};
    profile.base.dtype = draw_dtype(generator, NULL);
    const json_t *term = pattern;
    for (const json_t *inner = term; inner && draw_chance(generator, 75);
         inner = draw_member(generator, inner, "operands"))
        term = is_kind(inner, "call") ? inner : term;
    const char *name = json_string_value(draw_member(generator, term, "ops"));
    const json_t *op = name ? json_object_get(generator->ops, name) : NULL;
    int64_t change = number_at(draw_member(generator, op, "versions"), "since") - draw_index(generator, 2);
    if (op && !*text_at(op, "domain") && change > 0 && draw_chance(generator, change < OLDEST_OPSET ? 10 : 50))
        profile.opset = change;
    return profile;
}

const char *first_unknown_op(const struct generator *generator, const json_t *pattern)
{
    size_t index;
    const json_t *item;
    json_array_foreach(
        json_object_get(pattern, "ops"), index,
        item) if (!json_object_get(generator->ops, json_string_value(item))) return json_string_value(item);
    json_array_foreach(json_object_get(pattern, "operands"), index,
                       item) if (first_unknown_op(generator, item)) return first_unknown_op(generator, item);
    return NULL;
}

/* Terms */

/* The op or number that the pattern gives this name to, or NULL. */
static const json_t *find_definition(const json_t *term, const char *name)
{
    if (!is_kind(term, "value") && !is_kind(term, "rest") && g_str_equal(text_at(term, "name"), name))
        return term;
    const json_t *operands = json_object_get(term, "operands"), *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(operands); i++)
        found = find_definition(json_array_get(operands, i), name);
    return found;
}

static struct operand decide(const struct expansion *expansion, const json_t *term)
{
    struct operand operand = {term, is_kind(term, "rest") ? NULL : bound_name(term), NULL};
    if (is_true_at(term, "optional") && draw_chance(expansion->generator, 40))
        return (struct operand){0};
    if (operand.name && instance_defines(expansion->instance, operand.name))
        return (struct operand){term, operand.name, operand.name};
    if (operand.name && is_kind(term, "value") && find_definition(expansion->root, operand.name))
        operand.term = find_definition(expansion->root, operand.name);
    if (is_kind(operand.term, "choice"))
        operand.term = draw_member(expansion->generator, operand.term, "operands");
    if (is_true_at(operand.term, "skippable") && expansion->depth < MOST_DEPTH && draw_chance(expansion->generator, 50))
        return decide(&(struct expansion){expansion->generator, expansion->root, .instance = expansion->instance,
                                          .depth = expansion->depth + 1},
                      json_array_get(json_object_get(operand.term, "operands"), 0));
    return operand;
}

/* Returns how many operands the node gets from the pattern. */
static int decide_operands(const struct expansion *expansion, const json_t *call, const json_t *version,
                           struct operand *operands)
{
    const json_t *terms = json_object_get(call, "operands");
    int count = 0;
    for (size_t i = 0; i < json_array_size(terms); i++) {
        const json_t *term = json_array_get(terms, i);
        int repeats = 1;
        if (is_kind(term, "rest"))
            repeats = is_true_at(formal_input(version, count), "variadic")
                          ? draw_between(expansion->generator, !count, count ? 2 : 3)
                          : 0;
        while (repeats-- > 0)
            operands[count++] = decide(expansion, term);
    }
    return count;
}

/* Nodes */

static void name_outputs(struct site *site, const json_t *call, const char *name)
{
    const json_t *formals = json_object_get(site->version, "outputs");
    int count = 0;
    for (size_t i = 0; i < json_array_size(formals); i++) {
        const json_t *formal = json_array_get(formals, i);
        if (is_true_at(formal, "variadic"))
            count = (int)i + draw_between(site->generator, 1, 3);
        else if (!is_true_at(formal, "optional") || draw_chance(site->generator, 10))
            count = (int)i + 1;
    }
    int64_t wanted =
        number_at(call, "output") < 0 ? draw_index(site->generator, (size_t)count) : number_at(call, "output");
    struct node *node = site->node;
    for (count = (int)MIN(MAX(count, wanted + 1), MOST_OPERANDS); node->output_count < count; node->output_count++)
        node->outputs[node->output_count] =
            node->output_count == wanted ? name : instance_fresh_name(site->instance, 'u');
}

static graft_tensor *literal_tensor(const json_t *items)
{
    int64_t count = (int64_t)json_array_size(items);
    g_autofree graft_string *strings = g_new(graft_string, count + 1);
    g_autofree struct elements *list = elements_list(count);
    for (int64_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(items, (size_t)i);
        strings[i] = (graft_string){json_string_value(item), json_string_length(item)};
        list->items[i] = json_is_integer(item) ? (long double)json_integer_value(item) : json_real_value(item);
        list->form.dtype = json_is_real(item) ? GRAFT_FLOAT32 : GRAFT_INT64;
    }
    if (json_is_string(json_array_get(items, 0)))
        return graft_tensor_new(GRAFT_STRING, (graft_ints){&count, 1}, GRAFT_STRING, strings);
    return elements_tensor(list);
}

/* The value that an earlier node gave an attribute's name, or NULL. */
static const graft_tensor *labelled(const struct instance *instance, const char *label)
{
    for (guint i = 0; i < instance->main->nodes->len; i++) {
        const struct node *node = instance->main->nodes->pdata[i];
        for (int k = 0; k < node->attribute_count; k++)
            if (node->attributes[k].label == label)
                return node->attributes[k].items;
    }
    const struct leaf *leaf = instance_leaf(instance, label);
    return leaf ? leaf->tensor : NULL;
}

/* A pattern does not tell a list of one from a single number, but the operand's usual value does. */
static void set_literal(struct site *site, const char *name, const json_t *items)
{
    g_autoptr(graft_tensor) literal = literal_tensor(items);
    g_autoptr(graft_tensor) usual = draw_known_setting(site, name);
    bool is_scalar = graft_tensor_count(literal) == 1 && !graft_tensor_shape(usual).count;
    g_autoptr(graft_tensor) scalar =
        is_scalar ? graft_tensor_view(literal, graft_tensor_dtype(literal), (graft_ints){0}) : NULL;
    site_set(site, name, scalar ? scalar : literal, NULL);
}

/* No signature gives its kind, so it is taken to be a float. */
static void set_unofficial(struct site *site, const char *name, const json_t *value, const char *label)
{
    g_autofree struct elements *number =
        elements_scalar(json_is_array(value) ? json_number_value(json_array_get(value, 0))
                                             : draw_number(site->generator, GRAFT_FLOAT32));
    number->form.dtype = GRAFT_FLOAT32;
    node_set_attribute(site->node, (struct attribute){name, label, GRAFT_ATTR_FLOAT, .items = elements_tensor(number)});
}

static void set_mentions(struct site *site, const json_t *call, bool literals)
{
    size_t index;
    const json_t *mention;
    json_array_foreach(json_object_get(call, "attributes"), index, mention)
    {
        const char *name = text_at(mention, "attribute"), *label = bound_name(mention);
        const json_t *value = json_object_get(mention, "value");
        const graft_tensor *earlier = label ? labelled(site->instance, label) : NULL;
        if (json_is_array(value) != literals)
            continue;
        if (is_unofficial(site->generator->ops, site->node->op, name))
            set_unofficial(site, name, value, label);
        else if (literals)
            set_literal(site, name, value);
        else if (earlier)
            site_set(site, name, earlier, label);
        else if (draw_chance(site->generator, 90))
            site_draw_setting(site, name, label);
    }
}

static void draw_leaf(struct site *site, int index, const struct operand *operand)
{
    struct generator *generator = site->generator;
    if (operand->name && instance_defines(site->instance, operand->name)) {
        node_set_input(site->node, index, operand->name);
    } else if (is_kind(operand->term, "number")) {
        /* Now and then just outside the tolerance, where the pattern must not match. */
        double error = is_true_at(operand->term, "approximate") ? 5e-5 : 1e-6;
        double number = json_real_value(json_object_get(operand->term, "number"));
        site_give_number(site, index, operand->name, number * (draw_chance(generator, 2) ? 1 + error : 1));
    } else {
        bool is_constant = is_true_at(operand->term, "constant") || draw_chance(generator, index ? 35 : 6);
        site_draw_operand(site, index, operand->name, is_constant);
    }
}

static void draw_node(struct site *site, const struct expansion *expansion, const json_t *call,
                      const struct operand *operands, int count)
{
    for (int i = 0; i < count; i++)
        node_set_input(site->node, i, operands[i].value);
    const json_t *terms = json_object_get(call, "operands");
    bool has_rest = is_kind(json_array_get(terms, json_array_size(terms) - 1), "rest");
    bool is_free = !expansion->has_defaults || is_true_at(call, "other_attributes");
    set_mentions(site, call, true);
    /* Most settings follow the first operand's shape, and the other operands follow them. */
    if (count && operands[0].term && !operands[0].value)
        draw_leaf(site, 0, &operands[0]);
    set_mentions(site, call, false);
    site_draw_attributes(site, is_free ? DRAW_ONE_OF(site->generator, int, 10, 30, 60) : 3);
    for (int i = 1; i < count; i++)
        if (operands[i].term && !site->node->inputs[i])
            draw_leaf(site, i, &operands[i]);
    bool takes_settings = is_free && is_true_at(formal_input(site->version, count), "was_attribute");
    site_draw_inputs(site, has_rest || takes_settings ? 55 : 0);
}

static bool is_valid(struct expansion *expansion)
{
    graft_model *model = instance_model(expansion->generator->host, expansion->instance, WITH_SIZES);
    if (!model || model_first_fault(model, expansion->generator->ops)) {
        graft_model_free(model);
        return false;
    }
    graft_model_free(expansion->model);
    expansion->model = model;
    return true;
}

static const char *choose_op(struct expansion *expansion, const json_t *call)
{
    const char *listed = json_string_value(draw_member(expansion->generator, call, "ops"));
    const char *op = listed ? listed : draw_op(expansion->generator, 0);
    const json_t *definition = op ? json_object_get(expansion->generator->ops, op) : NULL;
    const char *domain = text_at(definition, "domain");
    if (definition && !graph_opset(expansion->instance->main, domain))
        graph_set_opset(expansion->instance->main, domain,
                        number_at(draw_member(expansion->generator, definition, "versions"), "since"));
    return definition ? op : NULL;
}

static bool add_valid_node(struct expansion *expansion, const json_t *call, const char *op, const char *name,
                           const struct operand *operands, int count)
{
    struct generator *generator = expansion->generator;
    struct instance *instance = expansion->instance;
    struct profile *profile = expansion->profile;
    int leaves = (int)instance->main->leaves->len, nodes = (int)instance->main->nodes->len;
    for (int draw = 0; draw < (profile->forced_count ? 1 : DRAWS_PER_NODE); draw++) {
        struct site site = {generator,
                            instance,
                            add_node(generator, instance, op, -1),
                            op_version(generator, instance, op),
                            expansion->model,
                            profile->base,
                            profile->forced,
                            profile->forced_count};
        name_outputs(&site, call, name);
        draw_node(&site, expansion, call, operands, count);
        bool commutes = number_at(json_object_get(generator->ops, op), "traits") & GRAFT_OP_COMMUTATIVE;
        if (commutes && site.node->input_count == 2 && draw_chance(generator, 50)) {
            const char *first = site.node->inputs[0];
            site.node->inputs[0] = site.node->inputs[1];
            site.node->inputs[1] = first;
        }
        if (is_valid(expansion)) {
            profile->forced[0] = site.forced_count ? *site.forced : profile->forced[0];
            profile->forced_count = site.forced_count;
            return true;
        }
        g_ptr_array_set_size(instance->main->leaves, leaves);
        g_ptr_array_set_size(instance->main->nodes, nodes);
    }
    return false;
}

/* Returns the name of the result, or NULL. */
static const char *expand_call(struct expansion *expansion, const json_t *call, const char *name)
{
    const char *op = choose_op(expansion, call);
    const json_t *version = op ? op_version(expansion->generator, expansion->instance, op) : NULL;
    if (!version || ++expansion->depth > MOST_DEPTH)
        return NULL;
    struct operand operands[MOST_OPERANDS];
    int count = decide_operands(expansion, call, version, operands);
    for (struct operand *operand = operands; operand < operands + count; operand++) {
        if (operand->name && instance_defines(expansion->instance, operand->name))
            operand->value = operand->name;
        if (operand->value || !is_kind(operand->term, "call"))
            continue;
        operand->value = expand_call(expansion, operand->term, operand->name);
        if (!operand->value)
            return NULL;
    }
    name = name ? name : instance_fresh_name(expansion->instance, 't');
    return add_valid_node(expansion, call, op, name, operands, count) ? name : NULL;
}

struct instance *expand_pattern(struct generator *generator, const json_t *pattern, bool has_defaults,
                                struct profile *profile)
{
    g_autoptr(owned_instance) instance = instance_new();
    graph_set_opset(instance->main, "", profile->opset);
    struct expansion expansion = {generator, pattern, has_defaults, profile, instance, NULL, 0};
    struct operand root = decide(&expansion, pattern);
    bool is_expanded = expand_call(&expansion, root.term, root.name) != NULL;
    graft_model_free(expansion.model);
    if (!is_expanded)
        return NULL;
    const struct node *last = instance->main->nodes->pdata[instance->main->nodes->len - 1];
    for (int i = 0; i < last->output_count; i++)
        g_ptr_array_add(instance->main->outputs, (void *)last->outputs[i]);
    return g_steal_pointer(&instance);
}
