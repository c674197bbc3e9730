#include "core/host/pipeline/hooks.h"
#include "core/host/pipeline/convert.h"
#include "core/ir/eval/finite.h"
#include "core/ir/graph/model.h"
#include "core/rewrite/commit/commit.h"

static const char *find_veto(const struct commit *commit, const graft_format *format)
{
    const char *veto = NULL;
    for (guint i = 0; !veto && format->veto_node && i < commit->placed->len; i++)
        if (((graft_node *)commit->placed->pdata[i])->state == STAGED)
            veto = format->veto_node(commit->placed->pdata[i]);
    for (guint i = 0; !veto && format->veto_constant && i < commit->constants->len; i++)
        veto = format->veto_constant(commit->constants->pdata[i]);
    return veto;
}

/* Whether the patch is a step that a conversion can build on: a change of opset, or the replacement of a node that
 * could not be written either. */
static bool is_left_to_conversion(const graft_run *run, const struct commit *commit)
{
    if (!run->format->import_pipeline || run->format == run->model->format)
        return false;
    if (match_changes_opset(commit->patch->match))
        return true;
    g_autoptr(GPtrArray) dying = commit_dying_nodes(commit);
    for (guint i = 0; i < dying->len; i++)
        if (needs_conversion(run, dying->pdata[i]))
            return true;
    return false;
}

enum hook_verdict ask_format(const struct commit *commit, void *data, char **reason)
{
    const graft_run *run = data;
    const graft_format *format = commit->patch->match->run->format;
    const char *veto = format && !run->is_conversion ? find_veto(commit, format) : NULL;
    if (!veto || is_left_to_conversion(run, commit))
        return HOOK_ACCEPTS;
    *reason = g_strdup_printf("the %s format could not hold the result: %s", format->name, veto);
    return HOOK_DECLINES;
}

enum hook_verdict check_constants(const struct commit *commit, void *data G_GNUC_UNUSED, char **reason)
{
    for (guint i = 0; i < commit->constants->len; i++) {
        graft_value *constant = commit->constants->pdata[i];
        if (constant->overflowed || (constant->unchecked && recipe_overflows(constant->stored))) {
            *reason = g_strdup("a new constant is not finite, or out of its type's range");
            return HOOK_DECLINES;
        }
        constant->unchecked = false;
    }
    return HOOK_ACCEPTS;
}
