/* Declaring every value with what is proven of it.
 *
 * Runtimes reuse a buffer for values whose axes have the same names, and fail if the sizes then differ. Exporters give
 * unrelated axes of the inputs one name, so here two axes share a name only if they are proven equal. */
#include "core/ir/infer/infer.h"
#include "core/rewrite/edit/edit.h"

#include <string.h>

/* A longer formula tells a reader nothing. */
enum { LONGEST_FORMULA = 40 };

struct open_extent {
    graft_dim dim;
    guint first, count; /* its place among the others, and the number of axes that have it */
};

static graft_dim count_extent(graft_dim dim, bool contained, const void *extents)
{
    (void)contained;
    if (graft_dim_is_static(dim) || graft_dim_is_unknown(dim))
        return dim;
    struct open_extent *extent = g_hash_table_lookup((GHashTable *)extents, dim.expr);
    if (!extent) {
        extent = g_new(struct open_extent, 1);
        *extent = (struct open_extent){dim, g_hash_table_size((GHashTable *)extents), 0};
        g_hash_table_insert((GHashTable *)extents, (void *)dim.expr, extent);
    }
    extent->count++;
    return dim;
}

static int by_frequency(const void *first, const void *second)
{
    const struct open_extent *a = first, *b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

/* An input's name for the extent, or a formula over those; else NULL. */
static const char *wanted_name(graft_dim dim, GHashTable *named)
{
    graft_dim name = if_declarable(dim, false, named);
    const char *text = graft_dim_text(graft_dim_is_unknown(name) ? dim : name);
    bool is_formula = !strchr(text, '?') && strlen(text) <= LONGEST_FORMULA;
    return is_formula || !graft_dim_is_unknown(name) ? text : NULL;
}

/* From each proven extent to its name. Of those that want one name the most frequent gets it, and the others a number
 * after it. */
static GHashTable *name_extents(graft_model *model, const GPtrArray *values)
{
    g_autoptr(GHashTable) extents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < values->len; i++)
        if (graft_value_producer(values->pdata[i]))
            type_map_dims(model, graft_value_type(values->pdata[i]), count_extent, extents);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(extents), by_frequency);
    g_autoptr(GHashTable) named = named_input_dims(model);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal); /* the last given, by wanted name */
    GHashTable *names = g_hash_table_new(NULL, NULL);
    for (const GList *each = sorted; each; each = each->next) {
        graft_dim dim = ((const struct open_extent *)each->data)->dim;
        const char *wanted = wanted_name(dim, named);
        if (!wanted)
            continue;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, wanted)) + 1;
        g_hash_table_insert(numbers, (void *)wanted, GUINT_TO_POINTER(number));
        g_autofree char *numbered = g_strdup_printf("%s#%u", wanted, number);
        g_hash_table_insert(names, (void *)dim.expr,
                            (void *)graft_dim_named(model, number > 1 ? numbered : wanted).expr);
    }
    return names;
}

/* A file cannot say a shape without an element type. */
static bool is_declarable(const graft_type *type)
{
    if (graft_type_kind(type) == GRAFT_KIND_TENSOR)
        return graft_type_dtype(type);
    return type && is_declarable(graft_type_element(type));
}

void declarations_complete(graft_model *model)
{
    g_autoptr(GPtrArray) values = values_under_main(model);
    g_autoptr(GHashTable) names = name_extents(model, values);
    for (guint i = 0; i < values->len; i++) {
        graft_value *value = values->pdata[i];
        if (!value->producer || value_is_named_port(value) || (value->output_uses && value->details->declared))
            continue;
        const graft_type *type = declaration_for(value, names, TRUST_ALL);
        if (is_declarable(type))
            value_declare(value, type);
    }
    model->has_new_interface = true;
}
