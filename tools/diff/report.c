/* What differs between paired nodes, and which nodes have no counterpart. */
#include "tools/common/captions.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/compare/measure.h"
#include "tools/diff/private.h"

struct reporter {
    GHashTable *counterparts, *notes;
    GHashTable *constant_pairs; /* pairs of constants, and whether they are equal: a shared weight is read once */
    json_t *header, *removed, *added, *changed, *weights;
    int64_t unchanged;
};

static void add_weight(struct reporter *reporter, const graft_value *a, const graft_value *b)
{
    const struct tolerance exact = {0, 0};
    json_auto_t *measure = measure_difference(exact, graft_value_constant(a), graft_value_constant(b), 0);
    json_array_append_new(reporter->weights,
                          json_pack("{so so sO sO sO? sO? sO?}", "a_name", json_text(graft_value_name(a)), "b_name",
                                    json_text(graft_value_name(b)), "a_type", json_object_get(measure, "a_type"),
                                    "b_type", json_object_get(measure, "b_type"), "elements",
                                    json_object_get(measure, "elements"), "changed", json_object_get(measure, "off"),
                                    "largest_change", json_object_get(measure, "absolute_error")));
}

static bool constants_equal(struct reporter *reporter, const graft_value *a, const graft_value *b)
{
    g_autofree char *key = g_strdup_printf("%p %p", (const void *)a, (const void *)b);
    void *known;
    if (g_hash_table_lookup_extended(reporter->constant_pairs, key, NULL, &known))
        return known;
    bool equal = graft_tensor_equal(graft_value_constant(a), graft_value_constant(b));
    g_hash_table_insert(reporter->constant_pairs, g_steal_pointer(&key), GINT_TO_POINTER(equal));
    g_autofree char *before = caption_of_tensor(graft_value_constant(a));
    g_autofree char *after = caption_of_tensor(graft_value_constant(b));
    bool captions_say_all = is_spelled_out(graft_value_constant(a)) && is_spelled_out(graft_value_constant(b)) &&
                            !g_str_equal(before, after);
    if (!equal && !captions_say_all)
        add_weight(reporter, a, b);
    return equal;
}

static bool same_source(struct reporter *reporter, const graft_value *a, const graft_value *b)
{
    if (!a || !b)
        return a == b;
    if (graft_value_constant(a) || graft_value_constant(b))
        return graft_value_constant(a) && graft_value_constant(b) && constants_equal(reporter, a, b);
    const graft_node *x = graft_value_producer(a), *y = graft_value_producer(b);
    if (!x || !y)
        return g_hash_table_lookup(reporter->counterparts, a) == b ||
               (!x && !y && !graft_value_is_input(a) && g_str_equal(graft_value_name(a), graft_value_name(b)));
    if (g_hash_table_contains(reporter->counterparts, x) && g_hash_table_contains(reporter->counterparts, y))
        return g_hash_table_lookup(reporter->counterparts, x) == y && graft_value_index(a) == graft_value_index(b);
    /* The producer is reported, and its readers need not be. */
    return g_str_equal(graft_value_name(a), graft_value_name(b));
}

static char *caption_of_source(const graft_value *value)
{
    if (graft_value_constant(value))
        return caption_of_tensor(graft_value_constant(value));
    return value ? g_strdup(graft_value_name(value)) : NULL;
}

static char *caption_of_origin(const graft_value *value)
{
    const graft_node *node = graft_value_constant(value) ? NULL : graft_value_producer(value);
    return node ? g_strdup_printf("%s, output %d", graft_node_label(node), graft_value_index(value))
                : caption_of_source(value);
}

static void compare_sources(struct reporter *reporter, json_t *changes, const char *what, const graft_value *a,
                            const graft_value *b)
{
    if (same_source(reporter, a, b))
        return;
    g_autofree char *before = caption_of_source(a), *after = caption_of_source(b);
    add_difference(changes, what, before, after);
}

static uint64_t unread_of(const graft_node *node, graft_part kind, const void *part)
{
    return hash_unread(graft_graph_model(graft_node_graph(node)), kind, part);
}

/* `x` or `y` is NULL if that node does not spell the attribute. To leave it at its default is no difference. */
static void compare_attr(json_t *changes, const char *name, const graft_node *a, const graft_attr *x,
                         const graft_node *b, const graft_attr *y)
{
    if (!x && graft_node_version(a))
        x = graft_node_attr(a, name);
    if (!y && graft_node_version(b))
        y = graft_node_attr(b, name);
    if (x && y && attrs_equal(x, y) && unread_of(a, GRAFT_PART_ATTR, x) == unread_of(b, GRAFT_PART_ATTR, y))
        return;
    g_autofree char *before = x ? caption_of_attr(x) : NULL;
    g_autofree char *after = y ? caption_of_attr(y) : NULL;
    add_difference(changes, name, before, after);
}

static void compare_attrs(json_t *changes, const graft_node *a, const graft_node *b)
{
    g_autoptr(GHashTable) left_in_b = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; graft_node_attr_at(b, i); i++)
        g_hash_table_insert(left_in_b, (char *)graft_attr_name(graft_node_attr_at(b, i)),
                            (void *)graft_node_attr_at(b, i));
    for (int i = 0; graft_node_attr_at(a, i); i++) {
        const char *name = graft_attr_name(graft_node_attr_at(a, i));
        compare_attr(changes, name, a, graft_node_attr_at(a, i), b, g_hash_table_lookup(left_in_b, name));
        g_hash_table_remove(left_in_b, name);
    }
    for (int i = 0; graft_node_attr_at(b, i); i++) {
        const char *name = graft_attr_name(graft_node_attr_at(b, i));
        const graft_attr *only_in_b = g_hash_table_lookup(left_in_b, name);
        if (g_hash_table_remove(left_in_b, name))
            compare_attr(changes, name, a, NULL, b, only_in_b);
    }
}

static void compare_counts(json_t *changes, const char *what, int a, int b)
{
    g_autofree char *before = g_strdup_printf("%d", a), *after = g_strdup_printf("%d", b);
    if (a != b)
        add_difference(changes, what, before, after);
}

static json_t *compare_nodes(struct reporter *reporter, const graft_node *a, const graft_node *b)
{
    json_t *changes = json_array();
    if (!g_str_equal(graft_node_overload(a), graft_node_overload(b)))
        add_difference(changes, "overload", graft_node_overload(a), graft_node_overload(b));
    compare_attrs(changes, a, b);
    uint64_t unread_a = unread_of(a, GRAFT_PART_NODE, a), unread_b = unread_of(b, GRAFT_PART_NODE, b);
    if (unread_a != unread_b)
        add_difference(changes, "node", caption_of_unread(unread_a), caption_of_unread(unread_b));
    for (int i = 0; i < MAX(graft_node_input_count(a), graft_node_input_count(b)); i++) {
        g_autofree char *what = g_strdup_printf("input %d", i);
        compare_sources(reporter, changes, what, graft_node_input(a, i), graft_node_input(b, i));
    }
    compare_counts(changes, "outputs", graft_node_output_count(a), graft_node_output_count(b));
    return changes;
}

static json_t *describe_node(const graft_node *node)
{
    g_autofree char *place = caption_of_graph(graft_node_graph(node));
    return json_pack("{so so so}", "op", json_text(graft_node_op(node)), "name", json_text(name_to_show(node)), "in",
                     json_text(place));
}

static void note(struct reporter *reporter, const void *part, const json_t *changes)
{
    if (!reporter->notes || !json_array_size(changes))
        return;
    char **lines = g_new0(char *, json_array_size(changes) + 1);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const char *before = text_at(change, "a");
        if (g_str_equal(before, text_at(change, "b")))
            lines[i] = g_strconcat(text_at(change, "what"), " has other values", NULL);
        else
            lines[i] = g_strconcat(text_at(change, "what"), " was ", *before ? before : "absent", NULL);
    }
    g_hash_table_insert(reporter->notes, (void *)part, lines);
}

static void report_node(struct reporter *reporter, const graft_node *node)
{
    const graft_node *counterpart = g_hash_table_lookup(reporter->counterparts, node);
    if (!counterpart) {
        json_array_append_new(reporter->added, describe_node(node));
        return;
    }
    json_auto_t *changes = compare_nodes(reporter, counterpart, node);
    if (!json_array_size(changes)) {
        reporter->unchanged++;
        return;
    }
    json_t *entry = describe_node(node);
    json_object_set(entry, "changes", changes);
    json_array_append_new(reporter->changed, entry);
    note(reporter, node, changes);
}

static void report_inner_interface(struct reporter *reporter, const graft_graph *a, const graft_graph *b)
{
    g_autofree char *place = caption_of_graph(b);
    g_autofree char *inputs = g_strconcat(place, ", inputs", NULL);
    if (graft_graph_owner(b))
        compare_counts(reporter->header, inputs, graft_graph_input_count(a), graft_graph_input_count(b));
    for (int i = 0; i < MAX(graft_graph_output_count(a), graft_graph_output_count(b)); i++) {
        g_autofree char *what = g_strdup_printf("%s, output %d", place, i);
        compare_sources(reporter, reporter->header, what, graft_graph_output(a, i), graft_graph_output(b, i));
    }
}

/* An output can keep its name and type, and come from elsewhere. */
static void report_main_interface(struct reporter *reporter, const graft_graph *a, const graft_graph *b)
{
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < graft_graph_output_count(a); i++)
        g_hash_table_insert(named, (char *)graft_value_name(graft_graph_output(a, i)),
                            (void *)graft_graph_output(a, i));
    for (int i = 0; i < graft_graph_output_count(b); i++) {
        const graft_value *y = graft_graph_output(b, i), *x = g_hash_table_lookup(named, graft_value_name(y));
        if (!x || same_source(reporter, x, y))
            continue;
        g_autofree char *what = g_strconcat("source of ", graft_value_name(y), NULL);
        g_autofree char *before = caption_of_origin(x), *after = caption_of_origin(y);
        add_difference(reporter->header, what, before, after);
    }
    for (int i = 0; i < graft_graph_input_count(b); i++) {
        const graft_value *input = graft_graph_input(b, i),
                          *counterpart = g_hash_table_lookup(reporter->counterparts, input);
        json_auto_t *changes = json_array();
        if (counterpart && !g_str_equal(type_to_show(counterpart), type_to_show(input)))
            add_difference(changes, "type", type_to_show(counterpart), type_to_show(input));
        note(reporter, input, changes);
    }
}

json_t *report_differences(const graft_model *a, const graft_model *b, GHashTable *counterparts, GHashTable *notes)
{
    g_autoptr(GHashTable) constant_pairs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct reporter reporter = {
        counterparts, notes, constant_pairs, header_differences(a, b), json_array(), json_array(), json_array(),
        json_array(), 0};
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(a, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!is_constant_node(node) && !g_hash_table_contains(counterparts, node))
                json_array_append_new(reporter.removed, describe_node(node));
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(b, graph));) {
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!is_constant_node(node))
                report_node(&reporter, node);
        const graft_graph *counterpart = g_hash_table_lookup(counterparts, graph);
        if (graph == graft_model_graph(b))
            report_main_interface(&reporter, counterpart, graph);
        else if (counterpart)
            report_inner_interface(&reporter, counterpart, graph);
    }
    bool same = !json_array_size(reporter.header) && !json_array_size(reporter.removed) &&
                !json_array_size(reporter.added) && !json_array_size(reporter.changed);
    return json_pack("{sb so so so so so so so sI}", "same", same, "a", json_text(graft_model_path_read(a, 0)), "b",
                     json_text(graft_model_path_read(b, 0)), "model", reporter.header, "removed", reporter.removed,
                     "added", reporter.added, "changed", reporter.changed, "weights", reporter.weights, "unchanged",
                     (json_int_t)reporter.unchanged);
}

json_t *diff_files(const graft_host *host, const char *path_a, const char *path_b, graft_error **error)
{
    g_autoptr(graft_model) a = graft_model_load(host, path_a, NULL, error);
    g_autoptr(graft_model) b = a ? graft_model_load(host, path_b, NULL, error) : NULL;
    g_autoptr(GHashTable) counterparts = b ? pair_models(a, b) : NULL;
    json_auto_t *report = counterparts ? report_differences(a, b, counterparts, NULL) : NULL;
    if (!report || !graft_model_check_files(a, error) || !graft_model_check_files(b, error))
        return NULL;
    return json_incref(report);
}
