/* One model, from its input to its output. */
#include "cli/run.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

struct work {
    const struct run_settings *settings;
    const struct job *job;
    struct activity *activity;
    graft_model *model;
    GHashTable *explained; /* a repeated stage meets the same near miss again */
    GHashTable *printed;
    bool saved;
    json_t *comparison;
};

json_t *job_record(const struct job *job, const char *status, const char *error)
{
    return json_pack("{si ss so so so ss}", "version", RECORD_VERSION, "status", status, "input", json_text(job->input),
                     "output", json_text(job->output), "error", json_text(error), "graft", graft_version());
}

static void set_activity(struct activity *activity, const char *doing, const char *pass)
{
    g_snprintf(activity->doing, sizeof activity->doing, "%s%s", doing, pass);
    g_strlcpy(activity->pass, pass, sizeof activity->pass);
}

/* Later rounds are printed only if they changed something. */
static void print_after(struct work *work, const graft_pass *pass, int64_t rewrites)
{
    if (!g_hash_table_add(work->printed, (void *)pass) && !rewrites)
        return;
    print_line(stderr, "# %s after %s (rewrites: %" PRId64 ")", work->job->input, pass->name, rewrites);
    graft_error *error = NULL;
    print_model(stderr, work->model, false, &error);
    finish_with(error);
}

static void observe(void *data, graft_run_event event, const graft_pass *pass, int64_t rewrites)
{
    struct work *work = data;
    const char *const *watched = (const char *const *)work->settings->print_after;
    if (event == GRAFT_PASS_STARTS)
        set_activity(work->activity, "in the pass ", pass->name);
    else if (watched && g_strv_contains(watched, pass->name))
        print_after(work, pass, rewrites);
}

static void explain(void *data, const graft_pass *pass, const graft_rule *rule, const graft_node *node,
                    const char *reason)
{
    struct work *work = data;
    if (!g_hash_table_add(work->explained, g_strdup_printf("%" PRId64 " %p %s", graft_node_id(node), rule, reason)))
        return;
    print_line(stderr, "%s: %s/%s: %s: %s", work->job->input, pass->name, rule->name,
               node ? graft_node_label(node) : "the graph", reason);
}

static bool make_output_folder(const struct work *work, graft_error **error)
{
    g_autofree char *folder = g_path_get_dirname(work->job->output);
    if (work->settings->out_dir && g_mkdir_with_parents(folder, 0777) != 0)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot make the folder: %s", folder, g_strerror(errno));
    return true;
}

/* Returns what to add to the message. */
static char *save_reproducer(const struct work *work, const graft_model *reproducer)
{
    if (!reproducer)
        return g_strdup("");
    g_autoptr(graft_error) error = NULL;
    g_autofree char *path = g_strconcat(work->job->output, ".reproducer.onnxtxt", NULL);
    if (make_output_folder(work, &error) && graft_model_save(reproducer, path, NULL, NULL, &error))
        return g_strdup_printf(" (reproducer: %s)", path);
    return g_strdup_printf(" (no reproducer: %s)", graft_error_message(error));
}

static bool rewrite(struct work *work, graft_run *run, graft_error **error)
{
    const struct run_settings *settings = work->settings;
    if (!graft_run_target(run, work->job->output, NULL, error))
        return false;
    if (settings->distinct_dims)
        graft_model_distinguish_dims(work->model);
    if (settings->comparing.trusts_dim_names)
        graft_model_trust_dim_names(work->model);
    if (settings->explain)
        graft_run_explain(run, settings->explain, explain, work);
    if (settings->stop_after >= 0)
        graft_run_stop_after(run, settings->stop_after);
    if (settings->verify)
        graft_run_verify(run);
    graft_run_observe(run, observe, work);

    g_autoptr(graft_error) fault = NULL;
    if (!graft_run_apply(run, &fault)) {
        g_autofree char *reproducer = save_reproducer(work, graft_run_reproducer(run));
        return graft_error_set(error, graft_error_status(fault), "%s: %s%s", work->job->input,
                               graft_error_message(fault), reproducer);
    }
    if (settings->explain && !g_hash_table_size(work->explained))
        print_line(stderr, "%s: %s: no near miss and no refusal", work->job->input, settings->explain);
    return true;
}

static bool save(struct work *work, graft_error **error)
{
    const struct run_settings *settings = work->settings;
    set_activity(work->activity, "while writing", "");
    if (!make_output_folder(work, error))
        return false;
    const char *placement = settings->external_data ? "always" : settings->inline_data ? "never" : "auto";
    const char *pairs[] = {"sync", settings->sync ? "true" : "false", "external-data", placement, NULL};
    work->saved = graft_model_save(work->model, work->job->output, NULL, pairs, error);
    return work->saved;
}

static bool replaces_input(const struct job *job)
{
    struct stat input, output;
    return stat(job->input, &input) == 0 && stat(job->output, &output) == 0 && input.st_dev == output.st_dev &&
           input.st_ino == output.st_ino;
}

static bool agrees(struct work *work, const comparison *baseline, const graft_model *model, const char *label,
                   graft_error **error)
{
    json_decref(work->comparison);
    work->comparison = comparison_check(baseline, model, label, error);
    return json_is_true(json_object_get(work->comparison, "agrees"));
}

/* A result that differs is kept, to be looked into, unless it would take the place of the only good model. */
static bool save_and_compare(struct work *work, graft_error **error)
{
    const graft_host *host = work->settings->setup.host;
    set_activity(work->activity, "while comparing", "");
    g_autoptr(graft_model) original = load_baseline(&work->settings->setup, work->job->input, work->model, error);
    g_autoptr(comparison) baseline =
        original ? comparison_new(&work->settings->comparing, host, original, work->model, error) : NULL;
    if (!baseline ||
        (replaces_input(work->job) && !agrees(work, baseline, work->model, "the result, which is not saved,", error)) ||
        !save(work, error))
        return false;
    set_activity(work->activity, "while comparing", "");
    g_autoptr(graft_model) written = graft_model_load(host, work->job->output, NULL, error);
    return written && agrees(work, baseline, written, work->job->output, error);
}

/* Returns what the record says beyond its start. */
static json_t *process(struct work *work, graft_error **error)
{
    const struct run_settings *settings = work->settings;
    json_auto_t *inputs = settings->fingerprint ? journal_stamp_inputs(work->model) : NULL;
    g_autoptr(graft_run) run = graft_run_new(settings->setup.plan, work->model);
    bool done = rewrite(work, run, error) && (settings->compare ? save_and_compare : save)(work, error);
    json_t *details = json_loads(graft_run_report(run), 0, NULL);
    const json_t *warnings = json_object_get(details, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        print_line(stderr, "graft: %s: warning: %s", work->job->input, json_string_value(json_array_get(warnings, i)));
    if (!work->saved)
        json_object_del(details, "after");
    if (work->comparison)
        json_object_set_new(details, "comparison", work->comparison);
    if (done && settings->fingerprint)
        json_object_set_new(details, "stamp",
                            json_pack("{ss sO so}", "setup", settings->fingerprint, "read", inputs, "written",
                                      journal_stamp_outputs(work->model)));
    return details;
}

json_t *job_run(const struct run_settings *settings, const struct job *job, struct activity *activity,
                graft_status *status)
{
    set_activity(activity, "while reading", "");
    g_autoptr(graft_error) error = NULL;
    g_autoptr(graft_model) model = graft_model_load(settings->setup.host, job->input, NULL, &error);
    g_autoptr(GHashTable) explained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    struct work work = {settings, job, activity, model, explained, printed, false, NULL};
    json_auto_t *details = model ? process(&work, &error) : json_object();

    json_t *record = job_record(job, error ? "failed" : "ok", error ? graft_error_message(error) : NULL);
    json_object_update_missing(record, details);
    *status = graft_error_status(error);
    return record;
}
