/* What the bundled operator sets add to the kit: short flags, the price of work, and where runtimes differ. */
#ifndef OPS_COMMON_OP_H
#define OPS_COMMON_OP_H

#include "plugins/ops/common/defaults.h"
#include "plugins/ops/common/multiply-adds.h"

#include <graft/kit/op.h>

/* Flags of graft/op.h, short enough for a table. */
#define KEEPS_TIES GRAFT_OP_KEEPS_TIES
#define APPROXIMATES (GRAFT_OP_KEEPS_TIES | GRAFT_OP_APPROXIMATES)

/* For graft_call_charge: a step of a plain loop, and one that calls a function such as pow or a comparison. */
enum { STEP_WORK = 4, CALL_WORK = 32 };

/* Charges for sorting `count` items, each of `width` elements. False if the call has failed. */
bool charge_for_sorting(graft_call *call, int64_t count, int64_t width);

/* Some runtimes add and multiply integers along an axis as doubles, and saturate. Up to this total, all agree. */
double agreed_total_limit(graft_dtype dtype);
/* Disputes the result if the input holds a NaN. For ops that compare or take a maximum, where runtimes differ on it. */
void dispute_nan(graft_call *call, int input);
/* Fails the call unless the attribute is 0 or 1, for runtimes read other numbers differently. False if it has failed.
 */
bool check_flag(graft_call *call, const char *name);

#endif
