#include "tools/common/captions.h"

#include <inttypes.h>

enum { MOST_ITEMS = 8 };

static void append_real(GString *text, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.7g", number));
}

char *caption_of_form(const graft_tensor *tensor)
{
    graft_kind kind = graft_tensor_kind(tensor);
    if (!tensor)
        return g_strdup("unreadable data");
    if (kind != GRAFT_KIND_TENSOR)
        return g_strdup_printf("%s of %" PRId64, kind == GRAFT_KIND_OPTIONAL ? "optional" : "sequence",
                               graft_tensor_count(tensor));
    const char *dtype = graft_dtype_name(graft_tensor_dtype(tensor));
    GString *text = g_string_append_c(g_string_new(dtype ? dtype : "?"), '[');
    graft_ints shape = graft_tensor_shape(tensor);
    for (int axis = 0; axis < shape.count; axis++)
        g_string_append_printf(text, "%s%" PRId64, axis ? "," : "", shape.items[axis]);
    return g_string_free(g_string_append_c(text, ']'), false);
}

bool is_spelled_out(const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t most = -1;
    if (graft_dtype_is_float(dtype))
        most = 1;
    else if (graft_dtype_is_integer(dtype) || dtype == GRAFT_BOOL)
        most = MOST_ITEMS;
    return graft_tensor_shape(tensor).count <= 1 && graft_tensor_count(tensor) <= most;
}

char *caption_of_tensor(const graft_tensor *tensor)
{
    if (!is_spelled_out(tensor))
        return caption_of_form(tensor);
    graft_dtype dtype = graft_tensor_dtype(tensor);
    bool is_whole = !graft_dtype_is_float(dtype);
    int64_t rank = graft_tensor_shape(tensor).count, count = graft_tensor_count(tensor);
    GString *text = g_string_new(rank ? "[" : "");
    for (int64_t i = 0; i < count; i++) {
        g_string_append(text, i ? "," : "");
        if (dtype == GRAFT_UINT64)
            g_string_append_printf(text, "%" PRIu64, (uint64_t)graft_tensor_int(tensor, i));
        else if (is_whole)
            g_string_append_printf(text, "%" PRId64, graft_tensor_int(tensor, i));
        else
            append_real(text, graft_tensor_float(tensor, i));
    }
    return g_string_free(g_string_append(text, rank ? "]" : ""), false);
}

static void append_item(GString *text, const graft_attr *attr, int64_t index)
{
    graft_attr_kind kind = graft_attr_kind_of(attr);
    g_autofree char *tensor = NULL;
    if (kind == GRAFT_ATTR_INT || kind == GRAFT_ATTR_INTS)
        g_string_append_printf(text, "%" PRId64, graft_attr_ints(attr).items[index]);
    else if (kind == GRAFT_ATTR_FLOAT || kind == GRAFT_ATTR_FLOATS)
        append_real(text, graft_attr_floats(attr).items[index]);
    else if (kind == GRAFT_ATTR_STRING || kind == GRAFT_ATTR_STRINGS)
        g_string_append_printf(text, "\"%s\"", graft_attr_string(attr, index).data);
    else if (kind == GRAFT_ATTR_TENSOR || kind == GRAFT_ATTR_TENSORS)
        tensor = caption_of_tensor(graft_attr_tensor(attr, index));
    else if (kind == GRAFT_ATTR_TYPE || kind == GRAFT_ATTR_TYPES)
        g_string_append(text, graft_type_text(graft_attr_type(attr, index)));
    else
        g_string_append(text, graft_attr_graph(attr, index) ? "graph" : "?");
    g_string_append(text, tensor ? tensor : "");
}

char *caption_of_attr(const graft_attr *attr)
{
    if (graft_attr_reference(attr))
        return g_strconcat("@", graft_attr_reference(attr), NULL);
    graft_attr_kind kind = graft_attr_kind_of(attr);
    bool is_list = kind >= GRAFT_ATTR_FLOATS && kind != GRAFT_ATTR_TYPE;
    int64_t count = graft_attr_count(attr);
    GString *text = g_string_new(is_list ? "[" : "");
    for (int64_t i = 0; i < MIN(count, MOST_ITEMS); i++)
        append_item(g_string_append(text, i ? "," : ""), attr, i);
    if (count > MOST_ITEMS)
        g_string_append_printf(text, ",... %" PRId64 " in all", count);
    return g_string_free(g_string_append(text, is_list ? "]" : ""), false);
}

char *caption_of_graph(const graft_graph *graph)
{
    const char *domain = graft_function_domain(graph);
    if (domain) {
        const char *overload = graft_function_overload(graph);
        return g_strconcat("function ", domain, *domain ? "." : "", graft_graph_name(graph),
                           overload && *overload ? ":" : NULL, overload, NULL);
    }
    const graft_node *owner = graft_graph_owner(graph);
    for (int i = 0; graft_node_attr_at(owner, i); i++) {
        const graft_attr *attr = graft_node_attr_at(owner, i);
        if (graft_attr_graph(attr, 0) == graph)
            return g_strconcat(graft_attr_name(attr), " of ", graft_node_label(owner), NULL);
    }
    return owner ? g_strconcat("a body of ", graft_node_label(owner), NULL) : NULL;
}

char *caption_of_ops(const GPtrArray *nodes)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < nodes->len; i++) {
        char *op = (char *)graft_node_type(nodes->pdata[i]);
        g_hash_table_insert(counts, op, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, op)) + 1));
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const char *op = graft_node_type(nodes->pdata[i]);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, op));
        if (!g_hash_table_remove(counts, op))
            continue;
        g_string_append(text, i ? ", " : "");
        if (count > 1)
            g_string_append_printf(text, "%u ", count);
        g_string_append(text, op);
    }
    return g_string_free(text, false);
}

char *without_numbers(const char *name)
{
    GString *text = g_string_new(NULL);
    while (*name) {
        size_t digits = strspn(name, "0123456789");
        g_string_append_c(text, digits ? '*' : *name);
        name += MAX(digits, 1);
    }
    return g_string_free(text, false);
}

const char *name_to_show(const graft_node *node)
{
    const char *name = graft_node_name(node);
    for (int i = 0; !*name && i < graft_node_output_count(node); i++)
        name = graft_value_name(graft_node_output(node, i));
    return name;
}

const char *type_to_show(const graft_value *value)
{
    const graft_type *declared = graft_value_declared_type(value);
    return graft_type_text(declared ? declared : graft_value_type(value));
}

bool is_constant_node(const graft_node *node)
{
    return graft_node_input_count(node) == 0 && graft_node_output_count(node) == 1 &&
           graft_value_constant(graft_node_output(node, 0));
}

const graft_tensor *weight_of(const graft_value *value)
{
    return graft_value_stored(value) ? graft_value_stored(value) : graft_value_constant(value);
}
