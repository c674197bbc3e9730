#include "names.h"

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

const graft_value *find_value(graft_match *match, GHashTable *index, const char *what, const char *name)
{
    const graft_value *value = g_hash_table_lookup(index, name);
    if (!value)
        fail_unknown_key(match, what, name, index);
    return value;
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

void add_axis_names(GHashTable *names, const graft_graph *graph)
{
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(graph, i)); i++)
        for (int axis = 0; axis < graft_type_rank(graft_value_declared_type(input)); axis++)
            if (declared_name(input, axis))
                g_hash_table_add(names, (void *)declared_name(input, axis));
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

GHashTable *set_of_items(const graft_config *list)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < graft_config_count(list); i++)
        g_hash_table_add(set, (void *)text_of_item(list, i));
    return set;
}

const char *text_of_key(const graft_config *map, int index)
{
    return graft_config_text(graft_config_key(map, index));
}
