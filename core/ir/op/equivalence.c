/* Whether two nodes do the same to their inputs. */
#include "core/ir/op/setting.h"

#include <string.h>

/* `mapping` maps the values inside a's bodies to those inside b's. */
static bool nodes_alike(const graft_node *a, const graft_node *b, GHashTable *mapping);

static bool reads_alike(const graft_node *a, const graft_node *b, GHashTable *mapping)
{
    if (a->input_count != b->input_count)
        return false;
    for (int i = 0; i < a->input_count; i++) {
        const graft_value *x = a->inputs[i].value, *y = b->inputs[i].value;
        const graft_tensor *first = graft_value_constant(x), *second = graft_value_constant(y);
        if (x != y && !(y && g_hash_table_lookup(mapping, x) == y) &&
            !(first && second && graft_tensor_equal(first, second)))
            return false;
    }
    return true;
}

static bool graphs_alike(const graft_graph *a, const graft_graph *b, GHashTable *mapping)
{
    if (a->inputs->len != b->inputs->len)
        return false;
    for (guint i = 0; i < a->inputs->len; i++)
        g_hash_table_insert(mapping, a->inputs->pdata[i], b->inputs->pdata[i]);
    const graft_node *x = a->first, *y = b->first;
    for (; x && y; x = x->next, y = y->next) {
        if (!reads_alike(x, y, mapping) || !nodes_alike(x, y, mapping))
            return false;
        for (int i = 0; i < x->output_count; i++)
            g_hash_table_insert(mapping, x->outputs[i], y->outputs[i]);
    }
    return !x && !y && reads_alike(a->sink, b->sink, mapping);
}

static bool attrs_alike(const graft_attr *a, const graft_attr *b, GHashTable *mapping)
{
    if (!attr_holds_graphs(a) || !attr_holds_graphs(b) || a->reference || b->reference)
        return attr_equal(a, b);
    for (int64_t i = 0; i < MIN(a->count, b->count); i++)
        if (!graphs_alike(graft_attr_graph(a, i), graft_attr_graph(b, i), mapping))
            return false;
    return a->count == b->count;
}

static const graft_attr *default_of(const graft_node *node, const char *name)
{
    return node->definition ? setting_default(node->definition, name) : NULL;
}

static bool nodes_alike(const graft_node *a, const graft_node *b, GHashTable *mapping)
{
    if (a->op != b->op || a->definition != b->definition || a->output_count != b->output_count ||
        strcmp(a->details->overload, b->details->overload) != 0)
        return false;
    for (int i = 0; i < a->attr_count; i++) {
        const graft_attr *other = node_own_attr(b, a->attrs[i]->name);
        if (!attrs_alike(a->attrs[i], other ? other : default_of(b, a->attrs[i]->name), mapping))
            return false;
    }
    for (int i = 0; i < b->attr_count; i++)
        if (!node_own_attr(a, b->attrs[i]->name) && !attr_equal(b->attrs[i], default_of(a, b->attrs[i]->name)))
            return false;
    return true;
}

bool graft_node_alike(const graft_node *a, const graft_node *b)
{
    if (!a || !b)
        return false;
    g_autoptr(GHashTable) mapping = a->details->body_count ? g_hash_table_new(NULL, NULL) : NULL;
    return nodes_alike(a, b, mapping);
}

bool functions_alike(const graft_graph *a, const graft_graph *b)
{
    g_autoptr(GHashTable) mapping = g_hash_table_new(NULL, NULL);
    return graphs_alike(a, b, mapping);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

/* Constants and inner values are compared by what they hold or where they stand, so only outer values count by id. */
static uint64_t hash_body(const graft_graph *body, int depth);

static uint64_t hash_item(const graft_attr *attr, int64_t index, int depth)
{
    switch (attr_item_kind(attr->kind)) {
    case GRAFT_ATTR_INT:
    case GRAFT_ATTR_FLOAT: {
        graft_ints ints = graft_attr_ints(attr);
        double number = (ints.count ? (double)ints.items[index] : graft_attr_floats(attr).items[index]) + 0.0;
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        return bits;
    }
    case GRAFT_ATTR_STRING:
        return g_str_hash(graft_attr_string(attr, index).data);
    case GRAFT_ATTR_TENSOR:
        return graft_attr_tensor(attr, index) ? graft_tensor_sample_hash(graft_attr_tensor(attr, index)) : 0;
    case GRAFT_ATTR_GRAPH:
        return hash_body(graft_attr_graph(attr, index), depth);
    default:
        return 0;
    }
}

static uint64_t hash_node(const graft_node *node, int depth)
{
    uint64_t hash = mix((uint64_t)node->op->index, (uint64_t)node->output_count);
    for (int i = 0; i < node->attr_count; i++) {
        const graft_attr *attr = node->attrs[i];
        if (attr_equal(attr, default_of(node, attr->name)))
            continue;
        uint64_t part = g_str_hash(attr->name);
        for (int64_t k = 0; k < attr->count; k++)
            part = mix(part, hash_item(attr, k, depth));
        hash += part; /* the order of attributes does not count */
    }
    return hash;
}

static uint64_t hash_body(const graft_graph *body, int depth)
{
    uint64_t hash = 0;
    FOR_EACH_NODE(node, body) {
        hash = mix(hash, hash_node(node, depth));
        for (int i = 0; i < node->input_count; i++) {
            const graft_value *input = node->inputs[i].value;
            if (graft_value_constant(input))
                hash = mix(hash, graft_tensor_sample_hash(graft_value_constant(input)));
            else if (input && input->graph->depth <= depth)
                hash = mix(hash, input->id);
        }
    }
    return hash;
}

uint64_t graft_node_hash(const graft_node *node)
{
    return node ? hash_node(node, node->graph->depth) : 0;
}
