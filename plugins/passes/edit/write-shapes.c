/* Stores the type that inference has proven for each value in the file, for viewers and compilers that infer less.
 * That is done when the run ends, so it covers what later passes add. */
#include <graft/edit.h>
#include <graft/format.h>
#include <graft/kit/pass.h>

static graft_outcome declare_all(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    const graft_format *format = graft_match_format(match);
    if (format && (format->flags & GRAFT_FORMAT_RESHAPABLE))
        return graft_decline(match, "this format stores every shape anyway");
    graft_patch_declare_all(patch);
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("write-shapes", .summary = "Stores the inferred type of every value in the file",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, declare_all)))
