/* The axes of the joined model's inputs. Runtimes take axes of one name to have one size, so a name is shared between
 * the two models only where a connection ties the axes. */
#include "join.h"
#include "plugins/passes/common/model-copy.h"

static void tie_axes(const struct joining *joining, GHashTable *first_names, const graft_value *input)
{
    const graft_value *source = g_hash_table_lookup(joining->sources, input);
    for (int axis = 0; source && axis < graft_value_rank(input); axis++) {
        graft_dim extent = graft_value_dim(source, axis);
        while (graft_dim_form_of(extent) == GRAFT_DIM_BROADCAST)
            extent = graft_dim_operand(extent, 0);
        const char *name = declared_name(input, axis);
        bool is_named = !graft_dim_is_static(extent) && g_hash_table_contains(first_names, graft_dim_text(extent));
        if (name && is_named && !g_hash_table_contains(joining->renamed_axes, name))
            g_hash_table_insert(joining->renamed_axes, (void *)name, (void *)graft_dim_text(extent));
    }
}

void rename_axes(const struct joining *joining)
{
    g_autoptr(GHashTable) first_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    add_axis_names(first_names, joining->first);
    add_axis_names(taken, joining->first);
    add_axis_names(taken, joining->second);
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(joining->second, i)); i++)
        tie_axes(joining, first_names, input);
    for (int i = 0; (input = graft_graph_input(joining->second, i)); i++)
        for (int axis = 0; axis < graft_value_rank(input); axis++) {
            const char *name = declared_name(input, axis);
            if (name && g_hash_table_contains(first_names, name) && !g_hash_table_contains(joining->renamed_axes, name))
                g_hash_table_insert(joining->renamed_axes, (void *)name,
                                    (void *)unused_name(joining->match, taken, name));
        }
}

static graft_dim joined_extent(const struct joining *joining, const graft_model *model, const graft_value *input,
                               int axis)
{
    graft_dim declared = declared_dim(input, axis), proven = graft_value_dim(input, axis);
    if (graft_dim_is_static(declared))
        return declared;
    bool is_first = graft_value_graph(input) == joining->first;
    const char *name = declared_name(input, axis);
    if (name && !is_first && g_hash_table_contains(joining->renamed_axes, name)) {
        name = g_hash_table_lookup(joining->renamed_axes, name);
        is_first = true;
    }
    const int64_t *size = name && is_first ? g_hash_table_lookup(joining->pins, name) : NULL;
    if (!size && graft_value_graph(input) == joining->first && !graft_dim_is_static(proven))
        size = g_hash_table_lookup(joining->pins, graft_dim_text(proven));
    if (size)
        return graft_dim_of(*size);
    return name ? graft_dim_named(model, name) : graft_dim_unknown();
}

const graft_type *joined_input_type(const struct joining *joining, const graft_value *input)
{
    const graft_graph *own = graft_match_graph(joining->match);
    const graft_model *model = graft_graph_model(own);
    const graft_type *type = graft_value_declared_type(input);
    if (graft_type_kind(type) != GRAFT_KIND_TENSOR)
        return graft_value_graph(input) == own ? type : copy_type(model, type);
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < graft_type_rank(type); axis++)
        dims[axis] = joined_extent(joining, model, input, axis);
    return graft_type_tensor(model, graft_type_dtype(type), graft_type_rank(type), dims);
}

void advise_of_pins(const struct joining *joining)
{
    g_autoptr(GString) list = g_string_new(NULL);
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(joining->first, i)); i++) {
        const graft_type *type = joined_input_type(joining, input);
        bool is_pinned = false;
        for (int axis = 0; axis < graft_type_rank(type); axis++)
            is_pinned |=
                graft_dim_is_static(graft_type_dims(type)[axis]) && !graft_dim_is_static(declared_dim(input, axis));
        g_autofree char *port = g_strdup_printf("%s %s", graft_type_text(type), graft_value_name(input));
        if (is_pinned)
            add_to_list(list, port);
    }
    if (list->len)
        graft_advise(joining->match, "%s takes fixed sizes, which pins %s",
                     joining->second == graft_match_graph(joining->match) ? "the model" : joining->path, list->str);
}
