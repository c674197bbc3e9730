/* What happened to one model, for people. */
#include "tools/batch/private.h"
#include "tools/common/costs.h"
#include "tools/common/text.h"

#include <inttypes.h>

static void add_counts(struct table *table, const char *name, int64_t before, int64_t after)
{
    table_add(table, name, table_number(table, before), table_number(table, after), NULL);
}

void add_totals(struct table *table, int64_t nodes_before, int64_t nodes_after, int64_t bytes_before,
                int64_t bytes_after)
{
    add_counts(table, "all ops", nodes_before, nodes_after);
    table_add(table, "size", table_size(table, bytes_before), table_size(table, bytes_after), NULL);
}

/* Formulas are too long to stand side by side. A record of an earlier release has no costs. */
static void print_costs(const json_t *before, const json_t *after)
{
    enum { LONGEST_BESIDE = 40 };
    struct table *table = table_new("ll");
    for (enum cost cost = 0; cost < COSTS; cost++) {
        g_autofree char *old = cost_text(before, cost), *new = cost_text(after, cost);
        if (!old || !new)
            continue;
        if (cost == 0)
            putchar('\n');
        bool is_long = strlen(old) > LONGEST_BESIDE && !g_str_equal(old, new);
        table_add(table, cost_name(cost), is_long ? old : table_change(table, old, new), NULL);
        if (is_long)
            table_add(table, "", table_cell(table, "-> %s", new), NULL);
    }
    table_print(table, "  ");
}

static void print_sizes(const json_t *before, const json_t *after)
{
    struct table *table = table_new("lrr");
    table_add(table, "", "before", "after", NULL);
    json_t *old_ops = json_object_get(before, "ops");
    json_t *new_ops = json_object_get(after, "ops");
    json_auto_t *all = json_copy(old_ops);
    json_object_update_missing(all, new_ops);
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        const char *op = json_object_iter_key(at);
        if (number_at(old_ops, op) != number_at(new_ops, op))
            add_counts(table, op, number_at(old_ops, op), number_at(new_ops, op));
    }
    add_totals(table, number_at(before, "nodes"), number_at(after, "nodes"), number_at(before, "bytes"),
               number_at(after, "bytes"));
    table_print(table, "  ");
}

static void print_rewrites(const json_t *passes)
{
    struct table *table = table_new("lrrl");
    table_add(table, "", "rewrites", "ms", NULL);
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        const char *promise = text_at(pass, "promise");
        bool is_faithful = g_strv_contains(GRAFT_NAMES("exact", "rounding"), promise);
        if (number_at(pass, "rewrites"))
            table_add(table, text_at(pass, "pass"), table_number(table, number_at(pass, "rewrites")),
                      table_cell(table, "%.1f", 1000 * json_number_value(json_object_get(pass, "seconds"))),
                      is_faithful ? "" : promise, NULL);
    }
    putchar('\n');
    table_print(table, "  ");
}

static void print_verification(const json_t *passes)
{
    struct table *table = table_new("lrrrl");
    table_add(table, "", "verified", "evaluated", "not verified", NULL);
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i), *counts = json_object_get(pass, "verification");
        json_t *reasons = json_object_get(counts, "unverified");
        int64_t verified = number_at(counts, "verified"), evaluated = number_at(counts, "evaluated");
        if (number_at(pass, "rewrites"))
            table_add(table, text_at(pass, "pass"), table_number(table, verified), table_number(table, evaluated),
                      table_number(table, number_at(pass, "rewrites") - verified - evaluated), NULL);
        for (void *at = json_object_iter(reasons); at; at = json_object_iter_next(reasons, at))
            table_add(table, "", "", "", "",
                      table_cell(table, "%" PRId64 ": %s", (int64_t)json_integer_value(json_object_iter_value(at)),
                                 json_object_iter_key(at)),
                      NULL);
    }
    putchar('\n');
    table_print(table, "  ");
}

static void print_advice(const json_t *passes)
{
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        if (!*text_at(pass, "advice"))
            continue;
        putchar('\n');
        print_line(stdout, "%s: %s", text_at(pass, "pass"), text_at(pass, "advice"));
    }
}

/* The stages of one `include` have one reason, and share a line. */
static void print_skipped(const json_t *stages)
{
    g_autoptr(GString) names = g_string_new(NULL);
    bool is_first = true;
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const json_t *stage = json_array_get(stages, i), *next = json_array_get(stages, i + 1);
        if (!is_true_at(stage, "skipped"))
            continue;
        g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", text_at(stage, "name"));
        if (is_true_at(next, "skipped") && g_str_equal(text_at(next, "reason"), text_at(stage, "reason")))
            continue;
        if (is_first)
            putchar('\n');
        is_first = false;
        print_line(stdout, "Skipped %s, since %s.", names->str, text_at(stage, "reason"));
        g_string_truncate(names, 0);
    }
}

void print_run_summary(const json_t *record)
{
    bool resumed = json_object_get(record, "resumed");
    print_line(stdout, "%s -> %s%s", text_at(record, "input"), text_at(record, "output"),
               resumed ? " (already done)" : "");
    print_sizes(json_object_get(record, "before"), json_object_get(record, "after"));
    print_costs(json_object_get(record, "before"), json_object_get(record, "after"));
    const json_t *passes = json_object_get(record, "passes");
    if (number_at(record, "rewrites"))
        print_rewrites(passes);
    if (number_at(record, "rewrites") && json_object_get(json_array_get(passes, 0), "verification"))
        print_verification(passes);
    print_advice(passes);
    print_skipped(json_object_get(record, "stages"));
    if (is_true_at(record, "stopped"))
        printf("\nStopped after rewrite %" PRId64 ", as asked.\n", number_at(record, "rewrites"));
}
