/* What a search found, as an entry of the report. */
#include "tools/check/case-text.h"
#include "tools/check/features.h"
#include "tools/check/search.h"
#include "tools/check/shrink.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

/* Another shape draws other inputs, which may miss a fault that is still there. */
enum { SEEDS_PER_PROPOSAL = 3 };

static void GRAFT_PRINTF(2, 3) append_line(json_t *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(lines, json_text(line));
}

json_t *new_entry(const json_t *step, const char *status, const char *reason)
{
    return json_pack("{sO sO sO ss so}", "pass", json_object_get(step, "pass"), "plugin",
                     json_object_get(json_object_get(step, "plugin"), "name"), "promise",
                     json_object_get(step, "promise"), "status", status, "reason", json_text(reason));
}

/* Cases */

static char *write_case(const struct search *search, const struct instance *instance, const char *what,
                        const json_t *comments)
{
    const char *name = search->candidate.pass->name;
    bool is_inline = json_object_get(search->step, "definition") && search->settings->pipeline;
    g_autofree char *title = g_strdup_printf("%s %s", name, what);
    json_auto_t *selection = json_array();
    append_line(selection, "%s: %s", is_inline ? "pipeline" : "passes", is_inline ? search->settings->pipeline : name);
    for (char *const *parameter = search->settings->parameters; is_inline && parameter && *parameter; parameter++)
        append_line(selection, "param: %s", *parameter);
    return case_text(&search->candidate, instance, title, selection, comments);
}

struct shrinking {
    struct search *search;
    enum outcome outcome;
    uint64_t seed; /* of the last trial that had it */
};

static bool has_outcome(const struct instance *instance, void *data)
{
    struct shrinking *shrinking = data;
    for (uint64_t seed = shrinking->seed; seed - shrinking->seed < SEEDS_PER_PROPOSAL; seed++) {
        g_auto(owned_trial) trial = trial_run(&shrinking->search->candidate, instance, seed);
        if (trial.outcome == shrinking->outcome)
            shrinking->seed = seed;
        if (trial.outcome == shrinking->outcome || trial.outcome < HELD)
            return trial.outcome == shrinking->outcome;
    }
    return false;
}

static void append_values(json_t *comments, const json_t *values, const char *key, const char *label)
{
    size_t index;
    const json_t *line;
    json_array_foreach(json_object_get(values, key), index, line)
        append_line(comments, "%-7s %s", label, json_string_value(line));
}

/* The first instance with that outcome, shrunk. */
static json_t *describe_difference(struct search *search, enum outcome outcome, const char *what, json_t *common)
{
    struct example *example = &search->examples[outcome];
    struct shrinking shrinking = {search, outcome, example->seed};
    example->instance = shrink_instance(&search->generator, example->instance, has_outcome, &shrinking);
    g_auto(owned_trial) trial = trial_run(&search->candidate, example->instance, shrinking.seed);
    shrink_inputs(&trial);
    const char *message = trial.outcome == outcome ? trial.message : example->message;
    if (trial.outcome == outcome && trial.finding)
        message = graft_finding_message(trial.finding);
    json_t *difference = describe_values(&trial);
    json_auto_t *comments = json_array();
    append_line(comments, "%s", message);
    append_values(comments, difference, "inputs", "input:");
    append_values(comments, difference, "before", "before:");
    append_values(comments, difference, "after", "after:");
    for (size_t i = 0; i < json_array_size(common); i++) {
        const json_t *item = json_array_get(common, i);
        int count = (int)number_at(item, "failures"), total = (int)search->failures->len;
        if (count == total)
            append_line(comments, "in all failures: %s", text_at(item, "feature"));
        else
            append_line(comments, "in %d of %d failures: %s", count, total, text_at(item, "feature"));
    }
    g_autofree char *text = write_case(search, example->instance, what, comments);
    json_object_set_new(difference, "message", json_text(message));
    json_object_set_new(difference, "case", json_text(text));
    return difference;
}

static json_t *describe_refutation(struct search *search)
{
    json_t *common = describe_common_features(search->candidate.pass, search->failures, search->held);
    json_t *refutation = describe_difference(search, REFUTED, "is wrong here", common);
    json_object_set_new(refutation, "common", common);
    return refutation;
}

static char *loop_of(struct search *search, const struct instance *instance)
{
    g_auto(owned_trial) trial = trial_run(&search->candidate, instance, 0);
    return trial.outcome == HELD || trial.outcome == HELD_BUT_FOR_EXTREMES
               ? find_loop(&search->candidate, instance, &trial, search->simplify)
               : NULL;
}

static bool loops(const struct instance *instance, void *search)
{
    g_autofree char *passes = loop_of(search, instance);
    return passes != NULL;
}

static json_t *describe_loop(struct search *search)
{
    search->loop.instance = shrink_instance(&search->generator, search->loop.instance, loops, search);
    g_autofree char *shrunk = loop_of(search, search->loop.instance);
    g_autofree char *text = write_case(search, search->loop.instance, "loops with simplify here", NULL);
    return json_pack("{so so}", "passes", json_text(shrunk ? shrunk : search->loop.message), "case", json_text(text));
}

static json_t *describe_samples(struct search *search)
{
    json_t *samples = json_array();
    guint count = MIN(search->held->len, (guint)search->settings->samples);
    for (guint i = 0; i < count; i++) {
        g_auto(owned_trial) trial =
            trial_run(&search->candidate, search->held->pdata[i * search->held->len / count], 0);
        g_autofree char *before = trial.before ? model_text(trial.before, NULL) : NULL;
        g_autofree char *after = trial.after ? model_text(trial.after, NULL) : NULL;
        if (before && after)
            json_array_append_new(samples,
                                  json_pack("{so so}", "before", json_text(before), "after", json_text(after)));
    }
    return samples;
}

/* The verdict */

static const char *rule_name(const graft_rule *rule)
{
    if (rule->name)
        return rule->name;
    return rule->pattern ? rule->pattern : "unnamed";
}

static char *why_unfired(const struct search *search, int index)
{
    const struct rule_search *rule = &search->rules[index];
    const char *unknown = first_unknown_op(&search->generator, rule->pattern);
    g_autofree char *subject = search->candidate.rule_count > 1
                                   ? g_strdup_printf("the rule '%s'", rule_name(search->candidate.pass->rules[index]))
                                   : g_strdup("it");
    if (unknown)
        return g_strdup_printf("%s never fired, since no plugin defines %s", subject, unknown);
    if (!rule->pattern && !search->seeds->len)
        return g_strdup_printf("%s never fired: a whole-graph rule needs text cases to start from", subject);
    if (search->examples[STOPPED].count)
        return g_strdup_printf("%s never fired; the pass fails with: %s", subject, search->examples[STOPPED].message);
    return g_strdup_printf("%s never fired%s%s; a text case in which it does would give the check a start", subject,
                           search->last_reason && search->candidate.rule_count == 1 ? ", and last declined because "
                                                                                    : "",
                           search->last_reason && search->candidate.rule_count == 1 ? search->last_reason : "");
}

/* NULL if the pass has held wherever it should have. A whole-graph rule may only prepare for the others. */
static char *why_unchecked(const struct search *search, int64_t held)
{
    for (int i = 0; i < search->candidate.rule_count; i++)
        if (!search->rules[i].fired && (search->rules[i].pattern || !held))
            return why_unfired(search, i);
    for (int i = 0; i < search->candidate.rule_count; i++)
        if (search->rules[i].fired && !search->rules[i].held && !search->rules[i].changes_model &&
            (search->rules[i].pattern || !held) && search->examples[NOT_COMPARED].count)
            return g_strdup_printf("the rule '%s' fired, but no result could be compared: %s",
                                   rule_name(search->candidate.pass->rules[i]), search->examples[NOT_COMPARED].message);
    return held ? NULL : g_strdup("it has no rule");
}

static json_t *describe_notes(const struct search *search)
{
    json_t *notes = json_array();
    const struct example *stopped = &search->examples[STOPPED], *not_compared = &search->examples[NOT_COMPARED];
    if (stopped->count)
        append_line(notes, "it failed %" G_GINT64_FORMAT " models on purpose, the first with: %s", stopped->count,
                    stopped->message);
    if (not_compared->count > search->counts[HELD] && search->counts[HELD])
        append_line(notes, "most results could not be compared, the first because %s", not_compared->message);
    int64_t held = count_held(search);
    if (held && held < search->settings->instances && !search->counts[REFUTED])
        append_line(notes, "that is fewer than were asked for; text cases in which it fires would lead to more");
    if (search->unusable_cases)
        append_line(notes, "%" G_GINT64_FORMAT " of its cases could not be varied", search->unusable_cases);
    return notes;
}

static json_t *conclude(const struct search *search, int64_t held)
{
    bool has_fired = false;
    for (int i = 0; i < search->candidate.rule_count; i++)
        has_fired |= search->rules[i].fired > 0 || search->rules[i].pattern;
    if (search->counts[REFUTED])
        return new_entry(search->step, "refuted", NULL);
    if (!has_fired && search->seeds->len && !search->cases_rewrite)
        return new_entry(search->step, "skipped", "it rewrites nothing, in its cases or their mutations");
    g_autofree char *reason = why_unchecked(search, held);
    return new_entry(search->step, reason ? "unchecked" : "held", reason);
}

json_t *report_search(struct search *search)
{
    const int64_t *counts = search->counts;
    int64_t held = count_held(search);
    json_t *entry = conclude(search, held), *rules = json_array();
    for (int i = 0; i < search->candidate.rule_count; i++)
        json_array_append_new(
            rules, json_pack("{so sI sI}", "rule", json_text(rule_name(search->candidate.pass->rules[i])), "fired",
                             (json_int_t)search->rules[i].fired, "held", (json_int_t)search->rules[i].held));
    json_object_update_new(entry,
                           json_pack("{sI sI sI sI sI so so}", "held", (json_int_t)held, "failed",
                                     (json_int_t)counts[REFUTED], "not_compared", (json_int_t)counts[NOT_COMPARED],
                                     "declined", (json_int_t)counts[DECLINED] + counts[STOPPED], "cases",
                                     (json_int_t)search->seeds->len, "rules", rules, "notes", describe_notes(search)));
    if (counts[REFUTED])
        json_object_set_new(entry, "refutation", describe_refutation(search));
    else if (counts[HELD_BUT_FOR_EXTREMES])
        json_object_set_new(entry, "extremes",
                            describe_difference(search, HELD_BUT_FOR_EXTREMES, "differs on extreme inputs here", NULL));
    if (search->loop.count && !counts[REFUTED])
        json_object_set_new(entry, "loop", describe_loop(search));
    if (search->settings->samples)
        json_object_set_new(entry, "samples", describe_samples(search));
    return entry;
}
