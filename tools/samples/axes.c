#include "tools/samples/axes.h"

#include <graft/kit/shapes.h>
#include <string.h>

/* Not 1, at which a wrong broadcast or a wrong axis gives the right result. */
enum { FIRST_AXIS = 2, OTHER_AXES = 32 };

struct axis_sizes {
    const graft_graph *graph;
    enum spread spread;
    GHashTable *by_name;         /* of int64_t */
    GHashTable *given;           /* the names whose size was not chosen here */
    GHashTable *symbols_by_name; /* see index_symbols */
};

const char *axis_name(const graft_value *input, int axis)
{
    const graft_type *declared = graft_value_declared_type(input);
    graft_dim dim = axis < graft_type_rank(declared) ? graft_type_dims(declared)[axis] : graft_dim_unknown();
    if (graft_dim_form_of(dim) != GRAFT_DIM_INPUT)
        dim = graft_value_dim(input, axis);
    return graft_dim_form_of(dim) == GRAFT_DIM_INPUT ? graft_dim_text(dim) : NULL;
}

/* From the name of an axis to a table from the symbols that bear it to their places in order. Axes that are proven
 * equal have one symbol. */
static GHashTable *index_symbols(const graft_graph *graph)
{
    GHashTable *symbols_by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        for (int axis = 0; axis < graft_value_rank(graft_graph_input(graph, i)); axis++) {
            const char *name = axis_name(graft_graph_input(graph, i), axis);
            void *symbol = (void *)graft_value_dim(graft_graph_input(graph, i), axis).expr;
            if (!name)
                continue;
            if (!g_hash_table_contains(symbols_by_name, name))
                g_hash_table_insert(symbols_by_name, (char *)name, g_hash_table_new(NULL, NULL));
            GHashTable *places = g_hash_table_lookup(symbols_by_name, name);
            if (!g_hash_table_contains(places, symbol))
                g_hash_table_insert(places, symbol, GUINT_TO_POINTER(g_hash_table_size(places)));
        }
    return symbols_by_name;
}

static gboolean has_several(void *name, void *symbols, void *unused)
{
    (void)name, (void)unused;
    return g_hash_table_size(symbols) > 1;
}

bool has_ambiguous_axis_names(const graft_graph *graph)
{
    g_autoptr(GHashTable) symbols_by_name = index_symbols(graph);
    return g_hash_table_find(symbols_by_name, has_several, NULL);
}

struct axis_sizes *axis_sizes_new(const graft_graph *graph, enum spread spread)
{
    struct axis_sizes *sizes = g_new(struct axis_sizes, 1);
    *sizes = (struct axis_sizes){
        .graph = graph,
        .spread = spread,
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .given = g_hash_table_new(g_str_hash, g_str_equal),
        .symbols_by_name = index_symbols(graph),
    };
    return sizes;
}

void axis_sizes_free(struct axis_sizes *sizes)
{
    g_hash_table_unref(sizes->by_name);
    g_hash_table_unref(sizes->given);
    g_hash_table_unref(sizes->symbols_by_name);
    g_free(sizes);
}

int64_t axis_sizes_set(struct axis_sizes *sizes, const char *name, int64_t size)
{
    if (name && !g_hash_table_contains(sizes->by_name, name))
        g_hash_table_insert(sizes->by_name, (char *)name, g_memdup2(&size, sizeof size));
    return name ? *(const int64_t *)g_hash_table_lookup(sizes->by_name, name) : size;
}

static int64_t default_size(int axis)
{
    return axis ? OTHER_AXES : FIRST_AXIS;
}

/* Sizes are chosen in this order, since a later kind may follow from an earlier one. */
enum axis_kind { AXIS_GIVEN, AXIS_PLAIN, AXIS_FORMULA, AXIS_KINDS };

static enum axis_kind kind_of_axis(const struct axis_sizes *sizes, const char *name)
{
    if (g_hash_table_contains(sizes->given, name))
        return AXIS_GIVEN;
    return strpbrk(name, "+-*/") ? AXIS_FORMULA : AXIS_PLAIN;
}

static graft_dim size_so_far(const char *name, void *done)
{
    const int64_t *size = g_hash_table_lookup(done, name);
    return size ? graft_dim_of(*size) : graft_dim_unknown();
}

/* Axes that are proven equal get one size whatever their names, and "past + sequence" gets the sum. */
void axis_sizes_complete(struct axis_sizes *sizes)
{
    GHashTableIter each;
    void *given;
    for (g_hash_table_iter_init(&each, sizes->by_name); g_hash_table_iter_next(&each, &given, NULL);)
        g_hash_table_add(sizes->given, given);

    const graft_graph *graph = sizes->graph;
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) first_names = g_hash_table_new(NULL, NULL); /* by symbol */
    for (enum axis_kind kind = AXIS_GIVEN; kind < AXIS_KINDS; kind++)
        for (int i = 0; i < graft_graph_input_count(graph); i++) {
            const graft_value *input = graft_graph_input(graph, i);
            for (int axis = 0; axis < graft_value_rank(input); axis++) {
                const char *name = axis_name(input, axis);
                if (!name || kind_of_axis(sizes, name) != kind)
                    continue;
                void *symbol = (void *)graft_value_dim(input, axis).expr;
                const char *equal = g_hash_table_lookup(first_names, symbol);
                graft_dim sum = kind == AXIS_FORMULA ? kit_formula_size(name, size_so_far, done) : graft_dim_unknown();
                int64_t size = axis_sizes_set(sizes, equal, graft_dim_is_static(sum) ? sum.size : default_size(axis));
                size = axis_sizes_set(sizes, name, size);
                g_hash_table_insert(done, (char *)name, g_memdup2(&size, sizeof size));
                if (symbol && !equal)
                    g_hash_table_insert(first_names, symbol, (char *)name);
            }
        }
}

/* A multiple of the usual size, which suits the same strides; or 1. */
static int64_t spread_size(const struct axis_sizes *sizes, const graft_value *input, int axis, int64_t usual)
{
    enum { MULTIPLES = 3 };
    const char *name = axis_name(input, axis);
    GHashTable *places = name ? g_hash_table_lookup(sizes->symbols_by_name, name) : NULL;
    guint count = places ? g_hash_table_size(places) : 0, place_in_input = 0;
    if (count < 2 || g_hash_table_contains(sizes->given, name))
        return usual;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, graft_value_dim(input, axis).expr));
    for (int before = 0; before < axis; before++)
        place_in_input += g_strcmp0(axis_name(input, before), name) == 0;
    int64_t rising = usual * (1 + place % MULTIPLES), falling = usual * (1 + (count - 1 - place) % MULTIPLES);
    switch (sizes->spread) {
    case SPREAD_WITHIN_INPUTS:
        return usual * (1 + place_in_input % MULTIPLES);
    case SPREAD_RISING:
        return rising;
    case SPREAD_FALLING:
        return falling;
    case SPREAD_RISING_IN_ONE_BATCH:
        return axis ? rising : usual;
    case SPREAD_FALLING_IN_ONE_BATCH:
        return axis ? falling : usual;
    case SPREAD_FIRST_IS_ONE:
        return place ? usual : 1;
    case SPREAD_OTHERS_ARE_ONE:
        return place ? 1 : usual;
    default:
        return usual;
    }
}

int64_t axis_sizes_get(struct axis_sizes *sizes, const graft_value *input, int axis)
{
    graft_dim dim = graft_value_dim(input, axis);
    int64_t usual = axis_sizes_set(sizes, axis_name(input, axis), default_size(axis));
    return graft_dim_is_static(dim) ? dim.size : spread_size(sizes, input, axis, usual);
}
