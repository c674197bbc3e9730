/* Made-up inputs for a region. They are lazy, so one whose shape alone is read costs nothing. */
#ifndef GRAFT_CORE_FEED_H
#define GRAFT_CORE_FEED_H

#include "core/host/verify/region.h"

enum shrinking { SHRINK_TRAILING_AXES, SHRINK_LEADING_AXES, FULL_SIZE };
enum integers { ANY_INTEGERS, POSITIVE_INTEGERS, ZEROS_AND_ONES };

struct feed_style {
    uint64_t seed;
    int round;       /* 0: moderate values, 1: other sizes and a wide range, 2: positive values */
    int common_size; /* for all symbols; with 0 each gets a small one of its own */
    int unit_symbol; /* the symbol, counted from 1 in the order met, whose size is 1 */
    int sample;      /* each gives other values */
    enum shrinking shrinking;
    enum integers integers;
    bool avoids_ties; /* no zeros or other round numbers */
};

struct feed {
    struct feed_style style;
    GHashTable *sizes;  /* by symbol */
    GPtrArray *tensors; /* one for each input of the region */
    int64_t elements;
    bool shrunk, has_integers;
};

/* NULL, or why the region cannot be fed in this style. Clear the feed either way. */
const char *feed_init(struct feed *feed, const struct region *region, struct feed_style style);
void feed_clear(struct feed *feed);
/* False if the sizes that were made up contradict what is proven of the value's shape. */
bool feed_agrees(const struct feed *feed, const graft_value *value, const graft_tensor *tensor);

#endif
