/* Which differences between two sides are only rounding. */
#ifndef GRAFT_CORE_TOLERANCE_H
#define GRAFT_CORE_TOLERANCE_H

#include "core/host/verify/compare.h"
#include "core/host/verify/feed.h"

#include <graft/verify.h>

/* Removes the mismatches that rounding accounts for, and says what those that remain amount to. GRAFT_NOT_COMPARED
 * means that the sides are too large for that. A leaf in which rounding outweighs the values is left with no element
 * compared. The caller has run both sides within its budget; this runs them a bounded number of times more. */
graft_verdict excuse_rounding(const struct region *region, const struct survey *survey, const struct feed *feed,
                              struct comparison *comparison);

/* Whether no tensor holds a NaN, an infinity, or a number whose square a runtime's norm could not hold. */
bool feed_is_in_range(const struct feed *feed, const struct survey *survey);

#endif
