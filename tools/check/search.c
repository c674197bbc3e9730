/* A pass is tried on its cases, on instances drawn from each rule's pattern, on all small shapes, and then on mutations
 * of the instances on which it fired or nearly did. */
#include "tools/check/search.h"
#include "tools/check/features.h"
#include "tools/check/mutate.h"
#include "tools/check/shrink.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

#include <graft/describe.h>

enum {
    USUAL_INSTANCES = 1000,
    SMALL_SHAPES = 1 + 3 + 9 + 27, /* of rank 0 to 3, with extents 1 to 3 */
    FIRST_DRAWS = 200,             /* for each rule */
    DRAWS_TO_FIRE = 8000,
    COMMON_REASON = DRAWS_TO_FIRE / 25,
    ATTEMPTS_PER_INSTANCE = 40,
    ATTEMPTS_TO_FIRE = 20000,
    MOST_FIRED_IN_VAIN = 2000,
    ENOUGH_FAILURES = 100,
    ATTEMPTS_AFTER_FAILURE = 4000,
    MOST_KEPT = 256, /* in each list of instances */
    MOST_NODES = 64, /* of a mutation that is varied further */
    MOST_LOOP_TESTS = 48,
};

int64_t count_held(const struct search *search)
{
    return search->counts[HELD] + search->counts[HELD_BUT_FOR_EXTREMES];
}

static void note_reason(void *data, const graft_pass *pass, const graft_rule *rule, const graft_node *node,
                        const char *reason)
{
    (void)pass, (void)rule, (void)node;
    struct search *search = data;
    g_autofree char *kind = g_strdelimit(g_strdup(reason), G_CSET_DIGITS, '0');
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(search->reasons, kind)) + 1;
    if (count == 1 && g_hash_table_size(search->reasons) >= 4 * MOST_KEPT)
        return;
    g_hash_table_insert(search->reasons, g_steal_pointer(&kind), GUINT_TO_POINTER(count));
    if (count == 1) {
        search->has_new_reason = true;
        generator_learn(&search->generator, reason);
    }
    /* A rare reason, or that of a mutation, seldom tells what keeps the rule from firing. */
    if (!search->last_reason || (count == COMMON_REASON && !search->is_mutating)) {
        g_free(search->last_reason);
        search->last_reason = g_strdup(reason);
    }
}

/* Keeps a copy with a chance that leaves the list a fair sample of the `count` that were offered. */
static void keep(struct search *search, GPtrArray *list, int64_t count, const struct instance *instance)
{
    guint at = list->len < MOST_KEPT ? list->len : (guint)draw_index(&search->generator, (size_t)count);
    if (at >= MOST_KEPT || instance->main->nodes->len > MOST_NODES)
        return;
    if (at < list->len)
        g_ptr_array_remove_index_fast(list, at);
    g_ptr_array_add(list, instance_copy(instance));
}

static void note_example(struct example *example, const struct instance *instance, uint64_t seed, const char *message)
{
    if (!example->count++)
        *example = (struct example){1, instance_copy(instance), seed, g_strdup(message)};
}

static void note_failure(struct search *search, const struct instance *instance, struct trial *trial)
{
    shrink_inputs(trial);
    g_ptr_array_add(search->failures, failure_features(search->candidate.pass, instance, trial->finding));
}

static void note_held(struct search *search, const struct instance *instance, struct trial *trial)
{
    int64_t held = count_held(search);
    keep(search, search->held, held, instance);
    int rules_fired = 0;
    for (int i = 0; i < search->candidate.rule_count; i++)
        rules_fired += trial->rewrites[i] > 0;
    for (int i = 0; i < search->candidate.rule_count; i++) {
        struct rule_search *rule = &search->rules[i];
        rule->held += trial->rewrites[i] > 0;
        /* What a rule matches only in the result of another cannot be mutated. */
        if (trial->rewrites[i] && (rules_fired == 1 || !rule->parents->len))
            keep(search, rule->parents, rule->held, instance);
    }
    /* The first few, and then ever fewer. */
    if (!search->simplify || search->loop.count || held < search->loop_tests * search->loop_tests / 2 ||
        search->loop_tests == MOST_LOOP_TESTS)
        return;
    search->loop_tests++;
    g_autofree char *passes = find_loop(&search->candidate, instance, trial, search->simplify);
    if (passes)
        note_example(&search->loop, instance, 0, passes);
}

static bool is_done_for(const struct search *search)
{
    return search->counts[REFUTED] >= ENOUGH_FAILURES || search->candidate.watch->has_hung;
}

/* If the matched nodes seldom run, mutations find the instances in which they need not, as in a branch not taken. */
static bool may_hold_vacuously(const struct search *search, const struct trial *trial)
{
    if (trial->outcome < HELD || trial->outcome == REFUTED || search->counts[REFUTED])
        return false;
    for (int i = 0; i < search->candidate.rule_count; i++)
        if (trial->rewrites[i] && search->rules[i].fired > 2 * search->rules[i].held)
            return true;
    return false;
}

/* Returns whether the pass fired. An instance counts only once. */
static bool attempt(struct search *search, const struct instance *instance)
{
    uint64_t hash = instance ? instance_hash(instance) : 0;
    if (!instance || is_done_for(search) || !g_hash_table_add(search->seen, GSIZE_TO_POINTER(hash)))
        return false;
    search->has_new_reason = false;
    uint64_t seed = hash + (uint64_t)search->settings->seed;
    g_auto(owned_trial) trial = trial_run(&search->candidate, instance, seed);
    if (may_hold_vacuously(search, &trial) && !runs_whole(search->candidate.host, instance, seed))
        trial_conclude(&trial, NOT_COMPARED, DOES_NOT_RUN);
    search->counts[trial.outcome]++;
    for (int i = 0; i < search->candidate.rule_count; i++) {
        search->rules[i].fired += trial.rewrites[i] > 0;
        search->rules[i].changes_model |= trial.rewrites[i] && trial.outcome == UNPROMISED;
    }
    if (trial.outcome >= STOPPED)
        note_example(&search->examples[trial.outcome], instance, seed, trial.message);
    if (trial.outcome == REFUTED)
        note_failure(search, instance, &trial);
    else if (trial.outcome >= HELD)
        note_held(search, instance, &trial);
    else if (search->has_new_reason || trial.outcome == NOT_COMPARED)
        keep(search, search->near_misses, 4 * MOST_KEPT, instance);
    return trial.outcome > STOPPED;
}

/* Where the pass fires, the instance is tried again with dynamic axes, and now and then in other surroundings. */
static bool attempt_in_settings(struct search *search, const struct instance *instance)
{
    if (!attempt(search, instance))
        return false;
    g_autoptr(owned_instance) dynamic = instance_copy(instance);
    make_dynamic(&search->generator, dynamic);
    attempt(search, dynamic);
    if (draw_chance(&search->generator, 25)) {
        g_autoptr(owned_instance) surrounded = instance_copy(instance);
        surround(&search->generator, surrounded);
        attempt(search, surrounded);
    }
    return true;
}

/* Instances from patterns */

static void draw_from(struct search *search, int index, struct profile *profile)
{
    struct rule_search *rule = &search->rules[index];
    bool has_defaults = search->candidate.pass->rules[index]->flags & GRAFT_RULE_DEFAULT_ATTRIBUTES;
    g_autoptr(owned_instance) instance = expand_pattern(&search->generator, rule->pattern, has_defaults, profile);
    int64_t fired = rule->fired;
    search->has_new_reason = false;
    if (instance)
        instance->variant = draw_index(&search->generator, search->candidate.variants->len);
    attempt_in_settings(search, instance);
    rule->draws++;
    rule->matches += rule->fired > fired;
    struct profile drawn = {.opset = profile->opset, .base = profile->base};
    if (rule->fired > fired)
        rule->profile = drawn;
    else if (!rule->fired && search->has_new_reason)
        g_array_append_val(rule->near_profiles, drawn);
}

/* Part of the profile is often taken from the last draw that fired, since few suit a rule with many conditions. */
static void draw_instance(struct search *search, int index)
{
    struct generator *generator = &search->generator;
    const struct rule_search *rule = &search->rules[index];
    struct profile profile = draw_profile(generator, rule->pattern);
    graft_dtype dtype = rule->matches && draw_chance(generator, 30) ? rule->profile.base.dtype : profile.base.dtype;
    if (rule->matches && draw_chance(generator, 30))
        profile.opset = rule->profile.opset;
    if (rule->matches && draw_chance(generator, 30))
        profile.base = rule->profile.base;
    profile.base.dtype = dtype;
    draw_from(search, index, &profile);
}

/* For a rule with narrow conditions. A new reason for declining shows that one more of them was met, so each draw
 * changes one thing in a profile that gave one. */
static void approach_conditions(struct search *search, int index)
{
    struct generator *generator = &search->generator;
    const struct rule_search *rule = &search->rules[index];
    const GArray *near = rule->near_profiles;
    for (int draw = 0; draw < DRAWS_TO_FIRE && !rule->fired; draw++) {
        struct profile fresh = draw_profile(generator, rule->pattern), profile = fresh;
        long double threshold = draw_threshold(generator, true, 1);
        int kind = draw_index(generator, 5);
        if (kind > 0 && near->len)
            profile = g_array_index(near, struct profile, draw_index(generator, near->len));
        if (kind <= 1)
            profile.base.dtype = fresh.base.dtype;
        else if (kind == 2)
            profile.opset = fresh.opset;
        else if (threshold >= 0 && threshold <= MOST_ELEMENTS)
            profile.base.extents[draw_index(generator, (size_t)profile.base.rank)] = (int64_t)threshold;
        draw_from(search, index, &profile);
    }
}

static struct form small_shape(int index)
{
    struct form form = {0};
    for (; index > 0; index = (index - 1) / 3)
        form_insert_axis(&form, 0, (index - 1) % 3 + 1);
    return form;
}

/* Every pair of small shapes for the first two leaves, or a sample if fewer instances than usual are wanted. A failure
 * ends it, since so many like instances would hide what failures have in common. */
static void sweep_shapes(struct search *search, int index)
{
    const struct rule_search *rule = &search->rules[index];
    bool has_two_leaves = false;
    for (int pair = 0; pair < SMALL_SHAPES * (has_two_leaves ? SMALL_SHAPES : 1) && !search->counts[REFUTED]; pair++) {
        if (pair >= SMALL_SHAPES && draw_index(&search->generator, USUAL_INSTANCES) >= search->settings->instances)
            continue;
        struct profile profile = rule->profile;
        profile.forced[0] = small_shape(pair % SMALL_SHAPES);
        profile.forced[1] = small_shape((pair + pair / SMALL_SHAPES) % SMALL_SHAPES);
        profile.forced_count = 2;
        draw_from(search, index, &profile);
        has_two_leaves |= !profile.forced_count;
    }
}

/* Mutations */

static const struct instance *pick_parent(struct search *search, const struct rule_search *rule)
{
    struct generator *generator = &search->generator;
    const GPtrArray *const lists[] = {rule->parents, rule->parents, search->seeds, search->seeds, search->near_misses};
    size_t first = (size_t)draw_index(generator, G_N_ELEMENTS(lists));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[(first + i) % G_N_ELEMENTS(lists)]->len)
            return draw_item(generator, lists[(first + i) % G_N_ELEMENTS(lists)]);
    return NULL;
}

static void mutate_instance(struct search *search, const struct instance *parent)
{
    struct generator *generator = &search->generator;
    g_autoptr(owned_instance) instance = instance_copy(parent);
    /* There ops have the most types and attributes to mutate. */
    if (draw_chance(generator, 15))
        change_opset(generator, instance, newest_opset(generator));
    for (int count = DRAW_ONE_OF(generator, int, 1, 1, 1, 2, 2, 3); count > 0; count--) {
        if (draw_chance(generator, 25))
            surround(generator, instance);
        else
            mutate(generator, instance);
    }
    if (draw_chance(generator, 10))
        instance->variant = draw_index(generator, search->candidate.variants->len);
    if (repair(generator, instance))
        attempt(search, instance);
}

/* Goes on until the rule has held on so many further instances, or that looks hopeless. */
static void vary(struct search *search, int index, int64_t wanted)
{
    const struct rule_search *rule = &search->rules[index];
    int64_t enough = rule->held + wanted, attempts = ATTEMPTS_PER_INSTANCE * wanted;
    /* A rule has a fair chance to fire, however few instances are wanted. */
    int64_t chances = ATTEMPTS_TO_FIRE - rule->draws;
    for (int64_t count = 0; count < (rule->fired ? attempts : chances); count++) {
        if (search->counts[REFUTED])
            attempts = MIN(attempts, count + ATTEMPTS_AFTER_FAILURE);
        bool is_hopeless = !rule->held && (rule->changes_model || rule->fired > MOST_FIRED_IN_VAIN);
        if (is_done_for(search) || rule->held >= enough || is_hopeless)
            return;
        const struct instance *parent = pick_parent(search, rule);
        int percent = rule->matches * 20 > rule->draws ? 25 : 10;
        if (rule->pattern && (!parent || draw_chance(&search->generator, percent)))
            draw_instance(search, index);
        else if (parent)
            mutate_instance(search, parent);
    }
}

static void run_search(struct search *search)
{
    for (guint i = 0; i < search->seeds->len; i++)
        attempt_in_settings(search, search->seeds->pdata[i]);
    for (int i = 0; i < search->candidate.rule_count; i++) {
        for (int draw = 0; search->rules[i].pattern && draw < MIN(FIRST_DRAWS, search->settings->instances); draw++)
            draw_instance(search, i);
        if (search->rules[i].pattern)
            approach_conditions(search, i);
        if (search->rules[i].matches)
            sweep_shapes(search, i);
    }
    search->is_mutating = true;
    int wanted = search->settings->instances;
    for (int i = 0; i < search->candidate.rule_count; i++)
        vary(search, i, search->candidate.rule_count > 1 ? 1 + wanted / 2 : wanted);
    /* One instance may count for several rules, and a rule may have none. */
    for (int i = 0; i < search->candidate.rule_count; i++)
        if (search->rules[i].held)
            vary(search, i, wanted - count_held(search));
}

/* Setting up */

json_t *parse_description(char *text)
{
    json_t *json = text ? json_loads(text, 0, NULL) : NULL;
    free(text);
    return json;
}

static GPtrArray *new_instance_list(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)instance_free);
}

static void clear_variant(void *variant)
{
    g_strfreev(((struct variant *)variant)->sets);
}

static void search_init(struct search *search)
{
    const graft_pass *pass = search->candidate.pass;
    while (pass->rules && pass->rules[search->candidate.rule_count])
        search->candidate.rule_count++;
    search->candidate.variants = g_array_new(false, false, sizeof(struct variant));
    g_array_set_clear_func(search->candidate.variants, clear_variant);
    search->candidate.explainer = note_reason;
    search->candidate.explainer_data = search;
    search->generator.host = search->candidate.host;
    search->generator.ops = search->candidate.ops;
    generator_seed(&search->generator, g_str_hash(pass->name) + (guint32)search->settings->seed);
    search->rules = g_new0(struct rule_search, search->candidate.rule_count);
    for (int i = 0; i < search->candidate.rule_count; i++) {
        search->rules[i].pattern = parse_description(graft_pattern_json(pass->rules[i]->pattern));
        search->rules[i].parents = new_instance_list();
        search->rules[i].near_profiles = g_array_new(false, false, sizeof(struct profile));
        generator_learn(&search->generator, search->rules[i].pattern ? pass->rules[i]->pattern : "");
    }
    search->seeds = new_instance_list();
    search->near_misses = new_instance_list();
    search->held = new_instance_list();
    search->pipelines = g_ptr_array_new_with_free_func((GDestroyNotify)graft_pipeline_free);
    search->plans = g_ptr_array_new_with_free_func((GDestroyNotify)graft_plan_free);
    search->failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    search->seen = g_hash_table_new(NULL, NULL);
    search->reasons = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void example_clear(struct example *example)
{
    instance_free(example->instance);
    g_free(example->message);
}

static void search_clear(struct search *search)
{
    for (int i = 0; i < search->candidate.rule_count; i++) {
        json_decref(search->rules[i].pattern);
        g_ptr_array_unref(search->rules[i].parents);
        g_array_unref(search->rules[i].near_profiles);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(search->examples); i++)
        example_clear(&search->examples[i]);
    example_clear(&search->loop);
    GPtrArray *lists[] = {search->seeds, search->near_misses, search->held,
                          search->plans, search->pipelines,   search->failures};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_hash_table_unref(search->seen);
    g_hash_table_unref(search->reasons);
    g_array_unref(search->candidate.variants);
    generator_clear(&search->generator);
    g_free(search->rules);
    g_free(search->last_reason);
}

json_t *check_pass(struct candidate candidate, const graft_plan *plan, int index, const json_t *step,
                   const struct check_settings *settings)
{
    const graft_pass *pass = graft_plan_pass(plan, index);
    candidate.pass = pass;
    struct search search = {.settings = settings, .step = step, .candidate = candidate};
    search_init(&search);
    load_seeds(&search, plan, index);
    search.generator.promise = g_array_index(search.candidate.variants, struct variant, 0).promise;
    /* A pass with one of these flags has a single turn, or a stage of its own. */
    bool may_loop = !(pass->flags & (GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_JOINS_LAST));
    g_autoptr(graft_pipeline) pipeline = may_loop ? graft_pipeline_load("simplify", NULL) : NULL;
    g_autoptr(graft_plan) simplify = pipeline ? graft_plan_new(candidate.host, pipeline, NULL) : NULL;
    search.simplify = simplify;
    run_search(&search);
    json_t *entry = report_search(&search);
    search_clear(&search);
    return entry;
}
