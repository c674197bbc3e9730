#include "core/ir/op/setting.h"

#include <string.h>

const graft_attr *node_own_attr(const graft_node *node, const char *name)
{
    for (int i = 0; i < node->attr_count; i++)
        if (same_name(node->attrs[i]->name, name))
            return node->attrs[i];
    return NULL;
}

static bool version_has(const struct op_version *version, const char *name, const graft_attr **fallback)
{
    const struct formal_attr *attr = signature_attr(version, name);
    if (attr) {
        *fallback = attr->fallback;
        return true;
    }
    int input = signature_input_index(version, name);
    *fallback = input >= 0 ? version->inputs[input].fallback : NULL;
    return input >= 0;
}

static bool nearest_version_has(const struct op_version *version, const char *name, const graft_attr **fallback)
{
    for (const struct op_version *later = version; later; later = later->newer)
        if (version_has(later, name, fallback))
            return true;
    for (const struct op_version *earlier = version->older; earlier; earlier = earlier->older)
        if (version_has(earlier, name, fallback))
            return true;
    return false;
}

const graft_attr *setting_default(const struct op_version *version, const char *name)
{
    const graft_attr *fallback = NULL;
    nearest_version_has(version, name, &fallback);
    return fallback;
}

bool setting_exists(const struct op_version *version, const char *name)
{
    const graft_attr *fallback;
    return nearest_version_has(version, name, &fallback);
}

struct setting node_setting(const graft_node *node, const char *name)
{
    if (!node)
        return (struct setting){0};
    const struct op_version *version = node->definition;
    const struct formal_attr *formal = version ? signature_attr(version, name) : NULL;
    const graft_attr *attr = node_own_attr(node, formal ? formal->name : name);
    if (attr)
        return (struct setting){attr->reference ? NULL : attr, .given = true, .unknown = attr->reference != NULL};
    int input = version ? signature_input_index(version, name) : -1;
    const graft_value *operand = graft_node_input(node, input);
    if (operand) {
        attr = attr_of_tensor(graft_value_known(operand), version->inputs[input].was_list);
        return (struct setting){attr, .given = true, .unknown = !attr};
    }
    return (struct setting){.value = version ? setting_default(version, name) : NULL};
}

bool setting_is_default(const graft_node *node, const char *name, const graft_attr *value)
{
    const struct op_version *version = node->definition;
    if (attr_equal(value, version ? setting_default(version, name) : NULL))
        return true;
    if (!value || !version || !version->op->is_default)
        return false;
    /* An answer that rests on an unknown attribute does not count, and leaves no trace. */
    struct unknown_attr *unknown = &node_model(node)->unknown_attr, earlier = *unknown;
    unknown->node = NULL;
    bool is_default = version->op->is_default(node, name, value) && !unknown->node;
    *unknown = earlier;
    return is_default;
}

bool node_is_at_default(const graft_node *node, const char *name)
{
    struct setting setting = node_setting(node, name);
    return !setting.unknown && setting_is_default(node, name, setting.value);
}

static void note_unknown(const graft_node *node, const char *name)
{
    struct unknown_attr *first = &node_model(node)->unknown_attr;
    if (first->node)
        return;
    first->node = node;
    g_strlcpy(first->name, name, sizeof first->name);
}

bool graft_node_has(const graft_node *node, const char *name)
{
    return node_setting(node, name).given;
}

bool graft_node_knows(const graft_node *node, const char *name)
{
    return !node_setting(node, name).unknown;
}

const graft_attr *graft_node_attr(const graft_node *node, const char *name)
{
    struct setting setting = node_setting(node, name);
    if (setting.unknown)
        note_unknown(node, name);
    return setting.value;
}

/* A value of another kind or length than the reader expects is as good as unknown. */
static bool expect_count(const graft_node *node, const char *name, const graft_attr *attr, int64_t count, bool single)
{
    if (attr && (count != attr->count || (single && count != 1)))
        note_unknown(node, name);
    return count == 1;
}

int64_t graft_node_int(const graft_node *node, const char *name)
{
    const graft_attr *attr = graft_node_attr(node, name);
    graft_ints ints = graft_attr_ints(attr);
    return expect_count(node, name, attr, ints.count, true) ? ints.items[0] : 0;
}

double graft_node_float(const graft_node *node, const char *name)
{
    const graft_attr *attr = graft_node_attr(node, name);
    graft_floats floats = graft_attr_floats(attr);
    if (graft_attr_ints(attr).count == 1)
        return (double)graft_attr_ints(attr).items[0];
    return expect_count(node, name, attr, floats.count, true) ? floats.items[0] : 0;
}

const char *graft_node_string(const graft_node *node, const char *name)
{
    return graft_attr_string(graft_node_attr(node, name), 0).data;
}

graft_ints graft_node_ints(const graft_node *node, const char *name)
{
    const graft_attr *attr = graft_node_attr(node, name);
    expect_count(node, name, attr, graft_attr_ints(attr).count, false);
    return graft_attr_ints(attr);
}

graft_floats graft_node_floats(const graft_node *node, const char *name)
{
    const graft_attr *attr = graft_node_attr(node, name);
    expect_count(node, name, attr, graft_attr_floats(attr).count, false);
    return graft_attr_floats(attr);
}
