/* What `graft run` shows people: a table for one model, and progress and a summary for many. */
#include "tools/batch/batch.h"

#include <inttypes.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, REDRAW_INTERVAL = G_USEC_PER_SEC / 10 };

static void add_counts(struct table *table, const char *name, int64_t before, int64_t after)
{
    table_add(table, name, table_cell(table, "%" PRId64, before), table_cell(table, "%" PRId64, after), NULL);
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
    add_counts(table, "all ops", number_at(before, "nodes"), number_at(after, "nodes"));
    table_add(table, "size", table_size(table, number_at(before, "bytes")),
              table_size(table, number_at(after, "bytes")), NULL);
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
            table_add(table, text_at(pass, "pass"), table_cell(table, "%" PRId64, number_at(pass, "rewrites")),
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
            table_add(table, text_at(pass, "pass"), table_cell(table, "%" PRId64, verified),
                      table_cell(table, "%" PRId64, evaluated),
                      table_cell(table, "%" PRId64, number_at(pass, "rewrites") - verified - evaluated), NULL);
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

void print_run_summary(const json_t *record)
{
    bool resumed = json_object_get(record, "resumed");
    print_line(stdout, "%s -> %s%s", text_at(record, "input"), text_at(record, "output"),
               resumed ? " (already done)" : "");
    print_sizes(json_object_get(record, "before"), json_object_get(record, "after"));
    const json_t *passes = json_object_get(record, "passes");
    if (number_at(record, "rewrites"))
        print_rewrites(passes);
    if (number_at(record, "rewrites") && json_object_get(json_array_get(passes, 0), "verification"))
        print_verification(passes);
    print_advice(passes);
    if (json_is_true(json_object_get(record, "stopped")))
        printf("\nStopped after rewrite %" PRId64 ", as asked.\n", number_at(record, "rewrites"));
}

struct progress progress_start(const struct run_settings *settings, int64_t total)
{
    bool is_quiet = !settings->explain && !settings->print_after;
    return (struct progress){
        .total = total,
        .start = g_get_monotonic_time(),
        .has_bar = is_quiet && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

void progress_erase(struct progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = 0;
}

static int64_t finished(const struct progress *progress)
{
    return progress->ok + progress->failed + progress->resumed;
}

static void draw_bar(struct progress *progress)
{
    int64_t now = g_get_monotonic_time();
    if (progress->drawn && now - progress->drawn < REDRAW_INTERVAL)
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = (i + 1) * progress->total <= finished(progress) * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %" PRId64 "/%" PRId64 ", %" PRId64 " failed\033[K", bar, finished(progress),
            progress->total, progress->failed);
    progress->drawn = now;
}

void progress_add(struct progress *progress, const json_t *record)
{
    const json_t *before = json_object_get(record, "before");
    const json_t *after = json_object_get(record, "after");
    const char *error = text_at(record, "error");
    bool resumed = json_object_get(record, "resumed");
    *(*error ? &progress->failed : resumed ? &progress->resumed : &progress->ok) += 1;
    if (*error) {
        progress_erase(progress);
        /* A failure to write names only the output. */
        const char *input = text_at(record, "input");
        bool is_named = g_str_has_prefix(error, input);
        print_line(stderr, "failed   %s%s%s", is_named ? "" : input, is_named ? "" : ": ", error);
    } else {
        progress->nodes_before += number_at(before, "nodes");
        progress->nodes_after += number_at(after, "nodes");
        progress->bytes_before += number_at(before, "bytes");
        progress->bytes_after += number_at(after, "bytes");
    }
    if (progress->has_bar)
        draw_bar(progress);
    else if (!*error)
        print_line(stderr, "%-8s %s: %" PRId64 " -> %" PRId64 " ops", resumed ? "skipped" : "ok",
                   text_at(record, "input"), number_at(before, "nodes"), number_at(after, "nodes"));
}

void print_batch_summary(const struct progress *progress)
{
    printf("%" PRId64 " of %" PRId64 " ok, %" PRId64 " failed", progress->ok, progress->total, progress->failed);
    if (progress->resumed)
        printf(", %" PRId64 " skipped as already done", progress->resumed);
    if (finished(progress) < progress->total)
        printf(", %" PRId64 " not done", progress->total - finished(progress));
    printf(", in %.1f s\n", (double)(g_get_monotonic_time() - progress->start) / G_USEC_PER_SEC);
    if (progress->ok + progress->resumed == 0)
        return;
    struct table *table = table_new("lrr");
    table_add(table, "", "before", "after", NULL);
    add_counts(table, "all ops", progress->nodes_before, progress->nodes_after);
    table_add(table, "size", table_size(table, progress->bytes_before), table_size(table, progress->bytes_after), NULL);
    table_print(table, "  ");
}
