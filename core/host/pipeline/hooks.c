#include "core/host/pipeline/hooks.h"
#include "core/ir/eval/recipe.h"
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

enum hook_verdict ask_format(const struct commit *commit, void *data G_GNUC_UNUSED, char **reason)
{
    const graft_format *format = graft_match_format(commit->patch->match);
    const char *veto = format ? find_veto(commit, format) : NULL;
    if (!veto)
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
