/* What makes a model worse for a target: more nodes that it lacks or runs slowly, or a kept spelling that is replaced
 * in part. */
#include "core/host/target/target.h"
#include "core/rewrite/commit/commit.h"
#include "core/rewrite/dry-run.h"

/* How many readers are tried as the root of a spelling. A spelling's inner nodes have few. */
enum { MOST_VISITS = 256 };

/* Kept spellings */

/* A search for the spellings that one node is part of. */
struct search {
    const struct target *target;
    const graft_node *part;
    const struct commit *commit; /* if set, only for the spellings that it would break */
    int visits;
    const struct op_form *found;
};

static bool matches(const struct matcher *matcher, const graft_node *node)
{
    for (int i = 0; i < matcher->matched_count; i++)
        if (matcher->matched[i].node == node)
            return true;
    return false;
}

/* Whether one node at most, which the target has, takes the place of the whole match. */
static bool replaces_whole(const struct search *search, const graft_match *match)
{
    const graft_value *successor = match->matcher.root.value->successor;
    if (!successor || matches(&match->matcher, successor->producer))
        return false;
    const graft_node *node = successor->producer;
    if (!node || node->state != STAGED)
        return true;
    for (int i = 0; i < node->input_count; i++) {
        const graft_node *producer = graft_value_producer(node->inputs[i].value);
        if (producer && (producer->state == STAGED || matches(&match->matcher, producer)))
            return false;
    }
    return target_has(search->target, node, NULL);
}

/* Whether the same entry of `keeps`, in any of its spellings, will still end where this match does. */
static bool survives(const struct search *search, const graft_match *match)
{
    const graft_value *result = match->matcher.root.value;
    const graft_node *root = result->successor ? result->successor->producer : match->root;
    return root && dry_run_at(&(struct dry_run){search->found->condition, .looks_ahead = true}, root);
}

static bool is_sought(const graft_match *match, void *data)
{
    const struct search *search = data;
    if (!match->matcher.root.value || !matches(&match->matcher, search->part))
        return false;
    return !search->commit || !(replaces_whole(search, match) || survives(search, match));
}

static bool search_from(struct search *search, const graft_node *root, int height)
{
    const struct target *target = search->target;
    if (height > target->kept_height || search->visits++ > MOST_VISITS ||
        !(g_hash_table_contains(target->kept_ops, root->op->text) || g_hash_table_contains(target->kept_ops, "*")))
        return false;
    for (search->found = target->keeps; search->found; search->found = search->found->next)
        if (dry_run_at(&(struct dry_run){search->found->condition, .accepted = is_sought, .data = search}, root))
            return true;
    for (int i = 0; i < root->output_count; i++)
        for (const graft_use *use = graft_value_first_use(root->outputs[i]); use && search->visits <= MOST_VISITS;
             use = use->next)
            if (graft_use_node(use) && search_from(search, use->node, height + 1))
                return true;
    return false;
}

bool graft_match_target_keeps(graft_match *match, const graft_node *node)
{
    const struct target *target = match->run->target;
    return target && node && search_from(&(struct search){.target = target, .part = node}, node, 1);
}

/* What becomes a constant needs no kernel, however it was spelled. */
static char *find_broken_spelling(const struct target *target, const struct commit *commit)
{
    for (guint i = 0; i < commit->patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(commit->patch, i);
        struct search search = {.target = target, .part = replacement->old->producer, .commit = commit};
        if (search.part && !graft_value_constant(replacement->value) && search_from(&search, search.part, 1))
            return g_strdup_printf("%s is part of a spelling that the target keeps: %s", graft_node_label(search.part),
                                   search.found->why ? search.found->why : search.found->condition->rule->pattern);
    }
    return NULL;
}

/* Nodes that the target lacks, or runs slowly */

enum drawback { LACKING, SLOW };

static bool has_drawback(const struct target *target, const struct target_file *file, enum drawback drawback,
                         const graft_node *node, char **reason)
{
    if (drawback == SLOW)
        return target_file_is_slow(file, node, reason);
    return !target_file_has(target, file, node, opset_to_import(node->graph, node->details->domain), reason);
}

/* Counts those in this state. `reason`, if set, takes that of the first. */
static int count_with(const struct target *target, const struct target_file *file, enum drawback drawback,
                      const GPtrArray *nodes, enum state state, char **reason)
{
    int count = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const graft_node *node = nodes->pdata[i];
        if (node->state == state)
            count += has_drawback(target, file, drawback, node, count ? NULL : reason);
    }
    return count;
}

/* Inlining shows nodes that were there all along, unless the target has the call as an op of its own. */
static bool inlines(const struct target *target, const GPtrArray *dying)
{
    for (guint i = 0; i < dying->len; i++) {
        const graft_node *node = dying->pdata[i];
        if (node->details->body_count ||
            (node->details->function && (target->runs_functions || !target_has(target, node, NULL))))
            return true;
    }
    return false;
}

/* Each file counts for itself, so that a loss in one runtime is not set against a gain in another. */
static char *find_rise(const struct target *target, const struct commit *commit, enum drawback drawback)
{
    g_autoptr(GPtrArray) dying = NULL;
    for (guint i = 0; i < target->files->len; i++) {
        const struct target_file *file = target->files->pdata[i];
        int added = count_with(target, file, drawback, commit->placed, STAGED, NULL);
        if (added && !dying)
            dying = commit_dying_nodes(commit);
        if (!added || inlines(target, dying) || added <= count_with(target, file, drawback, dying, LIVE, NULL))
            continue;
        char *reason = NULL;
        count_with(target, file, drawback, commit->placed, STAGED, &reason);
        return reason;
    }
    return NULL;
}

enum hook_verdict ask_target(const struct commit *commit, void *target, char **reason)
{
    const graft_patch *patch = commit->patch;
    const struct pass_run *run = patch->match->run;
    bool is_demanded = patch->edits || patch->task || match_changes_opset(patch->match);
    if (!target || is_demanded || !target_runs_graph(target, patch->graph))
        return HOOK_ACCEPTS;
    *reason = find_rise(target, commit, LACKING);
    /* A conversion is asked for whatever its speed. It goes node by node, so it passes through mixed spellings.
     * A pass under test must show the rewrites that it would make for other targets too. */
    bool minds_speed = !(compiled_pass_flags(run->pass) & GRAFT_PASS_CONVERTS) && !run->tested_rules;
    if (!*reason && minds_speed && !(compiled_pass_flags(run->pass) & GRAFT_PASS_WEIGHS_COSTS))
        *reason = find_rise(target, commit, SLOW);
    if (!*reason && minds_speed)
        *reason = find_broken_spelling(target, commit);
    return *reason ? HOOK_DECLINES : HOOK_ACCEPTS;
}
