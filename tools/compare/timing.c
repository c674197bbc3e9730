#include "tools/compare/timing.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

/* The first runs allocate memory and choose kernels, and do not count. */
enum { WARM_UP_PAIRS = 2, FEWEST_PAIRS = 10, MOST_PAIRS = 2000, MICROSECONDS_TO_SPEND = 2 * G_USEC_PER_SEC };

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *numbers, int count)
{
    qsort(numbers, (size_t)count, sizeof *numbers, by_size);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

static bool run_pair(runner *first, runner *second, GHashTable *feeds, graft_error **error)
{
    runner *both[] = {first, second};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GHashTable) results = runner_run(both[i], feeds, error);
        if (!results)
            return false;
    }
    return true;
}

static json_t *measure(runner *a, runner *b, GHashTable *feeds, graft_error **error)
{
    for (int i = 0; i < WARM_UP_PAIRS; i++)
        if (!run_pair(a, b, feeds, error))
            return NULL;
    double of_a[MOST_PAIRS], of_b[MOST_PAIRS], ratios[MOST_PAIRS];
    gint64 end = g_get_monotonic_time() + MICROSECONDS_TO_SPEND;
    int count = 0;
    for (; count < FEWEST_PAIRS || (count < MOST_PAIRS && g_get_monotonic_time() < end); count++) {
        /* Each always follows the other, so neither finds its own weights still in the cache. */
        if (!run_pair(a, b, feeds, error))
            return NULL;
        of_a[count] = (double)MAX(a->microseconds, 1) / G_USEC_PER_SEC;
        of_b[count] = (double)MAX(b->microseconds, 1) / G_USEC_PER_SEC;
        ratios[count] = of_b[count] / of_a[count];
    }
    double ratio = median(ratios, count); /* which sorts them */
    return json_pack("{sf sf sf s[ff] si}", "a_seconds", median(of_a, count), "b_seconds", median(of_b, count), "ratio",
                     ratio, "ratio_quartiles", ratios[count / 4], ratios[count - 1 - count / 4], "runs", count);
}

json_t *time_models(runner *a, runner *b, GHashTable *feeds)
{
    g_autoptr(graft_error) cause = NULL;
    json_t *time = measure(a, b, feeds, &cause);
    return time ? time : json_pack("{so}", "not_measured", json_text(graft_error_message(cause)));
}
