/* Comparing the small parts that both nodes and headers have: attributes, and data that graft does not read. */
#include "tools/common/json.h"
#include "tools/diff/private.h"

void add_difference(json_t *list, const char *what, const char *a, const char *b)
{
    json_array_append_new(list, json_pack("{so so so}", "what", json_text(what), "a", json_text(a), "b", json_text(b)));
}

uint64_t hash_unread(const graft_model *model, graft_part kind, const void *part)
{
    const graft_format *format = graft_model_format(model);
    return part && format->hash_unread ? format->hash_unread(model, kind, part) : 0;
}

const char *caption_of_unread(uint64_t hash)
{
    return hash ? "data that graft does not read" : NULL;
}

static bool items_equal(const graft_attr *a, const graft_attr *b, int64_t index)
{
    graft_string x = graft_attr_string(a, index), y = graft_attr_string(b, index);
    const graft_tensor *s = graft_attr_tensor(a, index), *t = graft_attr_tensor(b, index);
    return x.size == y.size && (!x.size || memcmp(x.data, y.data, x.size) == 0) &&
           (s && t ? graft_tensor_equal(s, t) : s == t) &&
           g_str_equal(graft_type_text(graft_attr_type(a, index)), graft_type_text(graft_attr_type(b, index)));
}

bool attrs_equal(const graft_attr *a, const graft_attr *b)
{
    if (graft_attr_kind_of(a) != graft_attr_kind_of(b) || graft_attr_count(a) != graft_attr_count(b) ||
        g_strcmp0(graft_attr_reference(a), graft_attr_reference(b)) != 0)
        return false;
    graft_ints ints = graft_attr_ints(a);
    graft_floats floats = graft_attr_floats(a);
    if (ints.count)
        return memcmp(ints.items, graft_attr_ints(b).items, (size_t)ints.count * sizeof *ints.items) == 0;
    if (floats.count)
        return memcmp((const void *)floats.items, (const void *)graft_attr_floats(b).items,
                      (size_t)floats.count * sizeof *floats.items) == 0;
    for (int64_t i = 0; i < graft_attr_count(a); i++)
        if (!items_equal(a, b, i))
            return false;
    return true;
}
