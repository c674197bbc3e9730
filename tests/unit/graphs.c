#include "tests/unit/graphs.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/table.h"

static struct op_table *ops;

static void infer_like_input(graft_call *call)
{
    graft_call_set_type(call, 0, graft_value_type(graft_node_input(graft_call_node(call), 0)));
}

int define_ops(void **state G_GNUC_UNUSED)
{
    static const char unary[] = "1 (x: T) -> (y: T) T = int64", binary[] = "1 (a: T, b: T) -> (y: T) T = int64";
    static const graft_op all[] = {
        {sizeof(graft_op), GRAFT_OP_COMMUTATIVE, "Add", binary, .infer = infer_like_input},
        {sizeof(graft_op), 0, "Sub", binary, .infer = infer_like_input},
        {sizeof(graft_op), 0, "Neg", unary, .infer = infer_like_input},
        {sizeof(graft_op), GRAFT_OP_FORWARDS, "Identity", unary, .infer = infer_like_input},
    };
    ops = op_table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        op_table_add(ops, "tests", "", 1, &all[i]);
    return 0;
}

int free_ops(void **state G_GNUC_UNUSED)
{
    op_table_free(ops);
    return 0;
}

static void parse_node(graft_graph *graph, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text + (*text == '!'), " ", -1);
    const char *const *names = (const char *const *)words;
    graft_node *node = graft_build_node(graph, "", words[1], "", names + 2, (int)g_strv_length(words) - 2, names, 1);
    if (*text == '!')
        graft_build_keep(node);
}

graft_model *parse_graph(const char *text)
{
    static const graft_format format = {.size = sizeof format, .name = "tests"};
    graft_model *model = model_new(NULL, ops, &format);
    graft_graph *graph = graft_build_main(model, "g");
    graft_build_import(graph, "", 1);
    for (const char *const *name = GRAFT_NAMES("a", "b", "c"); *name; name++)
        graft_build_declare(graft_build_input(graph, *name), graft_type_tensor(model, GRAFT_INT64, 0, NULL));
    g_auto(GStrv) halves = g_strsplit(text, " -> ", 2);
    g_auto(GStrv) nodes = g_strsplit(halves[0], "; ", -1);
    g_auto(GStrv) outputs = g_strsplit(halves[1], " ", -1);
    for (char **node = nodes; *node; node++)
        parse_node(graph, *node);
    for (char **output = outputs; *output; output++)
        graft_build_output(graph, *output);
    assert_true(model_finish(model, NULL));
    model_infer(model);
    return model;
}

char *print_graph(const graft_model *model)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_NODE(node, model->main) {
        g_string_append_printf(text, "%s%s%s %s", text->len ? "; " : "", node->kept ? "!" : "", node->outputs[0]->name,
                               graft_node_type(node));
        for (int i = 0; i < node->input_count; i++)
            g_string_append_printf(text, " %s", node->inputs[i].value->name);
    }
    g_string_append(text, " ->");
    for (int i = 0; i < graft_graph_output_count(model->main); i++)
        g_string_append_printf(text, " %s", graft_graph_output(model->main, i)->name);
    return g_string_free(text, false);
}

/* Values are the letters from 'a' on. Recent ones are read most, which gives depth. */
char *random_graph(GRand *random)
{
    static const char *const types[] = {"Neg", "Add", "Add", "Sub"};
    GString *text = g_string_new(NULL);
    bool is_read[26] = {false};
    int count = g_rand_int_range(random, 5, 16);
    for (int value = 3; value < count; value++) {
        int type = g_rand_int_range(random, 0, G_N_ELEMENTS(types));
        g_string_append_printf(text, "%s%c %s", value > 3 ? "; " : "", 'a' + value, types[type]);
        for (int operands = type ? 2 : 1; operands > 0; operands--) {
            int operand = g_rand_int_range(random, MAX(value - 4, 0), value);
            is_read[operand] = true;
            g_string_append_printf(text, " %c", 'a' + operand);
        }
    }
    g_string_append(text, " ->");
    for (int value = 3; value < count; value++)
        if (!is_read[value] || g_rand_int_range(random, 0, 8) == 0)
            g_string_append_printf(text, " %c", 'a' + value);
    return g_string_free(text, false);
}

graft_value *value_named(const graft_model *model, const char *name)
{
    if (strlen(name) == 1 && *name <= 'c')
        return model->main->inputs->pdata[*name - 'a'];
    FOR_EACH_NODE(node, model->main)
        if (g_str_equal(node->outputs[0]->name, name))
            return node->outputs[0];
    fail_msg("there is no value '%s'", name);
    return NULL;
}

struct result {
    const graft_value *value;
    uint64_t number;
    uint32_t reads;
};

static void define(GHashTable *results, const graft_value *value, uint64_t number)
{
    struct result result = {value, number, 0};
    assert_true(g_hash_table_insert(results, (char *)value->name, g_memdup2(&result, sizeof result)));
}

static uint64_t read_operand(GHashTable *results, const graft_use *use)
{
    struct result *result = g_hash_table_lookup(results, use->value->name);
    assert_non_null(result);
    assert_ptr_equal(result->value, use->value);
    bool is_listed = false;
    FOR_EACH_USE(listed, use->value)
        is_listed |= listed == use;
    assert_true(is_listed);
    result->reads++;
    return result->number;
}

static void assert_uses_counted(void *name G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    const struct result *result = data;
    assert_int_equal(result->value->use_count, result->reads);
}

uint64_t run_graph(const graft_model *model)
{
    g_autoptr(GHashTable) results = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < model->main->inputs->len; i++)
        define(results, model->main->inputs->pdata[i], UINT64_C(1) << (20 * i));
    FOR_EACH_NODE(node, model->main) {
        uint64_t number = read_operand(results, &node->inputs[0]);
        if (graft_node_is(node, "Neg"))
            number = -number;
        if (graft_node_is(node, "Add"))
            number += read_operand(results, &node->inputs[1]);
        if (graft_node_is(node, "Sub"))
            number -= read_operand(results, &node->inputs[1]);
        define(results, node->outputs[0], number);
    }
    uint64_t hash = 0;
    for (int i = 0; i < model->main->sink->input_count; i++) {
        const graft_use *output = &model->main->sink->inputs[i];
        hash = (hash * 31 + g_str_hash(output->value->name)) * 31 + read_operand(results, output);
    }
    g_hash_table_foreach(results, assert_uses_counted, NULL);
    return hash;
}
