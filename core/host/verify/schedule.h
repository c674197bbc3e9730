/* Which kind of values each round of a trial draws. */
#ifndef GRAFT_CORE_SCHEDULE_H
#define GRAFT_CORE_SCHEDULE_H

#include "core/host/verify/feed.h"

enum { SCHEDULED = 20 }; /* rounds, after which the kinds repeat */

struct draw {
    enum values values;
    enum spread spread;
    enum range range;
};

/* `wants_note` asks for NaN and infinity also where the promise does not cover them. */
struct draw scheduled_draw(int round, graft_promise promise, bool is_costly, bool wants_note);
/* How many rounds even a costly region gets. `may_vary` says that it has dynamic axes or integer inputs. */
int fewest_rounds(const struct survey *survey, graft_promise promise, bool may_vary);

#endif
