/* Fitting what a pass has at hand to the signature of a draft's op. */
#include "core/ir/op/setting.h"
#include "core/rewrite/patch/draft.h"

graft_dtype graft_draft_input_dtype(const graft_draft *draft, int index, graft_dtype natural)
{
    if (!draft || !draft->versions || index < 0)
        return natural;
    const struct op_version *version = version_in_graph(draft->patch, draft->versions);
    if (!version || !formal_at(version->inputs, version->input_count, index))
        version = signature_newest(draft->versions);
    const struct formal *formal = formal_at(version->inputs, version->input_count, index);
    if (!formal)
        return natural;
    for (int i = 0; formal->variable >= 0 && i < draft->input_count; i++) {
        const struct formal *other = formal_at(version->inputs, version->input_count, i);
        if (other && other->variable == formal->variable && draft->inputs[i])
            return graft_value_dtype(draft->inputs[i]);
    }
    return type_set_has(&formal->types, PLAIN, natural) ? natural : formal->types.first;
}

static void carry(graft_draft *draft, const graft_node *node, const char *name)
{
    const struct op_version *target = draft->versions ? version_in_graph(draft->patch, draft->versions) : NULL;
    const graft_value *operand = graft_node_operand(node, name);
    const graft_attr *fallback = node->definition ? setting_default(node->definition, name) : NULL;
    struct setting setting = node_setting(node, name);
    int place = target ? signature_input_index(signature_newest(target), name) : -1;
    if (place >= 0 && place < draft->input_count && draft->inputs[place])
        return;
    if (target && !setting_exists(target, name)) {
        if (!node_is_at_default(node, name))
            patch_refuse(draft->patch, "%s has no '%s' to take from %s", draft->op, name, graft_node_label(node));
    } else if (operand && target) {
        graft_draft_set_operand(draft, name, operand);
    } else if (setting.given || (target && !attr_equal(fallback, setting_default(target, name)))) {
        const graft_attr *own = node_own_attr(node, name);
        graft_draft_set_attr(draft, name, own ? own : graft_node_attr(node, name));
    }
}

void graft_draft_set_attrs_of(graft_draft *draft, const graft_node *node)
{
    if (!draft || !node)
        return;
    const struct op_version *version = node->definition;
    for (int i = 0; version && i < version->attr_count; i++)
        carry(draft, node, version->attrs[i].known_as);
    for (int i = 0; version && i < version->input_count; i++)
        if (version->inputs[i].was_attribute)
            carry(draft, node, version->inputs[i].name);
    for (int i = 0; i < node->attr_count; i++)
        if (!version || !signature_has_spelling(version, node->attrs[i]->name))
            carry(draft, node, node->attrs[i]->name);
}
