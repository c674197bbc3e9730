/* Offering a model's nodes to a pass's rules until none fires. */
#include "core/ir/infer/infer.h"
#include "core/rewrite/patch/patch.h"

/* A pass may rewrite this often for each node that the model started with. Past that, its rules are going in circles.
 */
enum { REWRITES_PER_NODE = 16, SPARE_REWRITES = 10000, RECENT_RULES = 8 };

struct compiled_pass {
    const graft_pass *pass;
    const char *plugin;
    struct arena arena;
    struct compiled_rule *rules;
    int rule_count;
};

struct driver {
    graft_match match;
    const struct compiled_pass *compiled;
    GPtrArray *rules_by_op; /* by op_name's index: a NULL-terminated array of the rules that can start there */
    bool *is_possible;      /* by rule: the model had the ops that its pattern needs when this sweep began */
    GPtrArray *worklist;
    int64_t budget;
    uint32_t last_old_node;
    const graft_rule *recent[RECENT_RULES];
};

static const char *rule_name(const graft_rule *rule)
{
    if (rule->name)
        return rule->name;
    return rule->pattern ? rule->pattern : "unnamed";
}

struct compiled_pass *pass_compile(const graft_pass *pass, const char *plugin, graft_error **error)
{
    struct compiled_pass *compiled = g_new0(struct compiled_pass, 1);
    compiled->pass = pass;
    compiled->plugin = arena_text(&compiled->arena, plugin);
    while (pass->rules && pass->rules[compiled->rule_count])
        compiled->rule_count++;
    compiled->rules = ARENA_NEW(&compiled->arena, struct compiled_rule, compiled->rule_count);
    for (int i = 0; i < compiled->rule_count; i++) {
        const graft_rule *rule = pass->rules[i];
        struct scanner scanner = {.text = rule->pattern, .at = rule->pattern, .arena = &compiled->arena};
        compiled->rules[i] = (struct compiled_rule){rule, rule->pattern ? pattern_parse(&scanner) : NULL};
        if (!scanner.failure && rule->rewrite)
            continue;
        if (scanner.failure)
            graft_error_set(error, GRAFT_BAD_USAGE, "plugin '%s', pass '%s', rule '%s': column %zu of the pattern: %s",
                            plugin, pass->name, rule_name(rule), scanner.failure_offset + 1, scanner.failure);
        else
            graft_error_set(error, GRAFT_BAD_USAGE, "plugin '%s', pass '%s', rule '%s': it has no callback", plugin,
                            pass->name, rule_name(rule));
        compiled_pass_free(compiled);
        return NULL;
    }
    return compiled;
}

uint32_t compiled_pass_flags(const struct compiled_pass *compiled)
{
    return compiled->pass->flags;
}

const struct compiled_rule *compiled_pass_rule(const struct compiled_pass *compiled, int index)
{
    return index < compiled->rule_count ? &compiled->rules[index] : NULL;
}

void compiled_pass_free(struct compiled_pass *compiled)
{
    if (compiled)
        arena_clear(&compiled->arena);
    g_free(compiled);
}

static void index_rules(struct driver *driver, const struct op_name *op)
{
    if ((guint)op->index >= driver->rules_by_op->len)
        g_ptr_array_set_size(driver->rules_by_op, op->index + 1);
    const struct compiled_pass *compiled = driver->compiled;
    const struct compiled_rule **rules = g_new0(const struct compiled_rule *, compiled->rule_count + 1);
    for (int i = 0, count = 0; i < compiled->rule_count; i++)
        if (driver->is_possible[i] && pattern_starts_at(compiled->rules[i].pattern, op))
            rules[count++] = &compiled->rules[i];
    driver->rules_by_op->pdata[op->index] = rules;
}

static inline const struct compiled_rule *const *rules_for(struct driver *driver, const struct op_name *op)
{
    if ((guint)op->index >= driver->rules_by_op->len || !driver->rules_by_op->pdata[op->index])
        index_rules(driver, op);
    return driver->rules_by_op->pdata[op->index];
}

static bool must_stop(const struct driver *driver)
{
    const struct pass_run *run = driver->match.run;
    return driver->match.mistake || run->rewrites == run->rewrite_limit || driver->budget < 0;
}

static bool runs_once(const struct driver *driver)
{
    return driver->compiled->pass->flags & GRAFT_PASS_ONCE;
}

/* Returns whether the graph has changed or the pass has failed: either ends the search at this node. */
static bool call_rule(void *data)
{
    graft_match *match = data;
    graft_patch *patch = &match->patch;
    int64_t rewrites = match->run->rewrites;
    patch_reset(patch);
    graft_outcome outcome = match->rule->rewrite(match, patch);
    if (outcome == GRAFT_FAILED)
        graft_blame(match, "it fails without a message");
    bool owes_answer = match->root && rewrites == match->run->rewrites;
    if (owes_answer && outcome != GRAFT_REWRITTEN)
        patch_refuse(patch, "the rule gives no reason");
    if (owes_answer || (outcome == GRAFT_REWRITTEN && patch_has_edits(patch)))
        graft_patch_commit(patch);
    patch_reset(patch);
    if (match->scratch->len)
        g_ptr_array_set_size(match->scratch, 0);
    match->called = true;
    for (int i = 0; match->run->tested_rules && i < match->run->pass->rule_count; i++)
        if (match->run->pass->rules[i].rule == match->rule)
            match->run->tested_rules[i] += match->run->rewrites - rewrites;
    return match->mistake || rewrites != match->run->rewrites;
}

static void offer(struct driver *driver, const graft_node *node)
{
    graft_match *match = &driver->match;
    struct matcher *matcher = &match->matcher;
    match->root = node;
    for (const struct compiled_rule *const *rule = rules_for(driver, node->op); *rule; rule++) {
        if (match->run->selects && !match->run->selects(match->run->data, (*rule)->rule, node))
            continue;
        if (!match_wants_reasons(match) && !matcher_may_match((*rule)->pattern, node))
            continue;
        match_select_rule(match, *rule);
        bool ended = matcher_run(matcher, node);
        g_autofree char *miss = g_steal_pointer(&matcher->miss);
        if (miss && !match->called)
            match_explain(match, node, matcher->miss_progress, miss);
        if (ended) {
            driver->recent[--driver->budget & (RECENT_RULES - 1)] = match->rule;
            return;
        }
    }
}

static void enqueue(struct driver *driver, graft_node *node)
{
    if (node->queued || node->state != LIVE || node->graph != driver->match.patch.graph ||
        !*rules_for(driver, node->op))
        return;
    node->queued = true;
    g_ptr_array_add(driver->worklist, node);
}

static void run_patterns(struct driver *driver, graft_graph *graph)
{
    enum { AHEAD = 8 };
    GPtrArray *touched = driver->match.touched, *worklist = driver->worklist;
    const GArray *nodes = graph_node_index(graph);
    for (guint i = 0; i < nodes->len; i++) {
        struct indexed_node entry = g_array_index(nodes, struct indexed_node, i);
        if (*rules_for(driver, entry.op) && (!runs_once(driver) || entry.node->id <= driver->last_old_node))
            g_ptr_array_add(worklist, entry.node);
    }
    for (guint i = 0; i < worklist->len; i++)
        ((graft_node *)worklist->pdata[i])->queued = true;
    for (guint next = 0; next < worklist->len; next++) {
        graft_node *node = worklist->pdata[next];
        node_prefetch(worklist->pdata[MIN(next + AHEAD, worklist->len - 1)]);
        node->queued = false;
        touched->len = 0;
        if (node->state == LIVE && !must_stop(driver))
            offer(driver, node);
        for (guint i = 0; i < touched->len && !runs_once(driver); i++)
            enqueue(driver, touched->pdata[i]);
    }
    worklist->len = 0;
}

static void run_whole_graph_rules(struct driver *driver)
{
    graft_graph *graph = driver->match.patch.graph;
    for (int i = 0; i < driver->compiled->rule_count && !must_stop(driver); i++) {
        if (driver->compiled->rules[i].pattern)
            continue;
        if (driver->match.run->promise == GRAFT_PROMISE_CHANGES_MODEL)
            driver->match.run->rewrite_limit = -1; /* half an edit is neither the old model nor the new */
        driver->match.root = NULL;
        driver->match.rule = driver->compiled->rules[i].rule;
        call_rule(&driver->match);
        driver->match.patch.graph = graph; /* the rule may have entered another */
        driver->match.touched->len = 0;
    }
}

/* Most patterns need an op that the model lacks. They are tried all the same if their near misses are wanted, or if no
 * later sweep would see an op that this one adds. Returns whether any is left. */
static bool choose_rules(struct driver *driver)
{
    bool tries_all = runs_once(driver) || match_wants_reasons(&driver->match), has_any = false;
    for (int i = 0; i < driver->compiled->rule_count; i++) {
        const struct pattern *pattern = driver->compiled->rules[i].pattern;
        driver->is_possible[i] = pattern && (tries_all || pattern_may_match(pattern, driver->match.model));
        has_any |= driver->is_possible[i];
    }
    return has_any;
}

static void sweep_graph(struct driver *driver, graft_graph *graph, bool whole_graph_rules, bool patterns)
{
    if (graph->state != LIVE || must_stop(driver))
        return;
    driver->match.patch.graph = graph;
    if (whole_graph_rules)
        run_whole_graph_rules(driver);
    if (patterns)
        run_patterns(driver, graph);
    if (!graph->nodes_with_bodies)
        return;
    g_autoptr(GPtrArray) bodies = g_ptr_array_new();
    /* What an unknown op expects of its bodies is not known, so only a change of opset, which must, enters them. */
    bool enters_all = match_changes_opset(&driver->match);
    FOR_EACH_NODE(node, graph)
        for (int i = 0; i < node->details->body_count && (node->definition || enters_all) && !node->kept; i++)
            g_ptr_array_add(bodies, node->details->bodies[i]);
    for (guint i = 0; i < bodies->len; i++)
        sweep_graph(driver, bodies->pdata[i], whole_graph_rules, patterns);
}

static void sweep(struct driver *driver, bool whole_graph_rules, bool patterns)
{
    graft_model *model = driver->match.model;
    if (!driver->worklist) { /* a pass whose ops the model lacks never gets here */
        driver->worklist = g_ptr_array_new();
        driver->rules_by_op = g_ptr_array_new_with_free_func(g_free);
        match_init(&driver->match);
    }
    g_ptr_array_set_size(driver->rules_by_op, 0);
    /* In a change of opset, what becomes of a call depends on whether its function could be converted. */
    bool functions_first = match_changes_opset(&driver->match);
    if (!functions_first)
        sweep_graph(driver, model->main, whole_graph_rules, patterns);
    g_autoptr(GPtrArray) functions = g_ptr_array_copy(model->functions, NULL, NULL);
    for (guint i = 0; i < functions->len; i++)
        sweep_graph(driver, functions->pdata[i], whole_graph_rules, patterns);
    if (functions_first)
        sweep_graph(driver, model->main, whole_graph_rules, patterns);
}

/* The worklist follows only the neighbours of a commit. A deep pattern can become true further away, so sweeps go on
 * until one changes nothing. */
static void drive(struct driver *driver)
{
    const struct pass_run *run = driver->match.run;
    for (int i = 0; i < driver->compiled->rule_count; i++)
        if (!driver->compiled->rules[i].pattern) {
            sweep(driver, true, false);
            break;
        }
    for (int64_t before = -1; before != run->rewrites && !must_stop(driver) && choose_rules(driver);) {
        before = run->rewrites;
        sweep(driver, false, true);
        if (runs_once(driver))
            break;
    }
}

static bool report_circling(const struct driver *driver, graft_error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int i = 0; i < driver->compiled->rule_count; i++)
        for (int k = 0; k < RECENT_RULES; k++)
            if (driver->recent[k] == driver->compiled->rules[i].rule) {
                g_ptr_array_add(names, (void *)rule_name(driver->recent[k]));
                break;
            }
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv("', '", (char **)names->pdata);
    return graft_error_set(error, GRAFT_MODEL_FAILED,
                           "plugin '%s', pass '%s' never settles: after %" G_GINT64_FORMAT " rewrites, '%s' still fire",
                           driver->compiled->plugin, driver->compiled->pass->name, driver->match.run->rewrites, list);
}

/* Only a fault in the pass itself needs the plugin and the rule to be found. */
static bool report_mistake(const struct driver *driver, graft_error **error)
{
    const graft_match *match = &driver->match;
    const char *pass = driver->compiled->pass->name;
    g_autofree char *culprit = match->deliberate
                                   ? g_strdup_printf("pass '%s'", pass)
                                   : g_strdup_printf("plugin '%s', pass '%s', rule '%s'", driver->compiled->plugin,
                                                     pass, rule_name(match->rule));
    bool is_refuted = match->differs || (match->run->tested_rules && !match->deliberate);
    return graft_error_set(error, is_refuted ? GRAFT_RESULTS_DIFFER : GRAFT_MODEL_FAILED, "%s%s%s: %s", culprit,
                           match->root ? ", at " : "", match->root ? graft_node_label(match->root) : "",
                           match->mistake);
}

static bool report(const struct driver *driver, graft_error **error)
{
    const graft_match *match = &driver->match;
    if (match->mistake)
        return report_mistake(driver, error);
    g_autofree char *outdated = match_changes_opset(match) ? outdated_nodes(match) : NULL;
    if (outdated)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "pass '%s' cannot convert %s", driver->compiled->pass->name,
                               outdated);
    return driver->budget >= 0 || report_circling(driver, error);
}

bool pass_apply(graft_model *model, struct pass_run *run, graft_error **error)
{
    model_infer(model);
    struct driver driver = {
        .match = {.model = model, .run = run},
        .compiled = run->pass,
        .is_possible = g_new0(bool, run->pass->rule_count),
        .budget = REWRITES_PER_NODE * (model->live_nodes + model->expanded_nodes) + SPARE_REWRITES,
        .last_old_node = model->last_node_id,
    };
    graft_match *match = &driver.match;
    match->matcher.found = call_rule;
    match->matcher.data = match;
    run->rewrites = 0;

    drive(&driver);
    bool succeeded = report(&driver, error);

    if (driver.worklist) {
        match_clear(match);
        g_ptr_array_unref(driver.rules_by_op);
        g_ptr_array_unref(driver.worklist);
    }
    g_free(driver.is_possible);
    model_release_retired(model);
    return succeeded;
}
