/* Made-up inputs can be ones that the real model never sees. So a difference counts only if it shows at full size, and
 * stays when the cut moves up to let real producers make the values. */
#include "core/host/verify/verify.h"

#include "core/host/verify/trial.h"

#include <graft/model.h>

enum { MOST_ROUNDS = 128, MOST_LONG_ELEMENTS = 1 << 21 };

/* Agreement on a truncated region holds for the whole, but a difference does not. The caller clears the region. */
static graft_finding *cut_and_try(struct region *region, const struct commit *commit, int depth,
                                  struct work_account *work)
{
    struct trial_settings settings = {.promise = commit->patch->match->run->promise,
                                      .work = work,
                                      .least_work = VERIFY_WORK_LIMIT,
                                      .most_rounds = MOST_ROUNDS,
                                      .most_long_elements = MOST_LONG_ELEMENTS};
    region_init(region, commit, depth, false);
    graft_finding *finding = trial_run(region, settings);
    if (finding->verdict != GRAFT_DIFFERS || !region->is_truncated)
        return finding;
    graft_finding_free(finding);
    region_clear(region);
    region_init(region, commit, depth, true);
    return trial_run(region, settings);
}

static bool is_fold(const graft_patch *patch)
{
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        const graft_value *old = replacement->old, *value = replacement->value;
        if (!old->producer || !value->stored ||
            (value->stored != old->known && g_hash_table_lookup(patch->sources, value) != old->producer))
            return false;
    }
    return patch->replacements->len > 0;
}

static void count_unverified(struct verification *verification, const char *reason)
{
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(verification->unverified, reason));
    g_hash_table_insert(verification->unverified, g_strdup(reason), GSIZE_TO_POINTER(count + 1));
}

/* NULL, or how the results differ; the caller frees that. */
static char *verify_patch(const struct commit *commit, struct verification *verification)
{
    const graft_patch *patch = commit->patch;
    graft_promise promise = patch->match->run->promise;
    if (promise == GRAFT_PROMISE_CHANGES_MODEL) {
        count_unverified(verification, "the pass changes the model on purpose");
        return NULL;
    }
    if (is_fold(patch)) {
        verification->evaluated++;
        return NULL;
    }
    static const int depths[] = {0, 1, 4};
    g_autofree char *difference = NULL;
    g_autofree char *reason = NULL;
    int differing_depth = 0;
    /* What only removes the unused changes no value. */
    bool agrees = !patch->replacements->len, can_deepen = true;
    for (size_t i = 0; !agrees && can_deepen && i < G_N_ELEMENTS(depths); i++) {
        struct region region;
        graft_finding *finding = cut_and_try(&region, commit, depths[i], &verification->work);
        agrees = finding->verdict == GRAFT_AGREES;
        can_deepen = region.can_deepen;
        if (finding->verdict == GRAFT_DIFFERS && !difference) {
            difference = g_steal_pointer(&finding->message);
            differing_depth = depths[i];
        } else if (finding->verdict == GRAFT_NOT_COMPARED && !reason) {
            reason = g_steal_pointer(&finding->message);
        }
        graft_finding_free(finding);
        region_clear(&region);
    }
    verification->verified += agrees;
    if (agrees)
        return NULL;
    if (!difference) {
        count_unverified(verification, reason);
        return NULL;
    }
    struct region region;
    region_init(&region, commit, differing_depth, true);
    verification->reproducer = region_as_model(&region);
    region_clear(&region);
    return g_steal_pointer(&difference);
}

void verification_init(struct verification *verification)
{
    *verification = (struct verification){.unverified = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void verification_clear(struct verification *verification)
{
    g_clear_pointer(&verification->unverified, g_hash_table_unref);
    g_clear_pointer(&verification->reproducer, graft_model_free);
}

enum hook_verdict verify_commit(const struct commit *commit, void *verification, char **reason)
{
    g_autofree char *difference = verify_patch(commit, verification);
    if (!difference)
        return HOOK_ACCEPTS;
    *reason = g_strdup_printf("the rewrite changes %s", difference);
    return HOOK_REFUTES;
}
