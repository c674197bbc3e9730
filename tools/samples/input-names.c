#include "tools/samples/input-names.h"
#include "tools/samples/axes.h"

#include <string.h>

input_names input_names_of(const graft_graph *graph)
{
    input_names names = {g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(g_str_hash, g_str_equal),
                         g_hash_table_new(g_str_hash, g_str_equal)};
    for (int i = 0; graph && i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        g_hash_table_insert(names.places, (char *)graft_value_name(input), GINT_TO_POINTER(i));
        for (int k = 0; graft_value_alias(input, k); k++)
            g_hash_table_add(names.aliases, (char *)graft_value_alias(input, k));
        for (int axis = 0; axis < graft_value_rank(input); axis++)
            if (axis_name(input, axis))
                g_hash_table_add(names.axes, (char *)axis_name(input, axis));
    }
    return names;
}

void input_names_clear(input_names *names)
{
    g_hash_table_unref(names->places);
    g_hash_table_unref(names->aliases);
    g_hash_table_unref(names->axes);
}

char *name_of_entry(const char *entry, char sign)
{
    const char *end = strrchr(entry, sign);
    return end ? g_strndup(entry, (size_t)(end - entry)) : NULL;
}

/* Both a name and a path may hold "=", so the longest name that fits decides. */
int named_input(const input_names *names, const char *argument, const char **path)
{
    g_autofree char *name = g_strdup(argument);
    *path = argument;
    for (char *end; (end = strrchr(name, '='));) {
        *end = '\0';
        void *place;
        if (g_hash_table_lookup_extended(names->places, name, NULL, &place)) {
            *path += end - name + 1;
            return GPOINTER_TO_INT(place);
        }
    }
    return -1;
}

bool feed_names_input(const input_names *names, const char *entry)
{
    const char *path;
    return named_input(names, entry, &path) >= 0;
}

static bool has_name_of(GHashTable *table, const char *entry, char sign)
{
    g_autofree char *name = name_of_entry(entry, sign);
    return name && g_hash_table_contains(table, name);
}

bool entry_names_input(const input_names *names, const char *entry)
{
    return has_name_of(names->places, entry, '=');
}

bool entry_names_axis(const input_names *names, const char *entry)
{
    return has_name_of(names->axes, entry, '=');
}

bool shape_names_input(const input_names *names, const char *entry)
{
    return has_name_of(names->places, entry, ':') || has_name_of(names->aliases, entry, ':');
}
