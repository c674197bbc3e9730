#include "core/ir/op/conform.h"

#include "core/ir/op/setting.h"

static bool is_allowed(const struct type_set *set, const graft_type *type)
{
    enum wrapping wrapping = PLAIN;
    if (graft_type_kind(type) == GRAFT_KIND_OPTIONAL) {
        wrapping = IN_OPTIONAL;
        type = graft_type_element(type);
    }
    if (graft_type_kind(type) == GRAFT_KIND_SEQUENCE) {
        wrapping = wrapping == PLAIN ? IN_SEQUENCE : IN_OPTIONAL_SEQUENCE;
        type = graft_type_element(type);
    }
    if (graft_type_kind(type) == GRAFT_KIND_MAP)
        return set->map || set->any;
    return graft_type_kind(type) != GRAFT_KIND_TENSOR || type_set_has(set, wrapping, graft_type_dtype(type));
}

static char *disallowed(const graft_node *node, const struct formal *formal, const graft_value *value)
{
    if (is_allowed(&formal->types, graft_value_type(value)))
        return NULL;
    return g_strdup_printf("%s-%" G_GINT64_FORMAT " does not allow %s for '%s'", node->details->type,
                           node->definition->since, graft_type_text(graft_value_type(value)), formal->name);
}

static char *check_inputs(const graft_node *node, struct conformance *result)
{
    const struct op_version *version = node->definition;
    for (int i = 0; i < MAX(node->input_count, version->input_count); i++) {
        const struct formal *formal = formal_at(version->inputs, version->input_count, i);
        const graft_value *input = graft_node_input(node, i);
        if (!formal && input)
            return g_strdup_printf("%s takes at most %d inputs", node->details->type, version->input_count);
        if (!input) {
            if (!formal || formal->optional || (formal->variadic && i >= node->input_count))
                continue;
            const struct op_version *newest = signature_newest(version);
            result->version_lacks = i < newest->input_count && newest->inputs[i].optional;
            return g_strdup_printf("%s needs the input '%s'", node->details->type, formal->name);
        }
        char *problem = disallowed(node, formal, input);
        if (problem) {
            result->version_lacks = true;
            return problem;
        }
        graft_dtype dtype = graft_value_dtype(input), *bound = &result->bound[MAX(formal->variable, 0)];
        if (formal->variable < 0 || !dtype)
            continue;
        if (*bound && *bound != dtype)
            return g_strdup_printf("the inputs of %s must have one type, but '%s' is %s and another is %s",
                                   node->details->type, formal->name, graft_dtype_name(dtype),
                                   graft_dtype_name(*bound));
        *bound = dtype;
    }
    return NULL;
}

static char *check_attrs(graft_node *node)
{
    const struct op_version *version = node->definition;
    node->foreign = node->has_unknown_attr = false;
    for (int i = 0; i < node->attr_count; i++) {
        const graft_attr *attr = node->attrs[i];
        const struct formal_attr *formal = signature_attr(version, attr->name);
        if (node_own_attr(node, attr->name) != attr)
            return g_strdup_printf("the attribute '%s' is given twice", attr->name);
        if (!signature_has_spelling(version, attr->name)) {
            const char *const *unofficial = version->op->unofficial_attributes;
            node->foreign = true;
            node->has_unknown_attr |= !unofficial || !g_strv_contains(unofficial, attr->name);
            continue;
        }
        if (attr->kind != formal->kind && !attr->reference)
            return g_strdup_printf("the attribute '%s' is of the wrong kind", attr->name);
    }
    for (int i = 0; i < version->attr_count; i++)
        if (version->attrs[i].required && !node_own_attr(node, version->attrs[i].name))
            return g_strdup_printf("%s needs the attribute '%s'", node->details->type, version->attrs[i].name);
    return NULL;
}

struct conformance node_conform(graft_node *node)
{
    const struct op_version *version = node->definition;
    struct conformance result = {.problem = check_attrs(node)};
    if (!result.problem)
        result.problem = check_inputs(node, &result);
    if (result.problem)
        return result;
    if (!node->output_count || !formal_at(version->outputs, version->output_count, node->output_count - 1))
        result.problem = g_strdup_printf("%s cannot have %d outputs", node->details->type, node->output_count);
    return result;
}

graft_dtype conformance_dtype(const struct conformance *conformance, const struct formal *formal)
{
    graft_dtype bound = formal->variable >= 0 ? conformance->bound[formal->variable] : GRAFT_UNTYPED;
    return bound ? bound : type_set_only(&formal->types);
}

char *node_conform_outputs(const graft_node *node)
{
    const struct op_version *version = node->definition;
    char *problem = NULL;
    for (int i = 0; !problem && i < node->output_count; i++)
        problem = disallowed(node, formal_at(version->outputs, version->output_count, i), node->outputs[i]);
    return problem;
}
