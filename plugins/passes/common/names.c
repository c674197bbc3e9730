#include "names.h"

bool is_called(const graft_value *value, const char *name)
{
    const char *own = graft_value_name(value);
    for (int i = 0; own && !g_str_equal(own, name); i++)
        own = graft_value_alias(value, i);
    return own;
}

static void index_value(GHashTable *index, const graft_value *value)
{
    const char *name = value ? graft_value_name(value) : NULL;
    for (int i = 0; name; name = graft_value_alias(value, i++))
        if (!g_hash_table_contains(index, name))
            g_hash_table_insert(index, (void *)name, (void *)value);
}

GHashTable *index_values(const graft_graph *main_graph)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = main_graph; graph && !graft_function_domain(graph);
         graph = graft_model_next_graph(graft_graph_model(graph), graph)) {
        for (int i = 0; i < graft_graph_input_count(graph); i++)
            index_value(index, graft_graph_input(graph, i));
        for (const graft_value *value = graft_graph_next_stored(graph, NULL); value;
             value = graft_graph_next_stored(graph, value))
            index_value(index, value);
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            for (int i = 0; i < graft_node_output_count(node); i++)
                index_value(index, graft_node_output(node, i));
    }
    return index;
}

GHashTable *index_ports(const graft_graph *graph, port_getter *port)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; port(graph, i); i++)
        index_value(index, port(graph, i));
    return index;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

graft_outcome fail_unknown_key(graft_match *match, const char *what, const char *name, GHashTable *known)
{
    guint count;
    g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(known, &count);
    qsort((void *)keys, count, sizeof *keys, by_text);
    return graft_fail_unknown(match, what, name, keys);
}

const graft_value *find_value(graft_match *match, GHashTable *index, const char *name)
{
    const graft_value *value = g_hash_table_lookup(index, name);
    if (!value)
        fail_unknown_key(match, "tensor", name, index);
    return value;
}

const graft_value *port_called(const graft_graph *graph, port_getter *port, const char *name)
{
    for (int i = 0; port(graph, i); i++)
        if (is_called(port(graph, i), name))
            return port(graph, i);
    return NULL;
}

const graft_value *find_port(graft_match *match, port_getter *port, const char *what, const char *name)
{
    const graft_graph *graph = graft_match_graph(match);
    const graft_value *found = port_called(graph, port, name);
    if (found)
        return found;
    g_autoptr(GHashTable) others = index_ports(graph, port);
    fail_unknown_key(match, what, name, others);
    return NULL;
}

graft_dim declared_dim(const graft_value *value, int axis)
{
    const graft_type *type = graft_value_declared_type(value);
    graft_dim dim = axis < graft_type_rank(type) ? graft_type_dims(type)[axis] : graft_dim_unknown();
    return graft_dim_is_static(dim) && dim.size < 0 ? graft_dim_unknown() : dim;
}

const char *declared_name(const graft_value *value, int axis)
{
    graft_dim dim = declared_dim(value, axis);
    return graft_dim_form_of(dim) == GRAFT_DIM_INPUT ? graft_dim_text(dim) : NULL;
}

void add_to_list(GString *list, const char *name)
{
    enum { LONGEST_LIST = 200 };
    if (list->len < LONGEST_LIST)
        g_string_append_printf(list, "%s'%s'", list->len ? ", " : "", name);
    else if (g_str_has_suffix(list->str, "'"))
        g_string_append(list, " and more");
}

const char *text_of_item(const graft_config *list, int index)
{
    return graft_config_text(graft_config_item(list, index));
}

const char *text_of_key(const graft_config *map, int index)
{
    return graft_config_text(graft_config_key(map, index));
}
