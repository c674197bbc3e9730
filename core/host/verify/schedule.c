#include "core/host/verify/schedule.h"

static const struct draw schedule[SCHEDULED] = {
    {MODERATE, TO_ALL, ANY_NUMBERS},   {WIDE, TO_ALL, ANY_NUMBERS},        {SMALL, TO_ALL, NONZERO_INTEGERS},
    {NOT_FINITE, TO_ALL, ANY_NUMBERS}, {TIES, TO_ALL, ANY_NUMBERS},        {LARGE, TO_ALL, ANY_NUMBERS},
    {VAST, TO_ONE, ANY_NUMBERS},       {SMALLER, TO_SOME, ANY_NUMBERS},    {EXTREMES, TO_SOME, ANY_NUMBERS},
    {TIES, TO_ALL_ALIKE, ANY_NUMBERS}, {WIDE, TO_ALL, POSITIVE_NUMBERS},   {ZEROS, TO_SOME, ANY_NUMBERS},
    {TINY, TO_SOME, NONZERO_INTEGERS}, {NOT_FINITE, TO_SOME, ANY_NUMBERS}, {LARGE, TO_ONE, ANY_NUMBERS},
    {TIES, TO_ALL, ANY_NUMBERS},       {VAST, TO_ONE, ANY_NUMBERS},        {EXTREMES, TO_ALL, ANY_NUMBERS},
    {NOT_FINITE, TO_ONE, ANY_NUMBERS}, {TIES, TO_SOME, ANY_NUMBERS},
};

/* A costly region has time for only the first few rounds, but has large tensors with room for several kinds. */
static const enum values costly_schedule[] = {MODERATE, MIXED_LARGE, MIXED_SMALL, VAST};
static const enum values costly_exact_schedule[] = {MODERATE, MIXED_ALL, MIXED_LARGE, MIXED_SMALL};

struct draw scheduled_draw(int round, graft_promise promise, bool is_costly, bool wants_note)
{
    struct draw draw = schedule[round % SCHEDULED];
    bool is_exact = promise == GRAFT_PROMISE_EXACT;
    if (is_costly && round < (int)G_N_ELEMENTS(costly_schedule)) {
        draw.values = (is_exact ? costly_exact_schedule : costly_schedule)[round];
        draw.spread = draw.values == VAST ? TO_ONE : TO_ALL;
    }
    if (draw.values == NOT_FINITE && !is_exact && !wants_note)
        draw.values = LARGE;
    /* Round numbers are the rare values that may move, and so are all that lie next to 0. */
    if (promise == GRAFT_PROMISE_REQUANTIZES && draw.values >= SMALL)
        draw.values = round % 2 ? WIDE : MODERATE;
    return draw;
}

/* The later kinds of values tell less about the costlier kinds of op. */
int fewest_rounds(const struct survey *survey, graft_promise promise, bool may_vary)
{
    if (survey->node_count > MOST_LOCAL_NODES)
        return 3;
    if (!survey->computes)
        return may_vary ? 2 : 1;
    if (promise == GRAFT_PROMISE_EXACT)
        return survey->hides_intermediates ? 3 : 2;
    if (survey->sums_products)
        return 2;
    return survey->hides_intermediates ? 3 : 4;
}
