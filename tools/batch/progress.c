/* For people: the progress of one model's long tasks or of many models, and the summary of those. */
#include "tools/batch/private.h"
#include "tools/common/text.h"

#include <inttypes.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, REDRAW_INTERVAL = G_USEC_PER_SEC / 10, LINE_INTERVAL = 10 * G_USEC_PER_SEC };

static bool can_draw_bar(const struct batch_settings *settings)
{
    return !settings->explain && !settings->print_after && isatty(STDERR_FILENO) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* Draws over the line, and leaves the cursor after the counts. */
static void start_bar(int64_t done, int64_t total)
{
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = (i + 1) * total <= done * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %" PRId64 "/%" PRId64, bar, done, total);
}

void task_progress_show(void *data, const char *task, int64_t done, int64_t total)
{
    struct task_progress *progress = data;
    bool has_bar = can_draw_bar(progress->settings);
    int64_t now = g_get_monotonic_time();
    if (done > 0 && done < total && now - progress->shown < (has_bar ? REDRAW_INTERVAL : LINE_INTERVAL))
        return;
    progress->shown = now;
    if (!has_bar) {
        print_line(stderr, "%s: %" PRId64 "/%" PRId64, task, done, total);
        return;
    }
    g_autofree char *escaped = escape_text(task);
    start_bar(done, total);
    /* The cursor waits at the start of the line, so that an error takes the bar's place. */
    fprintf(stderr, " %s\033[K\r%s", escaped, done < total ? "" : "\033[K");
}

struct progress progress_start(const struct batch *batch, int64_t total)
{
    return (struct progress){
        .total = total,
        .excluded = batch->listing.excluded,
        .other_files = batch->listing.other_files,
        .failures = json_object(),
        .rewrites = json_object(),
        .models = json_object(),
        .start = g_get_monotonic_time(),
        .has_bar = can_draw_bar(batch->settings),
    };
}

void progress_clear(struct progress *progress)
{
    json_decref(progress->failures);
    json_decref(progress->rewrites);
    json_decref(progress->models);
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
    start_bar(finished(progress), progress->total);
    fprintf(stderr, ", %" PRId64 " failed\033[K", progress->failed);
    progress->drawn = now;
}

static void add_count(json_t *counts, const char *key, int64_t more)
{
    json_object_set_new(counts, key, json_integer(number_at(counts, key) + more));
}

/* A pass may be in several stages, and its model still counts once. */
static void count_rewrites(struct progress *progress, const json_t *passes)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        const char *name = text_at(pass, "pass");
        if (!number_at(pass, "rewrites"))
            continue;
        add_count(progress->rewrites, name, number_at(pass, "rewrites"));
        add_count(progress->models, name, g_hash_table_add(counted, (char *)name));
    }
}

void progress_add(struct progress *progress, const json_t *record)
{
    const json_t *before = json_object_get(record, "before");
    const json_t *after = json_object_get(record, "after");
    const char *error = text_at(record, "error");
    bool resumed = json_object_get(record, "resumed");
    if (*error) {
        progress->failed++;
        add_count(progress->failures, text_at(record, "failure"), 1);
        progress_erase(progress);
        /* A failure to write names only the output. */
        const char *input = text_at(record, "input");
        bool is_named = g_str_has_prefix(error, input);
        print_line(stderr, "failed   %s%s%s", is_named ? "" : input, is_named ? "" : ": ", error);
    } else {
        progress->resumed += resumed;
        progress->ok += !resumed;
        progress->nodes_before += number_at(before, "nodes");
        progress->nodes_after += number_at(after, "nodes");
        progress->bytes_before += number_at(before, "bytes");
        progress->bytes_after += number_at(after, "bytes");
        count_rewrites(progress, json_object_get(record, "passes"));
    }
    if (progress->has_bar)
        draw_bar(progress);
    else if (!*error)
        print_line(stderr, "%-8s %s: %" PRId64 " -> %" PRId64 " ops", resumed ? "skipped" : "ok",
                   text_at(record, "input"), number_at(before, "nodes"), number_at(after, "nodes"));
}

static int by_falling_count(const void *a, const void *b, void *counts)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    if (number_at(counts, first) == number_at(counts, second))
        return strcmp(first, second);
    return number_at(counts, first) > number_at(counts, second) ? -1 : 1;
}

/* The keys, which `counts` lends, in an order that does not depend on which model has finished first. */
static GPtrArray *sorted_keys(json_t *counts)
{
    GPtrArray *keys = g_ptr_array_new();
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        g_ptr_array_add(keys, (char *)json_object_iter_key(at));
    g_ptr_array_sort_with_data(keys, by_falling_count, counts);
    return keys;
}

static void print_failures(json_t *failures)
{
    g_autoptr(GPtrArray) kinds = sorted_keys(failures);
    for (guint i = 0; i < kinds->len; i++)
        printf("%s%" PRId64 " %s", i ? ", " : "Failed: ", number_at(failures, kinds->pdata[i]),
               (char *)kinds->pdata[i]);
    putchar('\n');
}

static void print_left_out(const struct progress *progress)
{
    if (progress->excluded)
        printf("Left out by --exclude: %" PRId64 "\n", progress->excluded);
    if (progress->other_files)
        printf("Left out as no model: %" PRId64 "\n", progress->other_files);
}

static void print_rewrites_by_pass(const struct progress *progress)
{
    g_autoptr(GPtrArray) passes = sorted_keys(progress->rewrites);
    struct table *table = table_new("lrr");
    table_add(table, "", "rewrites", "models", NULL);
    for (guint i = 0; i < passes->len; i++) {
        const char *pass = passes->pdata[i];
        table_add(table, pass, table_number(table, number_at(progress->rewrites, pass)),
                  table_number(table, number_at(progress->models, pass)), NULL);
    }
    putchar('\n');
    table_print(table, "  ");
}

void print_batch_summary(const struct progress *progress)
{
    printf("%" PRId64 " of %" PRId64 " ok, %" PRId64 " failed", progress->ok, progress->total, progress->failed);
    if (progress->resumed)
        printf(", %" PRId64 " skipped as already done", progress->resumed);
    if (finished(progress) < progress->total)
        printf(", %" PRId64 " not done", progress->total - finished(progress));
    printf(", in %.1f s\n", (double)(g_get_monotonic_time() - progress->start) / G_USEC_PER_SEC);
    if (progress->failed)
        print_failures(progress->failures);
    print_left_out(progress);
    if (progress->ok + progress->resumed == 0)
        return;
    struct table *table = table_new("lrr");
    table_add(table, "", "before", "after", NULL);
    add_totals(table, progress->nodes_before, progress->nodes_after, progress->bytes_before, progress->bytes_after);
    table_print(table, "  ");
    if (json_object_size(progress->rewrites))
        print_rewrites_by_pass(progress);
}
