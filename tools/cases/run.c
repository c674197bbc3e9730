/* Running one text case. */
#include "tools/cases/private.h"
#include "tools/common/handles.h"
#include "tools/common/text.h"

/* What running a case holds; each part needs those above it. */
struct trial {
    const graft_host *host;
    const struct case_file *file;
    const struct text_case *text_case;
    graft_pipeline *pipeline;
    graft_plan *plan;
    graft_model *model;
    graft_run *run;
    GPtrArray *reasons;
};

static graft_model *model_of(const struct trial *trial, const char *text, const char *label, graft_error **error)
{
    return graft_model_load_bytes(trial->host, text, strlen(text), label, TEXT_FORMAT, error);
}

static graft_pipeline *load_pipeline(const struct case_settings *settings, const char *path, graft_error **error)
{
    if (settings->pipeline)
        return graft_pipeline_load(settings->pipeline, error);
    g_autofree char *yaml = g_strdup_printf("passes: [%s]", settings->passes);
    return graft_pipeline_parse(yaml, path, error);
}

static void set_option(graft_pipeline *pipeline, const char *passes, const char *assignment)
{
    if (!passes || assignment[strcspn(assignment, ".=")] == '.') {
        graft_pipeline_set(pipeline, assignment);
        return;
    }
    g_autofree char *qualified = g_strdup_printf("%.*s.%s", (int)strcspn(passes, ", "), passes, assignment);
    graft_pipeline_set(pipeline, qualified);
}

static void note_reason(void *reasons, const graft_pass *pass, const graft_rule *rule, const graft_node *node,
                        const char *reason)
{
    (void)pass, (void)rule, (void)node;
    if (!g_ptr_array_find_with_equal_func(reasons, reason, g_str_equal, NULL))
        g_ptr_array_add(reasons, g_strdup(reason));
}

static bool apply_passes(struct trial *trial, struct case_result *result, graft_error **error)
{
    const struct case_settings *settings = &trial->text_case->settings;
    trial->pipeline = load_pipeline(settings, trial->file->path, error);
    if (!trial->pipeline)
        return false;
    if (settings->target)
        graft_pipeline_target(trial->pipeline, settings->target);
    for (guint i = 0; i < settings->sets->len; i++)
        set_option(trial->pipeline, settings->passes, settings->sets->pdata[i]);
    for (guint i = 0; i < settings->parameters->len; i++)
        graft_pipeline_parameter(trial->pipeline, settings->parameters->pdata[i]);
    for (guint i = 0; i < settings->keeps->len; i++)
        graft_pipeline_keep(trial->pipeline, settings->keeps->pdata[i]);

    trial->plan = graft_plan_new(trial->host, trial->pipeline, error);
    trial->model = trial->plan ? model_of(trial, result->input, trial->file->path, error) : NULL;
    result->before = trial->model ? model_text(trial->model, error) : NULL;
    if (!result->before)
        return false;
    if (settings->trusts_dim_names)
        graft_model_trust_dim_names(trial->model);
    trial->run = graft_run_new(trial->plan, trial->model);
    graft_run_verify(trial->run);
    graft_run_explain(trial->run, NULL, note_reason, trial->reasons);
    if (!graft_run_apply(trial->run, error))
        return false;
    if (graft_run_rewrites(trial->run) == 0)
        return true;
    result->after = model_text(trial->model, error);
    return result->after != NULL;
}

static char *with_reasons(const struct trial *trial, const char *failure)
{
    GString *text = g_string_new(failure);
    for (guint i = 0; i < trial->reasons->len; i++)
        g_string_append_printf(text, "\ndeclined: %s", (const char *)trial->reasons->pdata[i]);
    return g_string_free(g_string_append(text, trial->reasons->len ? "" : "\nno match was declined"), false);
}

static char *check_reasons(const struct trial *trial)
{
    const char *wanted = trial->text_case->wanted_text;
    for (guint i = 0; wanted && i < trial->reasons->len; i++)
        if (strstr(trial->reasons->pdata[i], wanted))
            return NULL;
    g_autofree char *failure = wanted ? g_strdup_printf("no reason contains '%s'", wanted) : NULL;
    return failure ? with_reasons(trial, failure) : NULL;
}

/* The result is read back from its text, so that what is compared is what a file would hold. */
static char *check_structure(const struct trial *trial, const char *after)
{
    if (trial->text_case->expected.start == trial->text_case->expected.end)
        return g_strdup("the expected graph is empty; --update fills it in");
    g_autoptr(graft_error) error = NULL;
    g_autofree char *text = case_expected_text(trial->text_case);
    g_autoptr(graft_model) expected = model_of(trial, text, trial->file->path, &error);
    g_autoptr(graft_model) actual = expected ? model_of(trial, after, "the result", &error) : NULL;
    if (actual)
        return find_mismatch(expected, actual);
    return case_locate(graft_error_message(error), trial->file->path, trial->text_case, trial->text_case->expected);
}

static char *check_outcome(const struct trial *trial, const struct case_result *result, const graft_error *error)
{
    const struct text_case *text_case = trial->text_case;
    if (error) {
        g_autofree char *message =
            case_locate(graft_error_message(error), trial->file->path, text_case, text_case->input);
        bool is_wanted = text_case->outcome == CASE_ERROR && strstr(message, text_case->wanted_text);
        return is_wanted ? NULL : g_steal_pointer(&message);
    }
    if (text_case->outcome == CASE_ERROR)
        return g_strdup("there was no error");
    if (text_case->outcome == CASE_UNCHANGED)
        return result->after ? g_strdup("the model was rewritten") : check_reasons(trial);
    return result->after ? check_structure(trial, result->after) : with_reasons(trial, "nothing was rewritten");
}

struct case_result case_run(const graft_host *host, const struct case_file *file, const struct text_case *text_case)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    struct trial trial = {host, file, text_case, .reasons = reasons};
    struct case_result result = {.input = case_input_text(text_case)};
    graft_error *error = NULL;
    apply_passes(&trial, &result, &error);
    result.failure = check_outcome(&trial, &result, error);

    graft_error_free(error);
    g_clear_pointer(&trial.run, graft_run_free);
    g_clear_pointer(&trial.model, graft_model_free);
    g_clear_pointer(&trial.plan, graft_plan_free);
    g_clear_pointer(&trial.pipeline, graft_pipeline_free);
    return result;
}

void case_result_clear(struct case_result *result)
{
    g_free(result->failure);
    g_free(result->input);
    g_free(result->before);
    g_free(result->after);
}
