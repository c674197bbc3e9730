#include "bisection.h"

#include <math.h>

static struct group take_worst(GArray *groups)
{
    guint worst = 0;
    for (guint i = 1; i < groups->len; i++)
        if (g_array_index(groups, struct group, i).error > g_array_index(groups, struct group, worst).error)
            worst = i;
    struct group group = g_array_index(groups, struct group, worst);
    g_array_remove_index(groups, worst);
    return group;
}

/* Independent errors add as squares. */
static double estimate_error(const GArray *groups)
{
    double error = 0;
    for (guint i = 0; i < groups->len; i++)
        error = hypot(error, g_array_index(groups, struct group, i).error);
    return error;
}

static bool add_group(const struct bisection *bisection, GArray *groups, guint first, guint count)
{
    struct group group = {first, count, bisection->measure(bisection->data, first, count)};
    g_array_append_val(groups, group);
    return !isnan(group.error);
}

bool bisect(const struct bisection *bisection, struct group all, double goal)
{
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct group));
    g_array_append_val(groups, all);
    for (int splits = 0; groups->len;) {
        struct group worst = take_worst(groups);
        if (worst.count > 1 && splits++ < MOST_BISECTION_TRIALS / 2) {
            guint half = worst.count / 2;
            if (!add_group(bisection, groups, worst.first, half) ||
                !add_group(bisection, groups, worst.first + half, worst.count - half))
                return false;
            continue;
        }
        bisection->spare(bisection->data, worst);
        double error =
            estimate_error(groups) <= goal ? bisection->measure(bisection->data, all.first, all.count) : INFINITY;
        if (!(error > goal))
            return !isnan(error);
    }
    return true;
}
