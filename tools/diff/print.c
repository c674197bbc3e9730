/* A diff for people. The text is made from the JSON, so the two agree. */
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/diff/diff.h"

#include <inttypes.h>

enum { MOST_ROWS = 12 };
enum { REMOVED, ADDED, CHANGED, KINDS };
static const char *const kind_names[KINDS] = {"removed", "added", "changed"};

static const char *side_cell(struct table *table, const json_t *change, const char *side)
{
    const char *text = json_string_value(json_object_get(change, side));
    return text ? table_excerpt(table, text) : "(none)";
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

static void add_weight(struct table *table, const json_t *entry)
{
    const json_t *largest = json_object_get(entry, "largest_change");
    const char *amount =
        json_is_number(largest) ? table_cell(table, "%.3g", json_number_value(largest)) : json_string_value(largest);
    table_add(table, table_change(table, text_at(entry, "a_name"), text_at(entry, "b_name")),
              table_change(table, text_at(entry, "a_type"), text_at(entry, "b_type")),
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
    const char *cells[KINDS];
    for (int kind = 0; kind < KINDS; kind++)
        cells[kind] = counts[kind] ? table_cell(table, "%zu", counts[kind]) : "";
    table_add(table, op, cells[REMOVED], cells[ADDED], cells[CHANGED], NULL);
    g_free(data);
    return false;
}

/* A list that is cut short says little of the whole. */
static void print_counts(const json_t *report)
{
    g_autoptr(GTree) by_op = g_tree_new(order_texts);
    for (int kind = 0; kind < KINDS; kind++) {
        const json_t *entries = json_object_get(report, kind_names[kind]);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const char *op = text_at(json_array_get(entries, i), "op");
            if (!g_tree_lookup(by_op, op))
                g_tree_insert(by_op, (char *)op, g_new0(size_t, KINDS));
            ((size_t *)g_tree_lookup(by_op, op))[kind]++;
        }
    }
    struct table *table = table_new("lrrr");
    table_add(table, "op", kind_names[REMOVED], kind_names[ADDED], kind_names[CHANGED], NULL);
    g_tree_foreach(by_op, add_counts, table);
    putchar('\n');
    table_print(table, "  ");
}

void print_differences(const json_t *report, bool all)
{
    size_t most = all ? SIZE_MAX : MOST_ROWS;
    size_t counts[KINDS];
    for (int kind = 0; kind < KINDS; kind++)
        counts[kind] = json_array_size(json_object_get(report, kind_names[kind]));
    if (is_true_at(report, "same")) {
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
