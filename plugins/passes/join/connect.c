/* Which value of the first model feeds each input of the second, and whether it fits there. */
#include "join.h"

static bool is_running(const struct joining *joining, const graft_graph *graph)
{
    return graph == graft_match_graph(joining->match);
}

static const char *label_of(const struct joining *joining, const graft_graph *graph)
{
    return is_running(joining, graph) ? "the model" : joining->path;
}

static const graft_value *find_in(const struct joining *joining, const graft_graph *graph, GHashTable *index,
                                  const char *what, const char *name)
{
    const graft_value *value = g_hash_table_lookup(index, name);
    g_autofree char *where = g_strdup_printf("%s of %s named", what, label_of(joining, graph));
    if (!value || graft_value_graph(value) != graph) {
        g_hash_table_remove(index, name); /* one in a body is out of reach */
        fail_unknown_key(joining->match, where, name, index);
        return NULL;
    }
    return value;
}

/* Of the running model any tensor may be taken, and of the other an output. */
static bool connect_as_mapped(const struct joining *joining, const graft_config *map)
{
    bool takes_any = is_running(joining, joining->first);
    g_autoptr(GHashTable) givers =
        takes_any ? index_values(joining->first) : index_ports(joining->first, graft_graph_output);
    g_autoptr(GHashTable) takers = index_ports(joining->second, graft_graph_input);
    for (int i = 0; i < graft_config_count(map); i++) {
        const graft_value *source =
            find_in(joining, joining->first, givers, takes_any ? "tensor" : "output", text_of_key(map, i));
        const graft_config *names = graft_config_item(map, i);
        for (int k = 0; k < graft_config_count(names); k++) {
            const graft_value *input = find_in(joining, joining->second, takers, "input", text_of_item(names, k));
            if (!source || !input)
                return false;
            if (!g_hash_table_insert(joining->sources, (void *)input, (void *)source)) {
                graft_fail(joining->match, "the map feeds the input '%s' twice", text_of_item(names, k));
                return false;
            }
        }
    }
    return true;
}

/* Inputs with defaults are weights, whose names match by chance. */
static bool is_open(const struct joining *joining, const graft_value *input)
{
    return !graft_value_stored(input) && !g_hash_table_contains(joining->sources, input);
}

static const graft_value *namesake(GHashTable *index, const graft_value *input)
{
    const graft_value *found = g_hash_table_lookup(index, graft_value_name(input));
    for (int i = 0; !found && graft_value_alias(input, i); i++)
        found = g_hash_table_lookup(index, graft_value_alias(input, i));
    return found && !(graft_value_is_input(found) && graft_value_stored(found)) ? found : NULL;
}

static void connect_by_name(const struct joining *joining, port_getter *port)
{
    g_autoptr(GHashTable) index = index_ports(joining->first, port);
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(joining->second, i)); i++)
        if (is_open(joining, input) && namesake(index, input))
            g_hash_table_insert(joining->sources, (void *)input, (void *)namesake(index, input));
}

/* The second's only input, or else the only one that the first does not have too; or NULL. */
static const graft_value *obvious_input(const struct joining *joining)
{
    g_autoptr(GHashTable) index = index_ports(joining->first, graft_graph_input);
    const graft_value *input, *any = NULL, *own = NULL;
    int count = 0, own_count = 0;
    for (int i = 0; (input = graft_graph_input(joining->second, i)); i++) {
        if (!is_open(joining, input))
            continue;
        any = input;
        count++;
        if (!namesake(index, input)) {
            own = input;
            own_count++;
        }
    }
    if (count == 1)
        return any;
    return own_count == 1 ? own : NULL;
}

/* The caller frees it. */
static char *list_ports(const graft_graph *graph, port_getter *port)
{
    GString *list = g_string_new(NULL);
    for (int i = 0; port(graph, i); i++)
        if (!graft_value_is_input(port(graph, i)) || !graft_value_stored(port(graph, i)))
            add_to_list(list, graft_value_name(port(graph, i)));
    return g_string_free(g_string_append(list, list->len ? "" : "nothing"), false);
}

static bool connect_unasked(const struct joining *joining)
{
    connect_by_name(joining, graft_graph_output);
    if (g_hash_table_size(joining->sources))
        return true;
    const graft_value *input = obvious_input(joining);
    if (input && graft_graph_output_count(joining->first) == 1)
        return g_hash_table_insert(joining->sources, (void *)input, (void *)graft_graph_output(joining->first, 0));
    g_autofree char *given = list_ports(joining->first, graft_graph_output);
    g_autofree char *taken = list_ports(joining->second, graft_graph_input);
    graft_fail(joining->match,
               "no output connects by name: %s gives %s, and %s takes %s; connect them with the option `map`",
               label_of(joining, joining->first), given, label_of(joining, joining->second), taken);
    return false;
}

/* Whether fixing axes of the inputs gives the extent this size. */
static bool pin_extent(const struct joining *joining, graft_dim extent, int64_t size)
{
    if (graft_dim_form_of(extent) == GRAFT_DIM_BROADCAST)
        return pin_extent(joining, graft_dim_operand(extent, 0), size) &&
               pin_extent(joining, graft_dim_operand(extent, 1), size);
    if (graft_dim_form_of(extent) != GRAFT_DIM_INPUT)
        return graft_dim_is(extent, size);
    const int64_t *earlier = g_hash_table_lookup(joining->pins, graft_dim_text(extent));
    if (earlier)
        return *earlier == size;
    return g_hash_table_insert(joining->pins, g_strdup(graft_dim_text(extent)), g_memdup2(&size, sizeof size));
}

/* A fixed size may be baked into the second model, so it must be certain. Where nothing is proven, the first model's
 * declaration is believed. */
static bool fits(const struct joining *joining, const graft_type *proven, const graft_type *declared,
                 const graft_type *wanted)
{
    if (!graft_type_kind(proven))
        proven = declared;
    if (!graft_type_kind(wanted) || !graft_type_kind(proven))
        return true;
    if (graft_type_kind(proven) != graft_type_kind(wanted) ||
        (graft_type_dtype(proven) && graft_type_dtype(wanted) && graft_type_dtype(proven) != graft_type_dtype(wanted)))
        return false;
    if (graft_type_kind(wanted) != GRAFT_KIND_TENSOR)
        return fits(joining, graft_type_element(proven), graft_type_element(declared), graft_type_element(wanted));
    int rank = graft_type_rank(wanted);
    if (graft_type_rank(proven) < 0)
        proven = declared;
    if (rank >= 0 && graft_type_rank(proven) >= 0 && graft_type_rank(proven) != rank)
        return false;
    for (int axis = 0; axis < rank; axis++) {
        graft_dim size = graft_type_dims(wanted)[axis];
        graft_dim extent = graft_type_rank(proven) < 0 ? graft_dim_unknown() : graft_type_dims(proven)[axis];
        if (!graft_dim_is_static(size) || size.size < 0 || pin_extent(joining, extent, size.size))
            continue;
        if (graft_dim_is_static(extent) || graft_type_rank(declared) != rank ||
            !graft_dim_is(graft_type_dims(declared)[axis], size.size))
            return false;
    }
    return true;
}

bool connect_models(struct joining *joining)
{
    const graft_config *map = graft_match_option(joining->match, "map");
    if (graft_config_count(map) ? !connect_as_mapped(joining, map) : !connect_unasked(joining))
        return false;
    connect_by_name(joining, graft_graph_output);
    connect_by_name(joining, graft_graph_input);
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(joining->second, i)); i++) {
        const graft_value *source = g_hash_table_lookup(joining->sources, input);
        const graft_type *proven = graft_value_type(source), *declared = graft_value_declared_type(source);
        if (!source || fits(joining, proven, declared, graft_value_declared_type(input)))
            continue;
        graft_fail(joining->match, "'%s' of %s is %s, but the input '%s' of %s is %s%s", graft_value_name(source),
                   label_of(joining, joining->first),
                   graft_type_text(graft_type_rank(proven) < 0 && declared ? declared : proven),
                   graft_value_name(input), label_of(joining, joining->second),
                   graft_type_text(graft_value_declared_type(input)),
                   graft_dim_is_static(graft_value_count(source))
                       ? ""
                       : "; if that is only for an open size, --input-shape pins it");
        return false;
    }
    return true;
}
