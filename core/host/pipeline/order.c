/* Putting a plan's steps in order. */
#include "core/host/pipeline/plan.h"

#define FOR_EACH_CONSTRAINT(rule, step)                                                                                \
    for (const struct constraint *(rule) = (step)->constraints; (rule); (rule) = (rule)->next)

struct edge {
    const struct step *from, *to;
    const char *declarer;
};

/* A pass's enabled step in the earliest stage, or in the latest; NULL if it does not run. `outcomes` may be NULL. */
static const struct step *outermost(const graft_plan *plan, const struct stage_outcome *outcomes, const char *pass,
                                    bool latest)
{
    const struct step *found = NULL;
    for (const struct step *step = plan_last_step(plan, pass); step; step = step->earlier) {
        if (step->disabled_by || plan_stage_of(plan, step)->lowers || (outcomes && outcomes[step->stage].is_skipped))
            continue;
        if (!found || (latest ? step->stage > found->stage : step->stage < found->stage))
            found = step;
    }
    return found;
}

/* The constraint between the two steps that come closest to meeting it. Either end is NULL if its pass does not run. */
static struct edge edge_across_stages(const graft_plan *plan, const struct stage_outcome *outcomes,
                                      const struct step *step, const struct constraint *rule)
{
    const char *own = step->pass->name;
    return (struct edge){outermost(plan, outcomes, rule->before ? own : rule->other, false),
                         outermost(plan, outcomes, rule->before ? rule->other : own, true), rule->declarer};
}

static bool is_broken(struct edge edge)
{
    return edge.from && edge.to && edge.to->stage < edge.from->stage;
}

static const struct condition *condition_of(const graft_plan *plan, const struct step *step)
{
    return plan_stage_of(plan, step)->condition;
}

/* The step of the edge's later pass that its first step must precede, whatever is skipped: the latest one that runs
 * whenever the first does, or else the earliest. */
static const struct step *latest_certain(const graft_plan *plan, struct edge edge)
{
    const struct step *found = outermost(plan, NULL, edge.to->pass->name, false);
    for (const struct step *step = plan_last_step(plan, edge.to->pass->name); step; step = step->earlier)
        if (!step->disabled_by && step->stage > found->stage &&
            condition_implies(condition_of(plan, edge.from), condition_of(plan, step)))
            found = step;
    return found;
}

/* Moves the edge's first step to the stage of the other, or to a new one before it if their conditions differ. */
static bool mend(graft_plan *plan, struct edge edge)
{
    if (!edge.from || !edge.to)
        return false;
    edge.to = latest_certain(plan, edge);
    if (!is_broken(edge) || edge.from->earliest_stage > edge.to->stage)
        return false;
    int stage = edge.to->stage;
    if (condition_of(plan, edge.from) != condition_of(plan, edge.to)) {
        if (plan->stages->len >= 2 * MAX_STAGES) /* two steps that each must precede the other */
            return false;
        plan_insert_stage(plan, stage, NULL, condition_of(plan, edge.from));
    }
    ((struct step *)edge.from)->stage = stage;
    return true;
}

void plan_settle(graft_plan *plan)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (guint i = 0; i < plan->steps->len; i++) {
            const struct step *step = plan->steps->pdata[i];
            FOR_EACH_CONSTRAINT(rule, step)
            {
                moved |= mend(plan, edge_across_stages(plan, NULL, step, rule));
            }
        }
    }
}

static const char *stage_name(const graft_plan *plan, const struct step *step)
{
    return plan_stage_of(plan, step)->name;
}

static void append_edge(GString *text, const struct edge *edge)
{
    g_string_append_printf(text, "\n  %s before %s (declared by %s)", edge->from->pass->name, edge->to->pass->name,
                           edge->declarer);
}

bool plan_check_order_of(const graft_plan *plan, const struct stage_outcome *outcomes, graft_error **error)
{
    g_autoptr(GString) edges = g_string_new(NULL);
    const graft_config *place = NULL;
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        FOR_EACH_CONSTRAINT(rule, step)
        {
            struct edge edge = edge_across_stages(plan, outcomes, step, rule);
            if (!is_broken(edge) || (step != edge.from && step != edge.to && step->earlier))
                continue;
            if (!outcomes && !conditions_nest(condition_of(plan, edge.from), condition_of(plan, edge.to)))
                continue;
            place = place ? place : edge.from->place;
            append_edge(edges, &edge);
            g_string_append_printf(edges, ", but stage '%s' runs after stage '%s'", stage_name(plan, edge.from),
                                   stage_name(plan, edge.to));
        }
    }
    return !place || graft_config_fail(place, 0, error, "the stages go against the order of passes:%s", edges->str);
}

/* Sorting within stages. Arrays go by a step's index. */
struct sorter {
    graft_plan *plan;
    GArray **incoming; /* of struct edge */
    guint *met;        /* how many of those are known to be met */
    bool *placed;
};

static void collect_edges(const struct sorter *sorter, const struct step *step)
{
    FOR_EACH_CONSTRAINT(rule, step)
    {
        for (const struct step *other = plan_last_step(sorter->plan, rule->other); other; other = other->earlier) {
            if (other->stage != step->stage || other == step)
                continue;
            struct edge edge = {rule->before ? step : other, rule->before ? other : step, rule->declarer};
            g_array_append_val(sorter->incoming[edge.to->index], edge);
        }
    }
}

/* An edge from a step that is not placed yet, or NULL. */
static const struct edge *unmet_edge(const struct sorter *sorter, const struct step *step)
{
    const GArray *edges = sorter->incoming[step->index];
    for (guint *met = &sorter->met[step->index]; *met < edges->len; ++*met)
        if (!sorter->placed[g_array_index(edges, struct edge, *met).from->index])
            return &g_array_index(edges, struct edge, *met);
    return NULL;
}

static bool fail_on_cycle(const struct sorter *sorter, const struct step *stuck, graft_error **error)
{
    /* Walking back for as many steps as there are must end inside the cycle. */
    for (guint i = 0; i < sorter->plan->steps->len; i++)
        stuck = unmet_edge(sorter, stuck)->from;
    g_autoptr(GPtrArray) cycle = g_ptr_array_new();
    for (const struct step *step = stuck; !cycle->len || step != stuck; step = unmet_edge(sorter, step)->from)
        g_ptr_array_add(cycle, (void *)unmet_edge(sorter, step));
    g_autoptr(GString) edges = g_string_new(NULL);
    for (guint i = cycle->len; i-- > 0;)
        append_edge(edges, cycle->pdata[i]);
    return graft_config_fail(stuck->place, 0, error, "the order of passes in stage '%s' is a cycle:%s",
                             stage_name(sorter->plan, stuck), edges->str);
}

/* Always takes the first step, as written, that nothing holds back. */
static bool sort_stage(const struct sorter *sorter, int stage, GPtrArray *sorted, graft_error **error)
{
    for (;;) {
        struct step *ready = NULL;
        const struct step *stuck = NULL;
        for (guint i = 0; !ready && i < sorter->plan->steps->len; i++) {
            struct step *step = sorter->plan->steps->pdata[i];
            if (step->stage != stage || sorter->placed[i])
                continue;
            if (unmet_edge(sorter, step))
                stuck = stuck ? stuck : step;
            else
                ready = step;
        }
        if (!ready)
            return !stuck || fail_on_cycle(sorter, stuck, error);
        sorter->placed[ready->index] = true;
        g_ptr_array_add(sorted, ready);
    }
}

bool plan_order(graft_plan *plan, graft_error **error)
{
    guint count = plan->steps->len;
    struct sorter sorter = {plan, ARENA_NEW(&plan->arena, GArray *, count + 1),
                            ARENA_NEW(&plan->arena, guint, count + 1), ARENA_NEW(&plan->arena, bool, count + 1)};
    for (guint i = 0; i < count; i++)
        sorter.incoming[i] = g_array_new(false, false, sizeof(struct edge));
    for (guint i = 0; i < count; i++)
        collect_edges(&sorter, plan->steps->pdata[i]);

    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    bool fine = plan_check_order_of(plan, NULL, error);
    for (guint stage = 0; fine && stage < plan->stages->len; stage++)
        fine = sort_stage(&sorter, (int)stage, sorted, error);
    for (guint i = 0; i < count; i++)
        g_array_unref(sorter.incoming[i]);
    for (guint i = 0; fine && i < count; i++) {
        plan->steps->pdata[i] = sorted->pdata[i];
        ((struct step *)sorted->pdata[i])->index = (int)i;
    }
    return fine;
}
