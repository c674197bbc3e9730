/* How a helper says that a rewrite does not apply. It returns the reason, and its caller decides whether to decline or
 * to try another way:
 *
 *   KIT_DECLINE_ON(match, kit_check_precise(x));
 */
#ifndef GRAFT_KIT_REFUSAL_H
#define GRAFT_KIT_REFUSAL_H

#include <graft/kit/base.h>
#include <graft/match.h>

/* NULL if the rewrite may go on. Otherwise the reason, as --explain shows it, which lasts at least as long as the
 * match. A function that returns one has set its results only if it returns NULL. */
typedef const char *kit_refusal;

/* A statement for a function that returns a graft_outcome. If there is a refusal, it declines and returns. */
#define KIT_DECLINE_ON(match, refusal)                                                                                 \
    do {                                                                                                               \
        kit_refusal kit_reason = (refusal);                                                                            \
        if (kit_reason)                                                                                                \
            return graft_decline(match, "%s", kit_reason);                                                             \
    } while (0)

/* Refuses if a change in the value's rounding could be a whole step of something discrete. The commit asks the same of
 * a pass that promises `rounding`. Ask first to spare long work, or in a pass with GRAFT_PASS_IGNORES_TIES. */
KIT_API kit_refusal kit_check_no_discrete_reader(graft_match *match, const graft_value *value);

#endif
