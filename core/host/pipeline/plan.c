/* Deciding which passes run, and with what options. */
#include "core/host/pipeline/plan.h"
#include "core/host/pipeline/options.h"
#include "core/host/target/target.h"
#include "core/loader/provided.h"
#include "core/rewrite/rewrite.h"

struct step *plan_last_step(const graft_plan *plan, const char *pass)
{
    return g_hash_table_lookup(plan->by_pass, pass);
}

static struct stage *stage_at(const graft_plan *plan, int index)
{
    return plan->stages->pdata[index];
}

const struct stage *plan_stage_of(const graft_plan *plan, const struct step *step)
{
    return stage_at(plan, step->stage);
}

struct stage *plan_insert_stage(graft_plan *plan, int place, const char *name, const struct condition *condition)
{
    struct stage *stage = ARENA_NEW(&plan->arena, struct stage, 1);
    stage->name = name ? name : arena_printf(&plan->arena, "stage-%u", plan->stages->len + 1);
    stage->condition = condition;
    g_ptr_array_insert(plan->stages, place, stage);
    for (guint i = 0; i < plan->steps->len; i++) {
        struct step *step = plan->steps->pdata[i];
        bool is_listed = !step->origin;
        step->earliest_stage += is_listed ? step->stage >= place : step->earliest_stage > place;
        step->stage += step->stage >= place;
    }
    return stage;
}

static void constrain(graft_plan *plan, struct step *step, const char *other, bool before, const char *declarer)
{
    struct constraint **end = &step->constraints;
    for (; *end; end = &(*end)->next)
        if ((*end)->before == before && g_str_equal((*end)->other, other))
            return;
    *end = ARENA_NEW(&plan->arena, struct constraint, 1);
    **end = (struct constraint){.other = other, .before = before, .declarer = declarer};
}

static void constrain_as_declared(graft_plan *plan, struct step *step)
{
    const graft_pass *pass = step->pass;
    const struct inline_pass *own = g_hash_table_lookup(plan->defined, pass->name);
    const char *declarer = own ? config_place(&plan->arena, own->entry)
                               : arena_printf(&plan->arena, "plugin %s", step->registration->plugin->name);
    for (const char *const *other = pass->run_before; *other; other++)
        constrain(plan, step, *other, true, declarer);
    for (const char *const *other = pass->run_after; *other; other++)
        constrain(plan, step, *other, false, declarer);
    for (const char *const *other = pass->required; *other; other++)
        constrain(plan, step, *other, false, declarer);
}

struct step *plan_add_step(graft_plan *plan, const graft_config *name, int earliest_stage, int stage,
                           graft_error **error)
{
    const struct registration *registration = plan_find_pass(plan, name, error);
    if (!registration)
        return NULL;
    const graft_pass *pass = registration->descriptor;
    struct step *step = ARENA_NEW(&plan->arena, struct step, 1);
    *step = (struct step){
        .pass = pass,
        .registration = registration,
        .place = name,
        .options = options_new(&plan->arena, pass, name, error),
        .promise = pass->promise,
        .stage = stage,
        .earliest_stage = earliest_stage,
        .index = (int)plan->steps->len,
        .earlier = plan_last_step(plan, pass->name),
    };
    g_ptr_array_add(plan->steps, step);
    g_hash_table_insert(plan->by_pass, (char *)pass->name, step);
    constrain_as_declared(plan, step);
    return step->options ? step : NULL;
}

static bool constrain_as_written(graft_plan *plan, struct step *step, const graft_config *names, bool before,
                                 graft_error **error)
{
    for (int i = 0; i < config_list_count(names); i++) {
        const graft_config *name = config_list_item(names, i);
        if (!plan_find_pass(plan, name, error))
            return false;
        if (g_str_equal(name->text, step->pass->name))
            return graft_config_fail(name, 0, error, "%s cannot run %s itself", name->text,
                                     before ? "before" : "after");
        constrain(plan, step, name->text, before, config_place(&plan->arena, name));
    }
    return true;
}

static bool apply_entry(graft_plan *plan, struct step *step, const graft_config *entry, graft_error **error)
{
    const graft_config *enabled = graft_config_get(entry, "enabled");
    bool is_enabled = true;
    if (enabled && !config_to_bool(enabled, &is_enabled))
        return config_mismatch(enabled, "'enabled'", "true or false", error);
    step->disabled_by = is_enabled ? NULL : enabled;
    if (entry_expects_rewrites(entry))
        step->expected_by = config_find_key(entry, "expect");
    return options_merge(&plan->arena, step->pass, step->options, graft_config_get(entry, "options"), error) &&
           constrain_as_written(plan, step, graft_config_get(entry, "run_before"), true, error) &&
           constrain_as_written(plan, step, graft_config_get(entry, "run_after"), false, error);
}

static bool add_listed_stage(graft_plan *plan, const struct document *document, const graft_config *map,
                             graft_error **error)
{
    if (plan->stages->len >= MAX_STAGES)
        return graft_config_fail(map, 0, error, "a pipeline may hold at most %d stages", MAX_STAGES);
    int stage = (int)plan->stages->len;
    const char *name = graft_config_text(graft_config_get(map, "name"));
    plan_insert_stage(plan, stage, name, plan->condition)->repeats = graft_config_bool(graft_config_get(map, "repeat"));
    const graft_config *entries = graft_config_get(map, "passes");
    for (int i = 0; i < graft_config_count(entries); i++) {
        const graft_config *pass = entry_name(entries->items[i]);
        struct step *step = plan_add_step(plan, pass, stage, stage, error);
        if (!step)
            return false;
        if (step->earlier && step->earlier->stage == stage)
            return graft_config_fail(pass, 0, error, "%s appears twice in one stage; use 'repeat' or a second stage",
                                     pass->text);
        const graft_config *entry = substitute_entry(&plan->parameters, document, entries->items[i], error);
        if (!entry || !apply_entry(plan, step, entry, error))
            return false;
    }
    return true;
}

/* Ahead of the stages from `first_stage` on, but for those that were put there in this way. */
static int add_stage_ahead(graft_plan *plan, int first_stage)
{
    int place = first_stage;
    while (place < (int)plan->stages->len && stage_at(plan, place)->is_ahead)
        place++;
    plan_insert_stage(plan, place, "first", plan->condition)->is_ahead = true;
    return place;
}

static int stage_to_join(graft_plan *plan, uint32_t flags, int first_stage)
{
    if (flags & GRAFT_PASS_JOINS_FIRST)
        return add_stage_ahead(plan, first_stage);
    if (flags & GRAFT_PASS_JOINS_LAST) {
        int last = (int)plan->stages->len;
        plan_insert_stage(plan, last, "last", plan->condition)->is_behind = true;
        return last;
    }
    int stage = (int)plan->stages->len - 1;
    while (stage > first_stage && stage_at(plan, stage)->is_behind)
        stage--;
    /* A pass that joins does not take on a stage's condition. */
    if (stage >= first_stage && stage_at(plan, stage)->condition == plan->condition)
        return stage;
    plan_insert_stage(plan, stage + 1, NULL, plan->condition);
    return stage + 1;
}

static struct step *join(graft_plan *plan, const graft_config *name, int first_stage, int stage, graft_error **error)
{
    struct step *step = plan_add_step(plan, name, first_stage, stage, error);
    if (step)
        step->origin = arena_printf(&plan->arena, "added by %s", config_place(&plan->arena, name));
    return step;
}

/* The last step of the entry's pass in the stages from `first_stage` on. If there is none, one joins them. */
static struct step *find_or_join(graft_plan *plan, const graft_config *entry, int first_stage, graft_error **error)
{
    const graft_config *name = entry_name(entry);
    struct step *step = plan_last_step(plan, name->text);
    if (step && step->stage >= first_stage)
        return step;
    const struct registration *registration = plan_find_pass(plan, name, error);
    if (!registration)
        return NULL;
    uint32_t flags = graft_config_get(entry, "run_after") ? 0 : ((const graft_pass *)registration->descriptor)->flags;
    return join(plan, name, first_stage, stage_to_join(plan, flags, first_stage), error);
}

static bool add_prepended(graft_plan *plan, graft_error **error)
{
    const GPtrArray *entries = plan->pipeline->prepended;
    for (guint i = 0; i < entries->len; i++) {
        int stage = add_stage_ahead(plan, 0);
        struct step *step = join(plan, entry_name(entries->pdata[i]), stage, stage, error);
        if (!step || !apply_entry(plan, step, entries->pdata[i], error))
            return false;
        step->is_asked_for = true;
    }
    return true;
}

static bool amend(graft_plan *plan, const struct document *document, int first_stage, graft_error **error)
{
    const graft_config *entries = graft_config_get(document->root, "passes");
    for (int i = 0; i < graft_config_count(entries); i++) {
        const graft_config *entry = substitute_entry(&plan->parameters, document, entries->items[i], error);
        struct step *step = entry ? find_or_join(plan, entry, first_stage, error) : NULL;
        if (!step)
            return false;
        for (; step && step->stage >= first_stage; step = step->earlier)
            if (!apply_entry(plan, step, entry, error))
                return false;
    }
    return true;
}

static void keep(graft_plan *plan, const graft_config *names)
{
    for (int i = 0; i < config_list_count(names); i++) {
        struct kept kept = {config_list_item(names, i)->text, plan->condition};
        g_array_append_val(plan->keep, kept);
    }
}

static bool add_document(graft_plan *plan, const struct document *document, graft_error **error);

/* One item of `stages`: a stage, or all those of the file that it includes. */
static bool add_item(graft_plan *plan, const struct document *document, int index, graft_error **error)
{
    const graft_config *item = graft_config_item(graft_config_get(document->root, "stages"), index);
    const graft_config *when = config_find_value(item, "when");
    const struct condition *outer = plan->condition;
    if (when)
        plan->condition = condition_new(plan->host, &plan->parameters, document, when, outer, error);
    if (when && !plan->condition)
        return false;
    const struct document *included = document->included[index];
    bool is_added = included ? add_document(plan, included, error) : add_listed_stage(plan, document, item, error);
    plan->condition = outer;
    return is_added;
}

static bool add_document(graft_plan *plan, const struct document *document, graft_error **error)
{
    const graft_config *root = document->root;
    const graft_config *stages = graft_config_get(root, "stages");
    keep(plan, graft_config_get(root, "keep"));
    if (!document->base && !stages)
        return add_listed_stage(plan, document, root, error);
    int first_stage = (int)plan->stages->len;
    if (document->base && !(add_document(plan, document->base, error) && amend(plan, document, first_stage, error)))
        return false;
    for (int i = 0; i < graft_config_count(stages); i++)
        if (!add_item(plan, document, i, error))
            return false;
    return true;
}

/* The last word on a pass holds. */
static const struct toggle *last_toggle(const graft_plan *plan, const char *pass)
{
    const GArray *toggles = plan->pipeline->toggles;
    for (guint i = toggles->len; i-- > 0;)
        if (g_str_equal(g_array_index(toggles, struct toggle, i).pass->text, pass))
            return &g_array_index(toggles, struct toggle, i);
    return NULL;
}

const graft_config *plan_disabling_flag(const graft_plan *plan, const char *pass)
{
    const struct toggle *toggle = last_toggle(plan, pass);
    return toggle && !toggle->enabled ? toggle->pass : NULL;
}

static bool apply_toggles(graft_plan *plan, graft_error **error)
{
    const GArray *toggles = plan->pipeline->toggles;
    for (guint i = 0; i < toggles->len; i++) {
        const struct toggle *toggle = last_toggle(plan, g_array_index(toggles, struct toggle, i).pass->text);
        if (!plan_find_pass(plan, toggle->pass, error) ||
            (toggle->enabled && !find_or_join(plan, toggle->pass, 0, error)))
            return false;
        for (struct step *step = plan_last_step(plan, toggle->pass->text); step; step = step->earlier) {
            step->disabled_by = toggle->enabled ? NULL : toggle->pass;
            step->is_asked_for = toggle->enabled;
        }
    }
    return true;
}

bool plan_runs_ahead(const graft_plan *plan, const char *pass, const struct step *user)
{
    for (const struct step *step = plan_last_step(plan, pass); step; step = step->earlier)
        if (!step->disabled_by && step->stage <= user->stage &&
            condition_implies(plan_stage_of(plan, user)->condition, plan_stage_of(plan, step)->condition))
            return true;
    return false;
}

static bool pull_in(graft_plan *plan, const struct step *user, const char *name, graft_error **error)
{
    if (plan_runs_ahead(plan, name, user))
        return true;
    const graft_config *disabled_by = plan_disabling_flag(plan, name);
    for (const struct step *step = plan_last_step(plan, name); step; step = step->earlier)
        if (step->disabled_by &&
            conditions_nest(plan_stage_of(plan, user)->condition, plan_stage_of(plan, step)->condition))
            disabled_by = step->disabled_by;
    if (disabled_by)
        return graft_config_fail(disabled_by, 0, error, "%s cannot be disabled, since %s requires it", name,
                                 user->pass->name);
    if (!graft_host_pass(plan->host, name, NULL) && !g_hash_table_contains(plan->defined, name))
        return graft_config_fail(user->place, 0, error, "%s requires the pass '%s', which no plugin defines",
                                 user->pass->name, name);
    graft_config *place = config_new_at(&plan->arena, user->place, GRAFT_CONFIG_SCALAR, 0);
    place->text = name;
    struct step *step = plan_add_step(plan, place, 0, user->stage, error);
    if (step)
        step->origin = arena_printf(&plan->arena, "required by %s", user->pass->name);
    return step;
}

/* Settling can move a step ahead of what it requires, and what is pulled in has constraints of its own. */
static bool place_steps(graft_plan *plan, graft_error **error)
{
    for (guint count = 0; count != plan->steps->len;) {
        count = plan->steps->len;
        plan_settle(plan);
        for (guint i = 0; i < plan->steps->len; i++) {
            const struct step *step = plan->steps->pdata[i];
            for (const char *const *name = step->pass->required; *name && !step->disabled_by; name++)
                if (!pull_in(plan, step, *name, error))
                    return false;
        }
    }
    return true;
}

static bool apply_assignment(graft_plan *plan, const graft_config *assignment, graft_error **error)
{
    const char *text = assignment->text;
    const char *dot = strchr(text, '.');
    const char *equals = strchr(text, '=');
    if (!dot || !equals || equals < dot)
        return graft_config_fail(assignment, 0, error, "write it as PASS.OPTION=VALUE");
    graft_config *pass = config_new_at(&plan->arena, assignment, GRAFT_CONFIG_SCALAR, 0);
    graft_config *option = config_new_at(&plan->arena, assignment, GRAFT_CONFIG_SCALAR, 0);
    pass->text = arena_copy(&plan->arena, text, (size_t)(dot - text));
    option->text = arena_copy(&plan->arena, dot + 1, (size_t)(equals - dot - 1));
    if (!plan_find_pass(plan, pass, error))
        return false;
    struct step *step = plan_last_step(plan, pass->text);
    if (!step)
        return graft_config_fail(pass, 0, error, "%s is not in the pipeline; add --enable %s", pass->text, pass->text);
    /* The options of a pass that the pipeline lists are for that use of it, and not for the target's. */
    if (step->earlier && plan_stage_of(plan, step)->lowers)
        step = step->earlier;
    for (; step; step = step->earlier)
        if (!options_assign(&plan->arena, step->pass, step->options, option, equals + 1, error))
            return false;
    return true;
}

static bool prepare_step(graft_plan *plan, struct step *step, graft_error **error)
{
    const graft_pass *pass = step->pass;
    if (step->disabled_by)
        return true;
    if (pass->configure && !pass->configure(step->options, &step->promise, error))
        return graft_config_fail(step->place, 0, error, "%s refuses its options", pass->name);
    if (step->promise < 0 || step->promise > GRAFT_PROMISE_CHANGES_MODEL)
        return graft_config_fail(step->place, 0, error, "%s makes an unknown promise", pass->name);
    step->compiled = g_hash_table_lookup(plan->compiled, pass);
    if (step->compiled)
        return true;
    graft_error *fault = NULL;
    step->compiled = pass_compile(pass, step->registration->plugin->name, &fault);
    if (step->compiled)
        g_hash_table_insert(plan->compiled, (void *)pass, step->compiled);
    else
        graft_config_fail(step->place, 0, error, "%s", graft_error_message(fault));
    graft_error_free(fault);
    return step->compiled;
}

static bool resolve(graft_plan *plan, graft_error **error)
{
    const graft_pipeline *pipeline = plan->pipeline;
    if (!parameters_check_given(pipeline, error) || !plan_define_passes(plan, error) || !add_prepended(plan, error) ||
        !add_document(plan, pipeline->top, error) || !parameters_check_used(&plan->parameters, error) ||
        !apply_toggles(plan, error) || !place_steps(plan, error) || !plan_add_target(plan, error))
        return false;
    for (guint i = 0; i < pipeline->keep->len; i++)
        keep(plan, pipeline->keep->pdata[i]);
    for (guint i = 0; i < pipeline->assignments->len; i++)
        if (!apply_assignment(plan, pipeline->assignments->pdata[i], error))
            return false;
    if (!plan_order(plan, error))
        return false;
    for (guint i = 0; i < plan->steps->len; i++)
        if (!prepare_step(plan, plan->steps->pdata[i], error))
            return false;
    plan_withhold_lowerings(plan);
    if (pipeline->exact)
        plan_keep_exact(plan);
    return true;
}

static void free_compiled(void *compiled)
{
    compiled_pass_free(compiled);
}

graft_plan *graft_plan_new(const graft_host *host, const graft_pipeline *pipeline, graft_error **error)
{
    graft_plan *plan = g_new(graft_plan, 1);
    *plan = (graft_plan){
        .host = host,
        .pipeline = pipeline,
        .stages = g_ptr_array_new(),
        .steps = g_ptr_array_new(),
        .by_pass = g_hash_table_new(g_str_hash, g_str_equal),
        .defined = g_hash_table_new(g_str_hash, g_str_equal),
        .compiled = g_hash_table_new_full(NULL, NULL, NULL, free_compiled),
        .provided = provided_new(),
        .keep = g_array_new(false, false, sizeof(struct kept)),
        .parameters = {.arena = &plan->arena, .pipeline = pipeline, .used = g_hash_table_new(g_str_hash, g_str_equal)},
    };
    if (resolve(plan, error))
        return plan;
    graft_plan_free(plan);
    return NULL;
}

void graft_plan_free(graft_plan *plan)
{
    if (!plan)
        return;
    free(plan->json);
    target_free(plan->target);
    g_hash_table_unref(plan->parameters.used);
    g_hash_table_unref(plan->compiled);
    g_array_unref(plan->provided);
    g_array_unref(plan->keep);
    g_hash_table_unref(plan->defined);
    g_hash_table_unref(plan->by_pass);
    g_ptr_array_unref(plan->steps);
    g_ptr_array_unref(plan->stages);
    arena_clear(&plan->arena);
    g_free(plan);
}

const graft_pass *graft_plan_pass(const graft_plan *plan, int index)
{
    return (guint)index < plan->steps->len ? ((const struct step *)plan->steps->pdata[index])->pass : NULL;
}

/* Most runs never ask, so the text is made on demand. */
const char *graft_plan_json(const graft_plan *plan)
{
    G_LOCK_DEFINE_STATIC(describing);
    graft_plan *cache = (graft_plan *)plan;
    G_LOCK(describing);
    if (!cache->json)
        cache->json = plan_describe(cache);
    G_UNLOCK(describing);
    return plan->json;
}
