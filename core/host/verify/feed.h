/* One set of made-up inputs for a region. Large ones are lazy, so one whose shape alone is read costs nothing. */
#ifndef GRAFT_CORE_FEED_H
#define GRAFT_CORE_FEED_H

#include "core/host/verify/survey.h"

/* The first is too short for some windows, so it never stands alone. */
enum shrinking { SHRINK_TRAILING_AXES_FURTHER, SHRINK_TRAILING_AXES, SHRINK_LEADING_AXES, FULL_SIZE };

struct sizing {
    uint64_t seed;
    int64_t common; /* the size of all symbols; with 0 each gets a small one of its own */
    /* The symbol, counted from 1 in the order met, that has `odd_size` instead. All do if it is negative. */
    int odd_symbol;
    int64_t odd_size;
    int doubled_symbol; /* likewise, the one that has twice the common size */
    enum shrinking shrinking;
};

/* The inputs that get the style's special values. The others get plain ones. */
enum spread { TO_ALL, TO_ALL_ALIKE, TO_SOME, TO_ONE };

struct feed_style {
    uint64_t seed;
    struct sizing sizing;
    enum values values;
    enum spread spread;
    enum range range;
    bool avoids_ties;
};

struct feed {
    struct feed_style style;
    GHashTable *sizes;  /* by symbol */
    GPtrArray *tensors; /* one for each input of the region */
    int64_t elements;   /* that were made up */
    int64_t shrunk_extent;
    bool shrunk, has_integers;
};

/* NULL, or why the region cannot be fed in this style. Clear the feed either way. */
const char *feed_init(struct feed *feed, const struct region *region, const struct survey *survey,
                      struct feed_style style);
/* Makes up the elements now, unless they are very many, for a region that would read them all again and again. */
void feed_hold(struct feed *feed);
void feed_clear(struct feed *feed);
/* False if the sizes that were made up contradict what is proven of the value's shape. */
bool feed_agrees(const struct feed *feed, const graft_value *value, const graft_tensor *tensor);

#endif
