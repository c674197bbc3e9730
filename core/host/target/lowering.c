/* A lowering is tried in a dry run, and so are the lowerings of each node that it stages and the target lacks. The
 * search deepens one step at a time. So the nodes that a commit leaves are nearer to the goal, and lowering ends. */
#include "core/host/target/lowering.h"
#include "core/host/target/target.h"
#include "core/rewrite/dry-run.h"

enum { MOST_STEPS = 8, MOST_DRY_RUNS = 4096 };
/* After so many dry runs for nodes that no lowering helps, the model will not fit. Short searches do for the report. */
enum { MOST_FRUITLESS_DRY_RUNS = 1 << 16, MOST_STEPS_THEN = 2 };

struct candidate {
    const struct step *step;
    const struct compiled_rule *rule;
};

struct choice {
    const struct candidate *candidate;
    bool is_made;
    GHashTable *refusals; /* by the graft_rule that was tried: why the node stayed, or NULL */
};

struct lowering {
    const graft_plan *plan;
    const graft_format *format;
    GHashTable *candidates; /* by op: a GArray of struct candidate, in order of preference */
    GHashTable *choices;    /* by node */
    GHashTable *by_form;    /* the candidate, or NULL, that was first chosen for nodes of one form_of */
    int64_t attempts, fruitless_dry_runs;
};

/* The search from one live node. */
struct search {
    struct lowering *lowering;
    int dry_runs;
    bool was_cut_off;    /* so a deeper search may find more */
    char **missing_kind; /* if set, takes why the target lacks the first staged node that leads nowhere */
};

/* One step of it. No rule serves twice on one path, which would only go in a circle. */
struct path {
    struct search *search;
    const struct candidate *candidate;
    const struct path *outer;
    int steps_left;
    bool arrives;
};

static void free_choice(void *choice)
{
    g_clear_pointer(&((struct choice *)choice)->refusals, g_hash_table_unref);
    g_free(choice);
}

struct lowering *lowering_new(const graft_plan *plan, const graft_format *format)
{
    struct lowering *lowering = g_new(struct lowering, 1);
    *lowering = (struct lowering){
        .plan = plan,
        .format = format,
        .candidates = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .choices = g_hash_table_new_full(NULL, NULL, NULL, free_choice),
        .by_form = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return lowering;
}

void lowering_free(struct lowering *lowering)
{
    if (!lowering)
        return;
    g_hash_table_unref(lowering->by_form);
    g_hash_table_unref(lowering->choices);
    g_hash_table_unref(lowering->candidates);
    g_free(lowering);
}

static const GArray *candidates_for(struct lowering *lowering, const graft_node *node)
{
    GArray *candidates = g_hash_table_lookup(lowering->candidates, node->op);
    if (candidates)
        return candidates;
    candidates = g_array_new(false, false, sizeof(struct candidate));
    g_hash_table_insert(lowering->candidates, node->op, candidates);
    for (guint i = 0; i < lowering->plan->steps->len; i++) {
        struct candidate candidate = {.step = lowering->plan->steps->pdata[i]};
        if (!plan_stage_of(lowering->plan, candidate.step)->lowers || step_lowers_model(candidate.step))
            continue;
        for (int k = 0; compiled_pass_rule(candidate.step->compiled, k); k++) {
            candidate.rule = compiled_pass_rule(candidate.step->compiled, k);
            if (pattern_starts_at(candidate.rule->pattern, node->op))
                g_array_append_val(candidates, candidate);
        }
    }
    return candidates;
}

static bool is_on(const struct path *path, const struct candidate *candidate)
{
    while (path && path->candidate->rule != candidate->rule)
        path = path->outer;
    return path;
}

static bool follow(struct path *path, const graft_node *node, char **reason);

/* A staged node has no readers, and a rule might just remove it. */
static void pretend_used(const graft_node *node, int change)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->use_count += (uint32_t)change;
}

static bool can_lower_staged(const struct path *outer, const graft_node *node)
{
    const GArray *candidates = candidates_for(outer->search->lowering, node);
    outer->search->was_cut_off |= candidates->len && !outer->steps_left;
    bool arrives = false;
    pretend_used(node, 1);
    for (guint i = 0; !arrives && outer->steps_left && i < candidates->len; i++) {
        struct path path = {outer->search, &g_array_index(candidates, struct candidate, i), outer,
                            outer->steps_left - 1, false};
        arrives = !is_on(outer, path.candidate) && follow(&path, node, NULL);
    }
    pretend_used(node, -1);
    return arrives;
}

/* Ends the dry run in any case, since the driver too would commit this first match. */
static bool check_staged(const graft_match *match, void *data)
{
    struct path *path = data;
    const struct target *target = path->search->lowering->plan->target;
    const GPtrArray *staged = match->patch.nodes;
    for (guint i = 0; i < staged->len; i++) {
        if (target_has(target, staged->pdata[i], NULL) || can_lower_staged(path, staged->pdata[i]))
            continue;
        if (!path->outer && path->search->missing_kind)
            target_has(target, staged->pdata[i], path->search->missing_kind);
        return true;
    }
    path->arrives = true;
    return true;
}

static bool follow(struct path *path, const graft_node *node, char **reason)
{
    const struct lowering *lowering = path->search->lowering;
    const struct step *step = path->candidate->step;
    struct pass_run run = {.pass = step->compiled,
                           .options = step->options,
                           .promise = step->promise,
                           .format = lowering->format,
                           .target = lowering->plan->target};
    if (!step->disabled_by && path->search->dry_runs++ < MOST_DRY_RUNS)
        dry_run_at(&(struct dry_run){path->candidate->rule, run, false, check_staged, path, reason}, node);
    return path->arrives;
}

static bool was_tried(const struct choice *choice, const struct candidate *candidate)
{
    return choice->refusals && g_hash_table_contains(choice->refusals, candidate->rule->rule);
}

static const struct candidate *choose(struct lowering *lowering, const graft_node *node, const struct choice *choice)
{
    const GArray *candidates = candidates_for(lowering, node);
    struct search search = {.lowering = lowering, .was_cut_off = true};
    int most_steps = lowering->fruitless_dry_runs < MOST_FRUITLESS_DRY_RUNS ? MOST_STEPS : MOST_STEPS_THEN;
    for (int steps = 0; steps < most_steps && search.was_cut_off; steps++) {
        search.was_cut_off = false;
        for (guint i = 0; i < candidates->len; i++) {
            struct path path = {&search, &g_array_index(candidates, struct candidate, i), NULL, steps, false};
            if (!was_tried(choice, path.candidate) && follow(&path, node, NULL))
                return path.candidate;
        }
    }
    lowering->fruitless_dry_runs += search.dry_runs;
    return NULL;
}

static void append_operand(GString *form, const graft_node *node, const graft_value *value)
{
    enum { MOST_HASHED_ELEMENTS = 16 };
    const graft_tensor *tensor = graft_value_known(value);
    int first = 0;
    while (first < MIN(node->input_count, MOST_OPERANDS) && node->inputs[first].value != value)
        first++;
    g_string_append_printf(form, " %p %d %d", (const void *)graft_value_type(value), first,
                           !!graft_value_use_count(value));
    if (tensor)
        g_string_append_printf(form, " %d=%" G_GINT64_MODIFIER "x", !!graft_value_constant(value),
                               graft_tensor_count(tensor) > MOST_HASHED_ELEMENTS ? value->id
                                                                                 : graft_tensor_sample_hash(tensor));
}

/* All that a lowering can see of the node, as a text to free; NULL if one of them looks at its neighbours too. */
static char *form_of(struct lowering *lowering, const graft_node *node)
{
    const GArray *candidates = candidates_for(lowering, node);
    for (guint i = 0; i < candidates->len; i++)
        if (pattern_height(g_array_index(candidates, struct candidate, i).rule->pattern) > 1)
            return NULL;
    GString *form = g_string_new(NULL);
    g_string_printf(form, "%p %p %" G_GINT64_MODIFIER "x %d", (void *)node->op, (void *)node->graph->root,
                    graft_node_hash(node), node_refusal(node) != NULL);
    for (int i = 0; i < node->input_count; i++)
        append_operand(form, node, node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++)
        append_operand(form, node, node->outputs[i]);
    return g_string_free(form, false);
}

/* What a search stages lasts as long as the model, and most nodes are like many others. */
static const struct candidate *choose_once(struct lowering *lowering, const graft_node *node,
                                           const struct choice *choice)
{
    g_autofree char *form = choice->refusals ? NULL : form_of(lowering, node);
    void *candidate = NULL;
    if (form && g_hash_table_lookup_extended(lowering->by_form, form, NULL, &candidate))
        return candidate;
    candidate = (void *)choose(lowering, node, choice);
    if (form)
        g_hash_table_insert(lowering->by_form, g_steal_pointer(&form), candidate);
    return candidate;
}

static struct choice *choice_for(struct lowering *lowering, const graft_node *node)
{
    struct choice *choice = g_hash_table_lookup(lowering->choices, node);
    if (!choice) {
        choice = g_new0(struct choice, 1);
        g_hash_table_insert(lowering->choices, (void *)node, choice);
    }
    const struct target *target = lowering->plan->target;
    if (!choice->is_made && target_runs_graph(target, node->graph) && !target_has(target, node, NULL))
        choice->candidate = choose_once(lowering, node, choice);
    choice->is_made = true;
    return choice;
}

bool lowering_selects(struct lowering *lowering, const graft_rule *rule, const graft_node *node)
{
    struct choice *choice = choice_for(lowering, node);
    if (!choice->candidate || choice->candidate->rule->rule != rule)
        return false;
    if (!choice->refusals)
        choice->refusals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(choice->refusals, (void *)rule, NULL);
    choice->candidate = NULL;
    choice->is_made = false;
    lowering->attempts++;
    return true;
}

int64_t lowering_attempts(const struct lowering *lowering)
{
    return lowering->attempts;
}

void lowering_note_refusal(struct lowering *lowering, const graft_rule *rule, const graft_node *node,
                           const char *reason)
{
    const struct choice *choice = g_hash_table_lookup(lowering->choices, node);
    if (choice && choice->refusals && g_hash_table_contains(choice->refusals, rule))
        g_hash_table_insert(choice->refusals, (void *)rule, g_strdup(reason));
}

const char *lowering_choice(struct lowering *lowering, const graft_node *node)
{
    const struct candidate *candidate = choice_for(lowering, node)->candidate;
    return candidate ? candidate->step->pass->name : NULL;
}

char *lowering_describe_withheld(const struct step *step)
{
    if (step->awaits_allowance)
        return g_strdup_printf("%s changes results, so it needs the target's 'allow'", step->pass->name);
    return g_strdup_printf("%s is %s", step->pass->name, step->left_out_for ? "left out by --exact" : "disabled");
}

static char *describe_obstacle(struct lowering *lowering, const graft_node *node, const struct candidate *candidate)
{
    const struct choice *choice = choice_for(lowering, node);
    const char *pass = candidate->step->pass->name;
    if (candidate->step->disabled_by)
        return lowering_describe_withheld(candidate->step);
    g_autofree char *missing = NULL, *reason = NULL;
    struct search search = {.lowering = lowering, .missing_kind = &missing};
    if (was_tried(choice, candidate))
        reason = g_strdup(g_hash_table_lookup(choice->refusals, candidate->rule->rule));
    else
        follow(&(struct path){&search, candidate, NULL, MOST_STEPS - 1, false}, node, &reason);
    if (missing)
        return g_strdup_printf("%s would not help, since %s", pass, missing);
    return g_strdup_printf("%s declines, since %s", pass, reason ? reason : "the search for a way is too long");
}

json_t *lowering_obstacles(struct lowering *lowering, const graft_node *node)
{
    const GArray *candidates = candidates_for(lowering, node);
    json_t *obstacles = json_array();
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        /* A lowering of any op has nothing to say about most. */
        if (pattern_starts_at(candidate->rule->pattern, &OP_NAME("*")))
            continue;
        g_autofree char *obstacle = describe_obstacle(lowering, node, candidate);
        json_array_append_new(obstacles, text_to_json(obstacle));
    }
    return obstacles;
}
