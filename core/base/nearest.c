#include "core/base/nearest.h"

#include <glib.h>

enum { LONGEST = 64 };

/* Edits from one to the other, a swap of neighbours counting as one and case as none. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
    uint8_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int changed = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            int least = MIN(changed, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[rows][columns];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t typed = strlen(nearest->typed);
    size_t length = strlen(candidate);
    if (typed > LONGEST || length > LONGEST)
        return;
    size_t distance = edit_distance(nearest->typed, typed, candidate, length);
    bool is_part = MIN(typed, length) >= 3 && (strstr(candidate, nearest->typed) || strstr(nearest->typed, candidate));
    if (distance > (MAX(typed, length) + 2) / 3 && !is_part)
        return;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

const char *nearest_hint(struct nearest *nearest)
{
    if (!nearest->best)
        return "";
    g_snprintf(nearest->hint, sizeof nearest->hint, "; did you mean '%s'?", nearest->best);
    return nearest->hint;
}

char *nearest_or_all(const char *typed, const char *const *candidates)
{
    struct nearest nearest = {.typed = typed};
    for (const char *const *candidate = candidates; *candidate; candidate++)
        nearest_offer(&nearest, *candidate);
    if (nearest.best)
        return g_strdup(nearest_hint(&nearest));
    g_autofree char *all = g_strjoinv(", ", (char **)candidates);
    return *all ? g_strconcat("; choose from ", all, NULL) : g_strdup("; there are none");
}
