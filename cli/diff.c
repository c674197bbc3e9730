/* graft diff: how two models differ in structure. The text is made from the JSON, so the two agree. */
#include "tools/diff/diff.h"

#include <inttypes.h>

enum { MOST_ROWS = 12, MOST_CHARACTERS = 100 };
enum { REMOVED, ADDED, CHANGED, FATES };
static const char *const fates[FATES] = {"removed", "added", "changed"};

static const struct usage usage = {
    .operands = "A B",
    .summary =
        "Shows how model B differs from model A: header, inputs and outputs, nodes and weights. It runs neither.",
    .examples = "  graft diff model.onnx small.onnx\n"
                "  graft diff model.onnx small.onnx --all | less\n"
                "  graft diff old.onnx new.onnx --json --exit-code\n",
    .least = 2,
    .most = 2,
};

static const char *side_cell(struct table *table, const json_t *change, const char *side)
{
    const char *text = json_string_value(json_object_get(change, side));
    if (!text || g_utf8_strlen(text, -1) <= MOST_CHARACTERS)
        return text ? text : "(none)";
    return table_cell(table, "%.*s...", (int)(g_utf8_offset_to_pointer(text, MOST_CHARACTERS) - text), text);
}

static const char *change_cell(struct table *table, const json_t *change)
{
    const char *a = side_cell(table, change, "a"), *b = side_cell(table, change, "b");
    return g_str_equal(a, b) ? table_cell(table, "%s, with other values", a) : table_cell(table, "%s -> %s", a, b);
}

static void add_fact(struct table *table, const json_t *entry)
{
    table_add(table, text_at(entry, "what"), change_cell(table, entry), NULL);
}

static void add_node(struct table *table, const json_t *entry)
{
    const char *place = text_at(entry, "in");
    const char *name = table_cell(table, "%s%s%s", text_at(entry, "name"), *place ? ", in " : "", place);
    const json_t *changes = json_object_get(entry, "changes");
    if (!changes)
        table_add(table, text_at(entry, "op"), name, NULL);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        table_add(table, i ? "" : text_at(entry, "op"), i ? "" : name,
                  table_cell(table, "%s: %s", text_at(change, "what"), change_cell(table, change)), NULL);
    }
}

static const char *either_cell(struct table *table, const char *a, const char *b)
{
    return g_str_equal(a, b) ? a : table_cell(table, "%s -> %s", a, b);
}

static void add_weight(struct table *table, const json_t *entry)
{
    const json_t *largest = json_object_get(entry, "largest_change");
    const char *amount =
        json_is_number(largest) ? table_cell(table, "%.3g", json_number_value(largest)) : json_string_value(largest);
    table_add(table, either_cell(table, text_at(entry, "a_name"), text_at(entry, "b_name")),
              either_cell(table, text_at(entry, "a_type"), text_at(entry, "b_type")),
              amount ? table_cell(table, "%" PRId64 " of %" PRId64 " differ, by up to %s", number_at(entry, "changed"),
                                  number_at(entry, "elements"), amount)
                     : "",
              NULL);
}

static void print_section(const char *title, const json_t *entries, void (*add)(struct table *, const json_t *),
                          size_t most)
{
    size_t count = json_array_size(entries);
    if (!count)
        return;
    struct table *table = table_new("lll");
    for (size_t i = 0; i < MIN(count, most); i++)
        add(table, json_array_get(entries, i));
    printf("\n%s\n", title);
    table_print(table, "  ");
    if (count > most)
        printf("  and %zu more, which --all lists\n", count - most);
}

static int order_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static gboolean add_counts(void *op, void *data, void *table)
{
    const size_t *counts = data;
    const char *cells[FATES];
    for (int fate = 0; fate < FATES; fate++)
        cells[fate] = counts[fate] ? table_cell(table, "%zu", counts[fate]) : "";
    table_add(table, op, cells[REMOVED], cells[ADDED], cells[CHANGED], NULL);
    g_free(data);
    return false;
}

/* A list that is cut short says little of the whole. */
static void print_counts(const json_t *report)
{
    g_autoptr(GTree) by_op = g_tree_new(order_texts);
    for (int fate = 0; fate < FATES; fate++) {
        const json_t *entries = json_object_get(report, fates[fate]);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const char *op = text_at(json_array_get(entries, i), "op");
            if (!g_tree_lookup(by_op, op))
                g_tree_insert(by_op, (char *)op, g_new0(size_t, FATES));
            ((size_t *)g_tree_lookup(by_op, op))[fate]++;
        }
    }
    struct table *table = table_new("lrrr");
    table_add(table, "op", fates[REMOVED], fates[ADDED], fates[CHANGED], NULL);
    g_tree_foreach(by_op, add_counts, table);
    putchar('\n');
    table_print(table, "  ");
}

static void print_report(const json_t *report, size_t most)
{
    size_t counts[FATES];
    for (int fate = 0; fate < FATES; fate++)
        counts[fate] = json_array_size(json_object_get(report, fates[fate]));
    if (json_is_true(json_object_get(report, "same"))) {
        print_line(stdout, "%s and %s have the same graph and weights.", text_at(report, "a"), text_at(report, "b"));
        return;
    }
    print_line(stdout, "%s -> %s: %zu nodes removed, %zu added, %zu changed, %" PRId64 " unchanged",
               text_at(report, "a"), text_at(report, "b"), counts[REMOVED], counts[ADDED], counts[CHANGED],
               number_at(report, "unchanged"));
    if (counts[REMOVED] + counts[ADDED] + counts[CHANGED] > MOST_ROWS)
        print_counts(report);
    print_section("Model", json_object_get(report, "model"), add_fact, most);
    print_section("Removed", json_object_get(report, "removed"), add_node, most);
    print_section("Added", json_object_get(report, "added"), add_node, most);
    print_section("Changed", json_object_get(report, "changed"), add_node, most);
    print_section("Weights", json_object_get(report, "weights"), add_weight, most);
}

static json_t *diff_files(const struct setup *setup, graft_error **error)
{
    g_autoptr(graft_model) a = graft_model_load(setup->host, setup->operands[0], NULL, error);
    g_autoptr(graft_model) b = a ? graft_model_load(setup->host, setup->operands[1], NULL, error) : NULL;
    g_autoptr(GHashTable) twins = b ? pair_models(a, b) : NULL;
    json_auto_t *report = twins ? report_differences(a, b, twins, NULL) : NULL;
    if (!report || !graft_model_check_files(a, error) || !graft_model_check_files(b, error))
        return NULL;
    return json_incref(report);
}

int command_diff(char **arguments)
{
    gboolean json = false, all = false, exit_code = false;
    const GOptionEntry flags[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every difference, not the first few of each kind", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print every difference as JSON", NULL},
        {"exit-code", 0, 0, G_OPTION_ARG_NONE, &exit_code, "Exit 3 if the models differ", NULL},
        {0},
    };
    struct setup setup = {0};
    graft_error *error = NULL;
    bool ready = setup_parse(&setup, &usage, flags, arguments, &error) && setup_host(&setup, &error);
    json_auto_t *report = ready ? diff_files(&setup, &error) : NULL;
    setup_clear(&setup);
    if (!report)
        return finish_with(error);
    if (json)
        print_json(json_incref(report));
    else
        print_report(report, all ? SIZE_MAX : MOST_ROWS);
    return exit_code && !json_is_true(json_object_get(report, "same")) ? GRAFT_RESULTS_DIFFER : GRAFT_OK;
}
