/* Spelling a draft for one version of its op: what is an attribute there, what an input, and what cannot be said. */
#include "core/ir/graph/clone.h"
#include "core/ir/op/setting.h"
#include "core/rewrite/patch/draft.h"

#include <string.h>

struct spelling {
    graft_patch *patch;
    struct arena *arena;
    const char *op;
    const struct op_version *version;
    GPtrArray *inputs, *attrs;
};

static void remove_attr(struct spelling *spelling, const char *name)
{
    for (guint i = spelling->attrs->len; i-- > 0;)
        if (strcmp(graft_attr_name(spelling->attrs->pdata[i]), name) == 0)
            g_ptr_array_remove_index(spelling->attrs, i);
}

static void put_input(struct spelling *spelling, int index, const graft_value *value)
{
    if ((guint)index >= spelling->inputs->len)
        g_ptr_array_set_size(spelling->inputs, index + 1);
    spelling->inputs->pdata[index] = (void *)value;
}

static void put_attr(struct spelling *spelling, const graft_attr *attr)
{
    for (int64_t i = 0; attr_item_kind(attr->kind) == GRAFT_ATTR_TENSOR && i < attr->count; i++)
        if (graft_attr_tensor(attr, i))
            g_ptr_array_add(spelling->patch->graph->model->tensors, graft_tensor_retain(graft_attr_tensor(attr, i)));
    g_ptr_array_add(spelling->attrs, (void *)attr);
}

static const graft_attr *setting_as_attr(struct spelling *spelling, const struct draft_setting *setting,
                                         graft_attr_kind kind)
{
    const graft_tensor *tensor = graft_value_known(setting->operand);
    const graft_attr *attr = setting->attr;
    if (!attr && kind == GRAFT_ATTR_TENSOR && tensor)
        attr = attr_new(&spelling->patch->arena, "", kind, &tensor, 1);
    else if (!attr)
        attr = attr_of_tensor(tensor, false);
    if (!attr || (setting->operand && setting->operand->overflowed))
        return patch_refuse(spelling->patch, "in this opset '%s' of %s must be a finite constant", setting->name,
                            spelling->op);
    return attr;
}

static graft_dtype dtype_for(const struct spelling *spelling, const struct formal *formal, const graft_attr *attr)
{
    const struct op_version *version = spelling->version;
    for (int i = 0; formal->variable >= 0 && i < MIN((int)spelling->inputs->len, version->input_count); i++)
        if (version->inputs[i].variable == formal->variable && spelling->inputs->pdata[i])
            return graft_value_dtype(spelling->inputs->pdata[i]);
    graft_dtype natural = attr_item_kind(attr->kind) == GRAFT_ATTR_INT ? GRAFT_INT64 : GRAFT_FLOAT32;
    return type_set_has(&formal->types, PLAIN, natural) ? natural : formal->types.first;
}

static const graft_value *attr_as_input(struct spelling *spelling, const struct formal *formal, const graft_attr *attr)
{
    graft_attr_kind item_kind = attr_item_kind(attr->kind);
    if (attr->kind == GRAFT_ATTR_TENSOR && !attr->reference)
        return graft_patch_constant(spelling->patch, graft_attr_tensor(attr, 0));
    if (attr->reference || (item_kind != GRAFT_ATTR_INT && item_kind != GRAFT_ATTR_FLOAT))
        return patch_refuse(spelling->patch, "in this opset '%s' of %s is an input, and must be known numbers",
                            formal->name, spelling->op);
    graft_ints shape = {&attr->count, attr->kind != item_kind};
    return graft_patch_tensor(spelling->patch, dtype_for(spelling, formal, attr), shape,
                              item_kind == GRAFT_ATTR_INT ? GRAFT_INT64 : GRAFT_FLOAT64, attr->items);
}

static void spell_as_attr(struct spelling *spelling, const struct draft_setting *setting,
                          const struct formal_attr *formal)
{
    const graft_attr *given = setting_as_attr(spelling, setting, formal->kind);
    const graft_attr *attr = given ? attr_coerced(spelling->arena, given, formal->name, formal->kind) : NULL;
    if (attr)
        put_attr(spelling, attr);
    else if (given && attr_item_kind(formal->kind) != GRAFT_ATTR_FLOAT && !setting->operand)
        patch_mistake(spelling->patch, "the attribute '%s' of %s is of another kind", setting->name, spelling->op);
    else
        patch_refuse(spelling->patch, "the value does not fit the attribute '%s' of %s", setting->name, spelling->op);
}

/* This version cannot say it, so it must be what this version does anyway. */
static void spell_as_nothing(struct spelling *spelling, const struct draft_setting *setting)
{
    const graft_attr *fallback = setting_default(spelling->version, setting->name);
    const graft_attr *attr = setting->attr ? setting->attr : attr_of_tensor(graft_value_known(setting->operand), false);
    if (attr && fallback)
        attr = attr_coerced(&spelling->patch->arena, attr, "", fallback->kind);
    if (!attr || !attr_equal(attr, fallback))
        patch_refuse(spelling->patch, "%s has no such '%s' in this opset", spelling->op, setting->name);
}

static void spell_setting(struct spelling *spelling, const struct draft_setting *setting)
{
    const struct op_version *version = spelling->version;
    const struct formal_attr *formal = version ? signature_attr(version, setting->name) : NULL;
    int input = version && !formal ? signature_input_index(version, setting->name) : -1;
    remove_attr(spelling, formal ? formal->name : setting->name);
    if (input >= 0)
        put_input(spelling, input, NULL);
    if (!setting->attr && !setting->operand)
        return;
    if (formal && !formal->fixed) {
        spell_as_attr(spelling, setting, formal);
    } else if (input >= 0) {
        put_input(spelling, input,
                  setting->attr ? attr_as_input(spelling, &version->inputs[input], setting->attr) : setting->operand);
    } else if (version && setting_exists(version, setting->name)) {
        spell_as_nothing(spelling, setting);
    } else if (version || !setting->attr) {
        patch_mistake(spelling->patch, "%s has no attribute or input '%s'", spelling->op, setting->name);
    } else {
        struct formal_attr free_form = {.name = arena_text(spelling->arena, setting->name),
                                        .kind = setting->attr->kind};
        spell_as_attr(spelling, setting, &free_form);
    }
}

static bool is_elsewhere(const struct op_version *version, const struct formal *input, int index)
{
    int place = signature_input_index(version, input->name);
    return signature_attr(version, input->name) || (place >= 0 && place != index && !input->variadic);
}

/* Inputs go by position, unless the version that they were counted for has them elsewhere. */
static void spell_inputs(struct spelling *spelling, const graft_draft *draft)
{
    const struct op_version *version = spelling->version, *counted = NULL;
    if (version)
        counted = draft->source ? draft->source->definition : signature_newest(version);
    for (int i = 0; i < draft->input_count; i++) {
        const struct formal *was = counted ? formal_at(counted->inputs, counted->input_count, i) : NULL;
        bool has_place = !version || formal_at(version->inputs, version->input_count, i);
        bool moved = was && counted != version && (!has_place || (draft->source && is_elsewhere(version, was, i)));
        if (moved && draft->inputs[i])
            spell_setting(spelling, &(struct draft_setting){.name = was->name, .operand = draft->inputs[i]});
        else if (draft->inputs[i])
            put_input(spelling, i, draft->inputs[i]);
    }
}

static bool is_set(const graft_draft *draft, const char *name)
{
    for (const struct draft_setting *setting = draft->settings; setting; setting = setting->next)
        if (strcmp(setting->name, name) == 0)
            return true;
    return false;
}

/* A default that differs between the source's version and this one has to be said outright. */
static void carry_default(struct spelling *spelling, const graft_draft *draft, const char *name)
{
    const graft_attr *was = setting_default(draft->source->definition, name);
    if (was && !graft_node_has(draft->source, name) && !is_set(draft, name) &&
        !attr_equal(was, setting_default(spelling->version, name)))
        spell_setting(spelling, &(struct draft_setting){.name = name, .attr = was});
}

static void carry_attrs(struct spelling *spelling, const graft_draft *draft)
{
    const graft_node *source = draft->source;
    const struct op_version *was = source->definition;
    for (int i = 0; i < source->attr_count; i++) {
        const graft_attr *attr = source->attrs[i];
        const struct formal_attr *formal = was ? signature_attr(was, attr->name) : NULL;
        const char *name = formal ? formal->known_as : attr->name;
        if (was == spelling->version || !formal)
            g_ptr_array_add(spelling->attrs, (void *)attr);
        else if (!is_set(draft, name))
            spell_setting(spelling, &(struct draft_setting){.name = name, .attr = attr});
    }
    if (!was || was == spelling->version)
        return;
    for (int i = 0; i < was->attr_count; i++)
        carry_default(spelling, draft, was->attrs[i].known_as);
    for (int i = 0; i < was->input_count; i++)
        carry_default(spelling, draft, was->inputs[i].name);
}

/* A caller who wants only the first result of an op that must have two still gets a valid node. */
static int output_count_for(const graft_draft *draft, const struct op_version *version)
{
    int count = draft->output_count;
    while (version && count < version->output_count && !version->outputs[count].optional &&
           !version->outputs[count].variadic)
        count++;
    return count;
}

static graft_node *start_node(const graft_draft *draft, const struct op_version *version, int input_count)
{
    graft_graph *graph = draft->patch->graph;
    const graft_node *source = draft->source;
    graft_node *node;
    if (source) {
        node = node_new(graph, source->details->domain, source->details->type, input_count, draft->output_count);
    } else if (version) {
        node = node_new(graph, version->domain, version->op->type, input_count, output_count_for(draft, version));
    } else {
        const char *dot = strrchr(draft->op, '.');
        g_autofree char *domain = g_strndup(draft->op, (size_t)(dot - draft->op));
        node = node_new(graph, domain, dot + 1, input_count, draft->output_count);
    }
    node_set_overload(node, source ? source->details->overload : "");
    node->definition = version;
    if (version)
        node->op = model_op_name(graph->model, version->name);
    else
        node_resolve(node, graft_graph_opset(graph, node->details->domain));
    if (draft->function) { /* which the model may not hold yet */
        node_edit(node)->function = draft->function;
        node->definition = NULL;
        node->misversioned = false;
        node_edit(node)->fault = NULL;
    }
    for (int i = 0; i < node->output_count; i++)
        if (!source || i >= source->output_count || source->outputs[i])
            node_add_output(node, i, "");
    return node;
}

/* How many inputs the node lists even if they are omitted: those before a variadic one, or for the copy of an op that
 * no plugin defines, all. */
static int least_input_count(const graft_draft *draft, const struct op_version *version)
{
    if (!version)
        return draft->source ? draft->input_count : 0;
    int last = version->input_count - 1;
    return last >= 0 && version->inputs[last].variadic ? last : 0;
}

static graft_node *make_node(const graft_draft *draft, const struct spelling *spelling)
{
    int input_count = (int)spelling->inputs->len, attr_count = (int)spelling->attrs->len;
    while (input_count && !spelling->inputs->pdata[input_count - 1])
        input_count--;
    int listed_count = MAX(input_count, least_input_count(draft, spelling->version));
    graft_node *node = start_node(draft, spelling->version, listed_count);
    for (int i = 0; i < input_count; i++)
        node->inputs[i].value = spelling->inputs->pdata[i];
    const graft_attr **attrs = arena_copy(spelling->arena, spelling->attrs->pdata, (size_t)attr_count * sizeof(void *));
    for (int i = 0; i < attr_count; i++) {
        if (!attr_holds_graphs(attrs[i]))
            continue;
        struct cloning cloning;
        cloning_init(&cloning, NULL);
        attrs[i] = clone_attr(&cloning, attrs[i], node->graph);
        if (cloning.too_deep)
            patch_refuse(draft->patch, "graphs would be nested more than %d deep", GRAFT_MAX_NESTING);
        cloning_clear(&cloning);
    }
    node_set_attrs(node, attrs, attr_count);
    return node;
}

graft_node *draft_spell(graft_draft *draft, const struct op_version *version)
{
    graft_patch *patch = draft->patch;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) attrs = g_ptr_array_new();
    struct spelling spelling = {patch, &patch->graph->model->arena, draft->op, version, inputs, attrs};
    spell_inputs(&spelling, draft);
    if (draft->source)
        carry_attrs(&spelling, draft);
    for (const struct draft_setting *setting = draft->settings; setting; setting = setting->next)
        spell_setting(&spelling, setting);
    graft_node *node = patch_is_sound(patch) ? make_node(draft, &spelling) : NULL;
    return patch_is_sound(patch) ? node : NULL;
}
