/* A trial finds sizes and values that the original accepts, runs the scheduled rounds and some at odd sizes, and sums
 * up.
 *
 * A layer with many weights gets a screen first: a trial whose later rounds have shorter axes, and whose tolerance is
 * tighter. It can only acquit. A small fault in one weight shows where the result is near 0, so the chance to see it
 * grows with the number of elements as it does with the strictness. */
#include "core/host/verify/trial.h"

#include "core/host/verify/round.h"
#include "core/host/verify/schedule.h"

enum {
    SHRINK_ABOVE_ELEMENTS = 1 << 14,
    /* Rounds go on while they are cheap, in the units of the budget of work. */
    WORK_OF_A_TRIAL = 1 << 22,
    WORK_PER_ELEMENT = 128,
    MOST_WORK_PER_ITEM = 1 << 17, /* a node, or an element of an input */
    FEWEST_SCREENED_WEIGHTS = 1 << 14,
    MOST_SHORTENING = 32, /* of the elements that a round compares */
    MOST_FAILED_ROUNDS = 4,
    MOST_ROUNDS_FOR_COPIES = 6,
    ENOUGH_ELEMENTS = 2048,
    MOST_ODD_SYMBOLS = 4,
    MOST_DOUBLED_SYMBOLS = 16,
    /* For telling rare moves from common ones. */
    ENOUGH_FOR_MOVES = 4096,
    MOST_ROUNDS_FOR_MOVES = 512,
};

struct trial {
    struct sides sides;
    struct trial_settings settings;
    struct work_account work_at_start;
    uint64_t draws;

    /* Of the first inputs that were made up. */
    int symbols;
    int64_t elements;
    bool has_integers;

    /* Of the first round that the original accepted, and its other choice of sizes. */
    bool has_run;
    struct sizing sizings[2];
    enum range range;
    double cost;
    int64_t first_compared;

    double wasted;                                /* work on inputs that were refused before that round */
    bool is_too_large;                            /* the last round was */
    bool is_in_doubt;                             /* one after the first was */
    graft_finding *found[GRAFT_NOT_COMPARED + 1]; /* the first of each verdict */
    graft_finding *most_moves;                    /* under `requantizes` */
    int64_t compared, moved, most_moved, rounds_with_moves;
};

static bool is_refuted(const struct trial *trial)
{
    return trial->found[GRAFT_DIFFERS] != NULL;
}

/* Only the first round is charged to the pass, so that further ones never leave a later rewrite unverified. */
static struct round run_feed(struct trial *trial, struct feed_style style, bool *shrunk)
{
    struct feed feed;
    struct work_account spare = trial->work_at_start;
    const char *refusal = feed_init(&feed, trial->sides.region, &trial->sides.survey, style);
    struct round round = {.finding = refusal ? finding_new(GRAFT_NOT_COMPARED, g_strdup(refusal)) : NULL};
    *shrunk = feed.shrunk;
    double size = (double)feed.elements + trial->sides.region->nodes->len;
    double limit = MIN(trial->settings.least_work + size * MOST_WORK_PER_ITEM, VERIFY_WORK_LIMIT);
    if (style.sizing.odd_size > 1)
        limit = MIN(limit, trial->cost + (double)trial->settings.most_long_elements * WORK_PER_ELEMENT);
    if (!refusal && trial->sides.survey.reads_whole)
        feed_hold(&feed);
    if (!refusal)
        round = round_run(&trial->sides, &feed, trial->has_run ? &spare : trial->settings.work, limit);
    feed_clear(&feed);
    return round;
}

static void keep(struct trial *trial, struct round round)
{
    graft_finding **slot = &trial->found[round.finding->verdict];
    trial->is_too_large = round.is_too_large;
    trial->is_in_doubt |= round.is_in_doubt && trial->has_run;
    trial->wasted += trial->has_run || round.finding->verdict != GRAFT_NOT_COMPARED ? 0 : round.work;
    trial->compared += round.compared;
    trial->moved += round.moved;
    trial->rounds_with_moves += round.moved > 0;
    if (round.moved)
        slot = &trial->most_moves;
    if (round.moved > trial->most_moved || (round.is_too_large && !trial->has_run)) {
        trial->most_moved = MAX(trial->most_moved, round.moved);
        g_clear_pointer(slot, graft_finding_free);
    }
    if (*slot)
        graft_finding_free(round.finding);
    else
        *slot = round.finding;
}

/* Returns whether the original ran. A difference counts only if it shows at full size. */
static bool try_style(struct trial *trial, struct feed_style style)
{
    if (trial->wasted > trial->settings.least_work + (double)trial->sides.region->nodes->len * WORK_OF_A_TRIAL)
        return false;
    bool shrunk;
    struct round round = run_feed(trial, style, &shrunk);
    if (shrunk && !trial->sides.is_screen && round.finding->verdict == GRAFT_DIFFERS) {
        style.sizing.shrinking = FULL_SIZE;
        graft_finding_free(round.finding);
        round = run_feed(trial, style, &shrunk);
        round.is_in_doubt = round.is_too_large;
    }
    bool has_run = round.finding->verdict != GRAFT_NOT_COMPARED;
    keep(trial, round);
    if (has_run && !trial->has_run) {
        trial->has_run = true;
        trial->sizings[0] = trial->sizings[1] = style.sizing;
        trial->range = style.range;
        trial->first_compared = round.compared;
        trial->cost = round.work + (double)round.compared * WORK_PER_ELEMENT;
    }
    return has_run;
}

static struct feed_style next_style(struct trial *trial, struct sizing sizing)
{
    return (struct feed_style){.seed = scramble(scramble(trial->settings.seed) + ++trial->draws),
                               .sizing = sizing,
                               .avoids_ties = trial->sides.promise == GRAFT_PROMISE_REQUANTIZES};
}

/* Only a layer that is too costly for more than two rounds. False too if that leaves too little to compare. */
static bool try_shorter(struct trial *trial, struct feed_style style)
{
    if (3 * trial->cost < WORK_OF_A_TRIAL)
        return false;
    int64_t before = trial->compared;
    style.sizing.shrinking = SHRINK_TRAILING_AXES_FURTHER;
    return try_style(trial, style) && (trial->compared - before) * MOST_SHORTENING >= trial->first_compared;
}

/* Narrows the values until the original accepts them. */
static bool try_ranges(struct trial *trial, struct feed_style style)
{
    if (trial->sides.is_screen && trial->has_run && try_shorter(trial, style))
        return true;
    for (; style.range <= ZEROS_AND_ONES; style.range++) {
        bool changes_nothing = style.range == SMALL_INTEGERS || style.range == ZEROS_AND_ONES;
        if (changes_nothing && !trial->has_integers)
            continue;
        if (try_style(trial, style))
            return true;
        if (trial->is_too_large || !trial->elements)
            break;
        style.seed = scramble(style.seed);
        style.spread = TO_ONE;
    }
    return false;
}

/* -1 if the inputs cannot be made in these sizes. */
static int64_t elements_at(const struct trial *trial, struct sizing sizing)
{
    struct feed feed;
    struct feed_style style = {.sizing = sizing, .values = ZEROS};
    int64_t elements = feed_init(&feed, trial->sides.region, &trial->sides.survey, style) ? -1 : feed.elements;
    feed_clear(&feed);
    return elements;
}

static bool try_shrunk_first(struct trial *trial, struct feed_style style)
{
    style.sizing.shrinking = FULL_SIZE;
    int64_t whole = elements_at(trial, style.sizing);
    for (style.sizing.shrinking = SHRINK_TRAILING_AXES;
         whole > SHRINK_ABOVE_ELEMENTS && style.sizing.shrinking < FULL_SIZE; style.sizing.shrinking++)
        if (elements_at(trial, style.sizing) < whole && try_ranges(trial, style))
            return true;
    style.sizing.shrinking = FULL_SIZE;
    return try_ranges(trial, style);
}

/* Looks for sizes that the original accepts: small ones of their own, then ever larger common ones. Last, one axis may
 * be the sum of two others, as a mask is that spans a cache and new tokens. */
static void find_sizes(struct trial *trial, struct feed_style style, int choice)
{
    static const int common_sizes[2][5] = {{0, 2, 8, 32, 1}, {0, 3, 16, 64, 1}};
    size_t count = trial->symbols ? G_N_ELEMENTS(common_sizes[0]) : 1;
    style.sizing.seed += (uint64_t)choice;
    for (size_t i = 0; i < count; i++) {
        style.sizing.common = common_sizes[choice][i];
        int64_t most = trial->settings.most_sought_elements;
        if (i && most && elements_at(trial, style.sizing) > MAX(most, trial->elements))
            continue;
        if (!trial->has_run && try_shrunk_first(trial, style))
            return;
        if (trial->has_run && try_ranges(trial, style)) {
            trial->sizings[1] = style.sizing;
            return;
        }
    }
    style.sizing.common = common_sizes[choice][1];
    style.range = trial->has_integers ? ZEROS_AND_ONES : style.range;
    for (int symbol = 1; trial->symbols > 2 && symbol <= MIN(trial->symbols, MOST_DOUBLED_SYMBOLS); symbol++) {
        style.sizing.doubled_symbol = symbol;
        if (trial->has_run || trial->is_too_large || try_style(trial, style))
            return;
    }
}

static bool is_costly(const struct trial *trial)
{
    return trial->cost * SCHEDULED > WORK_OF_A_TRIAL;
}

static void try_round(struct trial *trial, int round)
{
    bool wants_note = trial->settings.notes_extremes && !trial->found[GRAFT_DIFFERS_ON_EXTREMES];
    struct draw draw = scheduled_draw(round, trial->sides.promise, is_costly(trial), wants_note);
    struct feed_style style = next_style(trial, trial->sizings[round % 2]);
    style.values = draw.values;
    style.spread = draw.spread;
    style.range = draw.range;
    if (round < 2 || !trial->has_run)
        find_sizes(trial, style, round % 2);
    else
        try_ranges(trial, style);
}

static bool has_compared_all(const struct trial *trial)
{
    for (guint i = 0; i < trial->sides.region->olds->len; i++)
        if (!trial->sides.is_compared[i])
            return false;
    return true;
}

static bool wants_round(const struct trial *trial, int round)
{
    if (is_refuted(trial) || (round > 0 && !trial->elements))
        return false;
    if (!trial->has_run)
        return round < MOST_FAILED_ROUNDS && !trial->is_too_large;
    if (round < fewest_rounds(&trial->sides.survey, trial->sides.promise, trial->symbols || trial->has_integers) ||
        (round < SCHEDULED && !has_compared_all(trial)))
        return true;
    /* Where elements are only copied, their values cannot matter. */
    if (!trial->sides.survey.computes && !trial->has_integers && round >= MOST_ROUNDS_FOR_COPIES)
        return false;
    /* A few elements may all miss the values on which a rewrite is wrong. */
    bool has_few = round * trial->elements < ENOUGH_ELEMENTS && round < trial->settings.most_rounds;
    return (round < SCHEDULED || has_few) && (round + 1) * trial->cost < WORK_OF_A_TRIAL;
}

static bool try_odd_size(struct trial *trial, int symbol, int64_t size, int64_t others)
{
    struct feed_style style = next_style(trial, trial->sizings[0]);
    style.sizing.odd_symbol = symbol;
    style.sizing.odd_size = size;
    style.sizing.common = others;
    style.range = trial->range;
    if (is_refuted(trial) || try_style(trial, style))
        return true;
    style.range = ZEROS_AND_ONES;
    return trial->has_integers && try_style(trial, style);
}

/* A bound such as the end of a slice shows only on an axis that is longer. */
static void try_long_axis(struct trial *trial, int symbol, int64_t most_elements)
{
    const struct survey *survey = &trial->sides.survey;
    struct sizing sizing = trial->sizings[0];
    sizing.odd_symbol = symbol;
    for (size_t bits = G_N_ELEMENTS(survey->bounds); bits-- > 2;) {
        sizing.odd_size = survey->bounds[bits] + 1;
        int64_t elements = survey->bounds[bits] ? elements_at(trial, sizing) : -1;
        if (elements >= 0 && elements <= most_elements) {
            try_odd_size(trial, symbol, sizing.odd_size, sizing.common);
            return;
        }
    }
}

/* A lost broadcast shows only where one axis is 1 and another is not. Where the shapes are proven equal, a costly
 * region is only tried empty. */
static void try_odd_sizes(struct trial *trial)
{
    bool is_proven = region_keeps_shapes(trial->sides.region);
    int count = trial->symbols > 1 ? MIN(trial->symbols, MOST_ODD_SYMBOLS) : 0;
    int64_t usual = trial->sizings[0].common;
    for (int i = 0; i <= count; i++) {
        int symbol = i ? 1 + (int)((trial->settings.seed + (uint64_t)i) % (uint64_t)trial->symbols) : -1;
        bool has_run = try_odd_size(trial, symbol, 0, usual);
        if (!has_run && i)
            try_odd_size(trial, symbol, 0, 1); /* these two broadcast to the lesser */
        if (is_proven && is_costly(trial))
            continue;
        try_odd_size(trial, symbol, 1, usual);
        try_long_axis(trial, symbol, is_proven ? ENOUGH_ELEMENTS : trial->settings.most_long_elements);
    }
}

static double allowed_moves(const struct trial *trial)
{
    double share = MAX(0.005, MIN(64 * trial->sides.survey.epsilon, 0.25));
    return (double)trial->compared * share + (trial->compared >= 64 ? 2 : 0);
}

/* Draws on until it is clear whether the moves are rare. */
static void count_moves(struct trial *trial)
{
    for (int round = 0; trial->moved && trial->elements && round < MOST_ROUNDS_FOR_MOVES; round++) {
        bool is_clear = trial->rounds_with_moves >= 8 && (double)trial->moved > 4 * allowed_moves(trial);
        if (is_clear || trial->compared >= ENOUGH_FOR_MOVES || is_refuted(trial))
            break;
        struct feed_style style = next_style(trial, trial->sizings[0]);
        style.values = round % 2 ? WIDE : MODERATE;
        style.range = trial->range;
        try_style(trial, style);
    }
    if (!is_refuted(trial) && (double)trial->moved > allowed_moves(trial))
        trial->found[GRAFT_DIFFERS] = g_steal_pointer(&trial->most_moves);
}

static graft_finding *conclude(struct trial *trial)
{
    if (is_refuted(trial))
        return g_steal_pointer(&trial->found[GRAFT_DIFFERS]);
    if (!trial->has_run)
        return g_steal_pointer(&trial->found[GRAFT_NOT_COMPARED]);
    if (trial->is_in_doubt)
        return finding_new(GRAFT_NOT_COMPARED, g_strdup(IN_DOUBT));
    if (trial->found[GRAFT_DIFFERS_ON_EXTREMES] && trial->settings.notes_extremes)
        return g_steal_pointer(&trial->found[GRAFT_DIFFERS_ON_EXTREMES]);
    if (has_compared_all(trial))
        return finding_new(GRAFT_AGREES, NULL);
    /* The constants are the model's, so what differs on all inputs does not need extreme ones. */
    if (trial->found[GRAFT_DIFFERS_ON_EXTREMES]) {
        trial->found[GRAFT_DIFFERS_ON_EXTREMES]->verdict = GRAFT_DIFFERS;
        return g_steal_pointer(&trial->found[GRAFT_DIFFERS_ON_EXTREMES]);
    }
    return finding_new(GRAFT_NOT_COMPARED,
                       g_strdup("on made-up inputs a result is not finite, or is lost in rounding"));
}

static void measure_inputs(struct trial *trial)
{
    struct feed feed;
    trial->sizings[0] = trial->sizings[1] = (struct sizing){.seed = trial->settings.seed, .shrinking = FULL_SIZE};
    feed_init(&feed, trial->sides.region, &trial->sides.survey,
              (struct feed_style){.sizing = trial->sizings[0], .values = ZEROS});
    trial->symbols = (int)g_hash_table_size(feed.sizes);
    trial->elements = MAX(feed.elements, trial->symbols > 0);
    trial->has_integers = feed.has_integers;
    feed_clear(&feed);
}

/* Takes a trial that has not begun. */
static graft_finding *run_rounds(struct trial trial)
{
    g_autofree bool *is_compared = g_new0(bool, trial.sides.region->olds->len + 1);
    trial.sides.is_compared = is_compared;
    for (int round = 0; wants_round(&trial, round); round++)
        try_round(&trial, round);
    if (trial.has_run && trial.symbols)
        try_odd_sizes(&trial);
    count_moves(&trial);
    graft_finding *finding = conclude(&trial);
    for (size_t i = 0; i < G_N_ELEMENTS(trial.found); i++)
        graft_finding_free(trial.found[i]);
    graft_finding_free(trial.most_moves);
    return finding;
}

/* The pass is charged only for a screen that stands in for the trial. */
static graft_finding *screen(struct trial trial)
{
    const struct survey *survey = &trial.sides.survey;
    if (trial.sides.promise != GRAFT_PROMISE_ROUNDING || !is_layer(survey) || survey->weights < FEWEST_SCREENED_WEIGHTS)
        return NULL;
    if (survey->has_decisions) /* those take many perturbed runs to excuse */
        return NULL;
    trial.sides.is_screen = true;
    graft_finding *finding = run_rounds(trial);
    if (finding->verdict == GRAFT_AGREES)
        return finding;
    graft_finding_free(finding);
    *trial.settings.work = trial.work_at_start;
    return NULL;
}

graft_finding *trial_run(const struct region *region, struct trial_settings settings)
{
    char *reason = region_check_runnable(region);
    if (reason)
        return finding_new(GRAFT_NOT_COMPARED, reason);
    struct trial trial = {.sides = {.region = region, .promise = settings.promise},
                          .settings = settings,
                          .work_at_start = *settings.work};
    survey_init(&trial.sides.survey, region, settings.seed);
    measure_inputs(&trial);
    graft_finding *finding = screen(trial);
    if (!finding)
        finding = run_rounds(trial);
    survey_clear(&trial.sides.survey);
    return finding;
}
