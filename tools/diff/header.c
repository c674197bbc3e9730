/* The differences outside the nodes: header, metadata, inputs, outputs, functions and weights that nothing reads.
 * Each model is listed as facts with names, and the two lists are joined by name. */
#include "tools/common/captions.h"
#include "tools/diff/private.h"

#include <inttypes.h>

struct fact {
    char *what, *text;
    const graft_tensor *tensor; /* the rest of it, if the text does not say all */
    const graft_attr *attr;
    uint64_t unread;
};

static void free_fact(void *data)
{
    struct fact *fact = data;
    g_free(fact->what);
    g_free(fact->text);
    g_free(fact);
}

/* Takes the text. */
static struct fact *add_fact(GPtrArray *facts, const char *kind, const char *name, char *text)
{
    struct fact *fact = g_new0(struct fact, 1);
    fact->what = g_strconcat(kind, *name ? " " : "", name, NULL);
    fact->text = text;
    g_ptr_array_add(facts, fact);
    return fact;
}

static void add_weight(GPtrArray *facts, const char *kind, const graft_value *value)
{
    add_fact(facts, kind, graft_value_name(value), caption_of_tensor(weight_of(value)))->tensor = weight_of(value);
}

static void add_unread(GPtrArray *facts, const char *kind, const char *name, uint64_t hash)
{
    if (hash)
        add_fact(facts, kind, name, g_strdup(caption_of_unread(hash)))->unread = hash;
}

/* Such a value is pinned or an input, so its name stands for it. */
static void list_unread_values(GPtrArray *facts, const graft_graph *graph)
{
    const graft_model *model = graft_graph_model(graph);
    g_autofree char *place = caption_of_graph(graph);
    g_autofree char *kind = place ? g_strconcat(place, ", value", NULL) : g_strdup("value");
    const graft_value *value = NULL;
    for (int i = 0; (value = graft_graph_input(graph, i)); i++)
        add_unread(facts, kind, graft_value_name(value), hash_unread(model, GRAFT_PART_VALUE, value));
    while ((value = graft_graph_next_stored(graph, value)))
        if (!graft_value_is_input(value) && !graft_value_stored(value))
            add_unread(facts, kind, graft_value_name(value), hash_unread(model, GRAFT_PART_VALUE, value));
}

static void list_imports(GPtrArray *facts, const char *kind, const graft_graph *graph)
{
    const char *domain;
    int64_t version;
    for (int i = 0; graft_graph_import(graph, i, &domain, &version); i++)
        add_fact(facts, kind, *domain ? domain : "ai.onnx", g_strdup_printf("%" PRId64, version));
}

static void list_interface(GPtrArray *facts, const graft_graph *graph)
{
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (graft_value_constant(input))
            continue;
        add_fact(facts, "input", graft_value_name(input), g_strdup(type_to_show(input)));
        if (weight_of(input))
            add_weight(facts, "default of", input);
    }
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        add_fact(facts, "output", graft_value_name(graft_graph_output(graph, i)),
                 g_strdup(type_to_show(graft_graph_output(graph, i))));
}

static void list_function(GPtrArray *facts, const graft_graph *function)
{
    g_autofree char *name = caption_of_graph(function);
    g_autofree char *opset = g_strconcat(name, ", opset", NULL), *parameter = g_strconcat(name, ", parameter", NULL);
    add_fact(facts, name, "",
             g_strdup_printf("%d in, %d out", graft_graph_input_count(function), graft_graph_output_count(function)));
    list_imports(facts, opset, function);
    const graft_attr *attr;
    for (int i = 0; (attr = graft_function_parameter(function, i)); i++) {
        char *text = graft_attr_kind_of(attr) ? caption_of_attr(attr) : g_strdup("no default");
        struct fact *fact = add_fact(facts, parameter, graft_attr_name(attr), text);
        fact->attr = attr;
        fact->unread = hash_unread(graft_graph_model(function), GRAFT_PART_ATTR, attr);
    }
}

static GPtrArray *list_facts(const graft_model *model)
{
    GPtrArray *facts = g_ptr_array_new_with_free_func(free_fact);
    const graft_graph *graph = graft_model_graph(model);
    const char *const *keys = GRAFT_NAMES("ir_version", "producer_name", "producer_version", "domain", "model_version");
    for (; *keys; keys++)
        if (graft_model_property(model, *keys) && *graft_model_property(model, *keys))
            add_fact(facts, *keys, "", g_strdup(graft_model_property(model, *keys)));
    list_imports(facts, "opset", graph);
    const char *key, *value;
    for (int i = 0; graft_model_metadata(model, i, &key, &value); i++)
        add_fact(facts, "metadata", key, g_strdup(value));
    add_unread(facts, "model", "", hash_unread(model, GRAFT_PART_MODEL, model));
    list_interface(facts, graph);
    for (const graft_graph *each = NULL; (each = graft_model_next_graph(model, each));)
        list_unread_values(facts, each);
    for (int i = 0; i < graft_model_function_count(model); i++)
        list_function(facts, graft_model_function(model, i));
    for (const graft_value *stored = NULL; (stored = graft_graph_next_stored(graph, stored));)
        if (graft_value_constant(stored) && !graft_value_use_count(stored))
            add_weight(facts, "unread weight", stored);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        if (is_constant_node(node) && !graft_value_use_count(graft_node_output(node, 0)))
            add_weight(facts, "unread weight", graft_node_output(node, 0));
    return facts;
}

static GHashTable *index_facts(const GPtrArray *facts)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < facts->len; i++)
        g_hash_table_insert(index, ((struct fact *)facts->pdata[i])->what, facts->pdata[i]);
    return index;
}

/* Of those that both models have. */
static char *order_of(const GPtrArray *facts, GHashTable *others, const char *kind)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++) {
        const char *what = ((struct fact *)facts->pdata[i])->what;
        if (g_str_has_prefix(what, kind) && g_hash_table_contains(others, what))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", what + strlen(kind));
    }
    return g_string_free(names, false);
}

static bool facts_equal(const struct fact *a, const struct fact *b)
{
    return g_str_equal(a->text, b->text) && a->unread == b->unread &&
           (!a->tensor || graft_tensor_equal(a->tensor, b->tensor)) && (!a->attr || attrs_equal(a->attr, b->attr));
}

json_t *header_differences(const graft_model *a, const graft_model *b)
{
    g_autoptr(GPtrArray) of_a = list_facts(a);
    g_autoptr(GPtrArray) of_b = list_facts(b);
    g_autoptr(GHashTable) in_a = index_facts(of_a);
    g_autoptr(GHashTable) in_b = index_facts(of_b);
    json_t *list = json_array();
    for (guint i = 0; i < of_a->len; i++) {
        const struct fact *fact = of_a->pdata[i], *counterpart = g_hash_table_lookup(in_b, fact->what);
        if (g_hash_table_lookup(in_a, fact->what) == fact && (!counterpart || !facts_equal(fact, counterpart)))
            add_difference(list, fact->what, fact->text, counterpart ? counterpart->text : NULL);
    }
    for (guint i = 0; i < of_b->len; i++) {
        const struct fact *fact = of_b->pdata[i];
        if (!g_hash_table_contains(in_a, fact->what))
            add_difference(list, fact->what, NULL, fact->text);
    }
    for (int i = 0; i < 2; i++) {
        const char *kind = i ? "output " : "input ";
        g_autofree char *before = order_of(of_a, in_b, kind), *after = order_of(of_b, in_a, kind);
        if (!g_str_equal(before, after))
            add_difference(list, i ? "order of outputs" : "order of inputs", before, after);
    }
    return list;
}
