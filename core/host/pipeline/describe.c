/* A plan as JSON. */
#include "core/host/pipeline/plan.h"
#include "core/host/target/target.h"

#include <math.h>

enum { PLAN_VERSION = 1 };

json_t *text_to_json(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

const char *graft_promise_name(graft_promise promise)
{
    static const char *const names[] = {
        [GRAFT_PROMISE_ROUNDING] = "rounding",
        [GRAFT_PROMISE_EXACT] = "exact",
        [GRAFT_PROMISE_REQUANTIZES] = "requantizes",
        [GRAFT_PROMISE_CHANGES_MODEL] = "changes-model",
    };
    return (size_t)promise < G_N_ELEMENTS(names) ? names[promise] : NULL;
}

static json_t *config_to_json(const graft_config *config, graft_option_type scalar)
{
    if (config->kind == GRAFT_CONFIG_LIST || config->kind == GRAFT_CONFIG_MAP) {
        json_t *items = config->keys ? json_object() : json_array();
        for (int i = 0; i < config->count; i++) {
            json_t *item = config_to_json(config->items[i], scalar);
            if (config->keys)
                json_object_set_new(items, config->keys[i]->text, item);
            else
                json_array_append_new(items, item);
        }
        return items;
    }
    if (config->text && scalar == GRAFT_OPTION_BOOL)
        return json_boolean(graft_config_bool(config));
    if (config->text && scalar == GRAFT_OPTION_INT)
        return json_integer(graft_config_int(config));
    if (config->text && scalar == GRAFT_OPTION_FLOAT && isfinite(graft_config_float(config)))
        return json_real(graft_config_float(config));
    return text_to_json(config->text);
}

static json_t *describe_options(const struct step *step)
{
    json_t *options = json_object();
    for (int i = 0; i < step->options->count; i++) {
        const graft_option *option = step->pass->options[i];
        graft_option_type scalar = option->type & ~(GRAFT_OPTION_LIST | GRAFT_OPTION_MAP);
        json_object_set_new(options, option->name, config_to_json(step->options->items[i], scalar));
    }
    return options;
}

static void add_texts(json_t *texts, const graft_config *config)
{
    if (config->text)
        json_array_append_new(texts, text_to_json(config->text));
    for (int i = 0; i < config->count; i++)
        add_texts(texts, config->items[i]);
}

static void add_files_of_options(json_t *files, const struct step *step)
{
    for (int i = 0; !step->disabled_by && i < step->options->count; i++)
        if ((step->pass->options[i]->type & ~(GRAFT_OPTION_LIST | GRAFT_OPTION_MAP)) == GRAFT_OPTION_PATH)
            add_texts(files, step->options->items[i]);
}

static void add_reason(json_t *reasons, const char *format, ...) GRAFT_PRINTF(2, 3);
static void add_reason(json_t *reasons, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(reasons, text_to_json(reason));
}

/* Without the folder, which for a shipped pipeline would fill the line. */
static const char *short_place(graft_plan *plan, const graft_config *config)
{
    const char *place = config_place(&plan->arena, config);
    return strrchr(place, '/') ? strrchr(place, '/') + 1 : place;
}

/* One list for each step. A constraint shows at both of its ends. */
static json_t *find_reasons(graft_plan *plan)
{
    json_t *all = json_array();
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        json_t *reasons = json_array();
        if (step->left_out_for)
            add_reason(reasons, "left out by --exact, since %s", step->left_out_for);
        else if (step->awaits_allowance)
            add_reason(reasons, "left out, since it changes results and the target's 'allow' does not name it");
        else if (step->disabled_by)
            add_reason(reasons, "disabled by %s", config_place(&plan->arena, step->disabled_by));
        else if (plan->pipeline->exact && step_is_deliberate(step))
            add_reason(reasons, "runs in spite of --exact, since it changes the model on purpose");
        else if (plan->pipeline->exact && step->promise != GRAFT_PROMISE_EXACT)
            add_reason(reasons, "asked for in spite of --exact");
        if (step->expected_by)
            add_reason(reasons, "must rewrite");
        if (step->origin)
            add_reason(reasons, "%s", step->origin);
        else
            add_reason(reasons, "listed in %s", short_place(plan, step->place));
        json_array_append_new(all, reasons);
    }
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        for (const struct constraint *rule = step->constraints; rule; rule = rule->next) {
            const struct step *other = plan_last_step(plan, rule->other);
            if (other)
                add_reason(json_array_get(all, i), "%s %s (%s)", rule->before ? "before" : "after", rule->other,
                           rule->declarer);
            for (; other; other = other->earlier)
                if (other->stage == step->stage)
                    add_reason(json_array_get(all, (size_t)other->index), "%s %s (%s)",
                               rule->before ? "after" : "before", step->pass->name, rule->declarer);
        }
    }
    return all;
}

static json_t *find_ignored(const graft_plan *plan, const struct step *step)
{
    json_t *ignored = json_array();
    for (const struct constraint *rule = step->constraints; rule; rule = rule->next)
        if (!plan_last_step(plan, rule->other))
            add_reason(ignored, "%s %s", rule->before ? "before" : "after", rule->other);
    return ignored;
}

static json_t *describe_step(const graft_plan *plan, const struct step *step, json_t *reasons)
{
    const struct registration *registration = step->registration;
    const struct inline_pass *own = g_hash_table_lookup(plan->defined, step->pass->name);
    return json_pack(
        "{so sb ss so sO so s{so so so} so* ss*}", "pass", text_to_json(step->pass->name), "enabled",
        !step->disabled_by, "promise", graft_promise_name(step->promise), "options", describe_options(step), "reasons",
        reasons, "ignored", find_ignored(plan, step), "plugin", "name", text_to_json(registration->plugin->name),
        "version", text_to_json(registration->plugin->version), "path", text_to_json(registration->path), "definition",
        own ? config_to_json(own->entry, GRAFT_OPTION_STRING) : NULL, "expect", step->expected_by ? "rewrites" : NULL);
}

/* A new object with `when`, the outermost condition first, and the values of the `parameters` that it tests. */
static json_t *describe_condition(const struct condition *condition)
{
    json_t *conditions = json_array(), *values = json_object();
    for (; condition; condition = condition->outer) {
        json_array_insert_new(conditions, 0, config_to_json(condition->settings, GRAFT_OPTION_STRING));
        condition_list_parameters(condition, values);
    }
    return json_pack("{so so}", "when", conditions, "parameters", values);
}

/* A condition that parameters settle is decided here. */
static json_t *describe_stage(const struct stage *stage)
{
    json_t *description =
        json_pack("{so sb s[]}", "name", text_to_json(stage->name), "repeat", stage->repeats, "passes");
    if (!stage->condition)
        return description;
    json_object_update_new(description, describe_condition(stage->condition));
    g_autofree char *reason = NULL;
    enum truth truth = condition_decide(stage->condition, NULL, NULL, &reason);
    if (truth != UNDECIDED)
        json_object_update_new(description,
                               json_pack("{sb so}", "skipped", truth == FAILS, "reason", text_to_json(reason)));
    return description;
}

/* The name, or under a condition an object with it. */
static json_t *describe_kept(const struct kept *kept)
{
    if (!kept->condition)
        return text_to_json(kept->name);
    json_t *description = describe_condition(kept->condition);
    json_object_set_new(description, "name", text_to_json(kept->name));
    return description;
}

json_t *describe_parameters(const graft_plan *plan)
{
    if (!g_hash_table_size(plan->parameters.used))
        return NULL;
    json_t *values = json_object();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(plan->parameters.used), (GCompareFunc)g_strcmp0);
    for (const GList *name = names; name; name = name->next) {
        const struct parameter *parameter = g_hash_table_lookup(plan->parameters.used, name->data);
        static const graft_option_type types[] = {
            [VALUE_TEXT] = GRAFT_OPTION_STRING, [VALUE_NUMBER] = GRAFT_OPTION_FLOAT, [VALUE_BOOL] = GRAFT_OPTION_BOOL};
        const graft_config *fallback = parameter->fallback;
        enum value_kind kind = value_kind_of(fallback->text ? fallback : graft_config_item(fallback, 0));
        json_object_set_new(values, name->data, config_to_json(parameter->value, types[kind]));
    }
    return values;
}

char *plan_describe(graft_plan *plan)
{
    json_t *stages = json_array();
    for (guint i = 0; i < plan->stages->len; i++)
        json_array_append_new(stages, describe_stage(plan->stages->pdata[i]));
    json_auto_t *reasons = find_reasons(plan);
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        json_array_append_new(json_object_get(json_array_get(stages, (size_t)step->stage), "passes"),
                              describe_step(plan, step, json_array_get(reasons, i)));
    }
    json_t *keep = json_array();
    for (guint i = 0; i < plan->keep->len; i++)
        json_array_append_new(keep, describe_kept(&g_array_index(plan->keep, struct kept, i)));
    json_t *files = json_array();
    for (guint i = 0; i < plan->pipeline->files->len; i++)
        json_array_append_new(files, text_to_json(plan->pipeline->files->pdata[i]));
    for (guint i = 0; plan->target && i < plan->target->paths->len; i++)
        json_array_append_new(files, text_to_json(plan->target->paths->pdata[i]));
    for (guint i = 0; i < plan->steps->len; i++)
        add_files_of_options(files, plan->steps->pdata[i]);
    json_auto_t *whole =
        json_pack("{si ss so so so so so* so*}", "version", PLAN_VERSION, "graft", graft_version(), "pipeline",
                  text_to_json(plan->pipeline->name), "files", files, "keep", keep, "stages", stages, "parameters",
                  describe_parameters(plan), "target", plan->target ? target_describe(plan->target) : NULL);
    return json_dumps(whole, JSON_COMPACT);
}
