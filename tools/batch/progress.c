/* The progress of many models, and their summary, for people. */
#include "tools/batch/private.h"
#include "tools/common/text.h"

#include <inttypes.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, REDRAW_INTERVAL = G_USEC_PER_SEC / 10 };

struct progress progress_start(const struct batch_settings *settings, int64_t total)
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
    if (*error) {
        progress->failed++;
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
    add_totals(table, progress->nodes_before, progress->nodes_after, progress->bytes_before, progress->bytes_after);
    table_print(table, "  ");
}
