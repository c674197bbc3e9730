/* One model, from its input to its output. */
#include "tools/batch/private.h"
#include "tools/common/files.h"
#include "tools/common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

struct work {
    const struct batch *batch;
    const struct job *job;
    struct activity *activity;
    graft_model *model;
    graft_output *output;
    GHashTable *printed;
    json_t *comparison;
    struct job_samples data;
    struct compare_settings *comparing; /* those that apply to this model */
    json_t *stamps;                     /* of the files that were read; NULL unless the record needs them */
    enum failure failure;               /* what an error would now mean */
};

json_t *job_record(const struct job *job, enum failure failure, const char *error)
{
    static const struct {
        const char *status, *failure;
    } names[] = {
        [FAILURE_NONE] = {"ok", NULL},
        [FAILURE_NOT_STARTED] = {"failed", "not-started"},
        [FAILURE_UNREADABLE] = {"failed", "unreadable"},
        [FAILURE_PASS] = {"failed", "pass-failed"},
        [FAILURE_EXPECTATION] = {"failed", "unmet-expectation"},
        [FAILURE_WRONG_RESULT] = {"failed", "wrong-result"},
        [FAILURE_NOT_COMPARED] = {"failed", "not-compared"},
        [FAILURE_UNWRITABLE] = {"failed", "unwritable"},
        [FAILURE_CRASHED] = {"crashed", "crashed"},
        [FAILURE_TIMED_OUT] = {"timed-out", "timed-out"},
        [FAILURE_OUT_OF_MEMORY] = {"out-of-memory", "out-of-memory"},
    };
    return json_pack("{si ss so so so ss ss?}", "version", RECORD_VERSION, "status", names[failure].status, "input",
                     json_text(job->input), "output", json_text(job->output), "error", json_text(error), "graft",
                     graft_version(), "failure", names[failure].failure);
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
    g_autoptr(graft_error) error = NULL;
    if (!print_model(stderr, work->model, false, &error))
        print_error(error);
}

static void observe(void *data, graft_run_event event, const graft_pass *pass, int64_t rewrites)
{
    struct work *work = data;
    const char *const *watched = (const char *const *)work->batch->settings->print_after;
    if (event == GRAFT_PASS_STARTS)
        set_activity(work->activity, "in the pass ", pass->name);
    else if (watched && g_strv_contains(watched, pass->name))
        print_after(work, pass, rewrites);
}

static void print_near_misses(const char *input, const char *pass, const json_t *group)
{
    const json_t *nodes = json_object_get(group, "nodes");
    g_autoptr(GString) others = g_string_new(NULL);
    if (json_array_size(nodes) > 1)
        g_string_append_printf(others, " (likewise %s", json_string_value(json_array_get(nodes, 1)));
    if (json_array_size(nodes) > 2)
        g_string_append_printf(others, " and %zu more", json_array_size(nodes) - 2);
    print_line(stderr, "%s: %s/%s: %s: %s%s%s", input, pass, text_at(group, "rule"),
               json_string_value(json_array_get(nodes, 0)), text_at(group, "reason"), others->str,
               others->len ? ")" : "");
}

static void explain(const char *input, const char *pass, const json_t *report)
{
    const json_t *groups = json_object_get(json_object_get(report, "near_misses"), pass);
    for (size_t i = 0; i < json_array_size(groups); i++)
        print_near_misses(input, pass, json_array_get(groups, i));
    if (!json_array_size(groups))
        print_line(stderr, "%s: %s: %s", input, pass,
                   groups ? "no near miss and no refusal remains" : "it did not run");
}

/* Makes `folder` and those above it, each no more open than the input's folder that it mirrors. Sets errno. */
static bool make_mirror(const char *folder, const char *original)
{
    struct stat status;
    if (stat(folder, &status) == 0)
        return true;
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *original_parent = g_path_get_dirname(original);
    if (errno != ENOENT || !make_mirror(parent, original_parent) || stat(original, &status) != 0)
        return false;
    return mkdir(folder, (status.st_mode & 0777) | S_IRWXU) == 0 || errno == EEXIST;
}

static bool make_output_folder(const struct work *work, graft_error **error)
{
    g_autofree char *folder = g_path_get_dirname(work->job->output);
    g_autofree char *original = g_path_get_dirname(work->job->input);
    if (work->batch->settings->out_dir && !make_mirror(folder, original))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot make the folder: %s", folder, g_strerror(errno));
    return true;
}

static bool write_model(const struct work *work, graft_output *output, const graft_model *model, graft_error **error)
{
    const struct batch_settings *settings = work->batch->settings;
    const char *placement = "auto";
    if (settings->external_data || settings->inline_data)
        placement = settings->external_data ? "always" : "never";
    g_autofree char *folder = g_path_get_dirname(work->job->output);
    const GString *names = g_hash_table_lookup(work->batch->self_contained, folder);
    const char *const *pairs = GRAFT_NAMES("sync", settings->sync ? "true" : "false", "external-data", placement,
                                           "self-contained", names ? names->str : "");
    return make_output_folder(work, error) && graft_output_write_model(output, model, NULL, pairs, error);
}

/* Saves a model that shows a fault, beside the output. Returns what to add to the message. */
static char *save_failed_model(const struct work *work, const graft_model *model, const char *what, const char *suffix)
{
    if (!model)
        return g_strdup("");
    g_autofree char *path = g_strconcat(work->job->output, suffix, NULL);
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    add_model_paths(sources, work->model);
    g_ptr_array_add(sources, NULL);
    g_autoptr(graft_error) error = NULL;
    g_autoptr(graft_output) output =
        graft_output_new(work->batch->settings->host, path, (const char *const *)sources->pdata, &error);
    if (output && write_model(work, output, model, &error) && graft_output_publish(output, &error))
        return g_strdup_printf(" (%s: %s)", what, path);
    return g_strdup_printf(" (no %s: %s)", what, graft_error_message(error));
}

static bool give_samples(struct work *work, graft_run *run, graft_error **error)
{
    const struct batch_settings *settings = work->batch->settings;
    if (!settings->comparing.samples.data)
        return true;
    if (!job_samples_init(&work->data, work->batch, work->job, error)) {
        work->failure = FAILURE_UNREADABLE;
        return false;
    }
    if (work->stamps)
        stamp_feeds(work->stamps, NULL, settings->comparing.samples.data, work->job->input);
    graft_run_samples(run, &work->data.samples);
    return true;
}

static bool rewrite(struct work *work, graft_run *run, graft_error **error)
{
    const struct batch_settings *settings = work->batch->settings;
    if (!graft_run_target(run, work->job->output, NULL, error) || !give_samples(work, run, error))
        return false;
    if (settings->distinct_dims)
        graft_model_distinguish_dims(work->model);
    if (settings->comparing.trusts_dim_names)
        graft_model_trust_dim_names(work->model);
    if (settings->explain)
        graft_run_explain(run, settings->explain, NULL, NULL);
    if (settings->stop_after >= 0)
        graft_run_stop_after(run, settings->stop_after);
    if (settings->verify)
        graft_run_verify(run);
    graft_run_observe(run, observe, work);
    /* Many models have a bar of their own. */
    struct task_progress progress = {settings, 0};
    if (!settings->out_dir)
        graft_run_observe_progress(run, task_progress_show, &progress);

    g_autoptr(graft_error) fault = NULL;
    if (!graft_run_apply(run, &fault)) {
        work->failure = graft_error_status(fault) == GRAFT_RESULTS_DIFFER ? FAILURE_WRONG_RESULT : FAILURE_PASS;
        g_autofree char *reproducer =
            save_failed_model(work, graft_run_reproducer(run), "reproducer", REPRODUCER_SUFFIX);
        return graft_error_set(error, graft_error_status(fault), "%s: %s%s", work->job->input,
                               graft_error_message(fault), reproducer);
    }
    if (work->data.paths && !work->data.is_read && !settings->compare)
        print_line(stderr, "graft: %s: warning: no pass has read the samples of --data; --compare would run on them",
                   work->job->input);
    return true;
}

static bool write_result(struct work *work, graft_error **error)
{
    set_activity(work->activity, "while writing", "");
    work->failure = FAILURE_UNWRITABLE;
    return write_model(work, work->output, work->model, error);
}

/* Compares the input with the files as they were written, before they take the place of any others. */
static bool write_and_compare(struct work *work, graft_error **error)
{
    const struct batch_settings *settings = work->batch->settings;
    set_activity(work->activity, "while comparing", "");
    work->failure = FAILURE_NOT_COMPARED;
    g_autoptr(graft_model) original = load_baseline(settings, work->job->input, work->model, error);
    if (!original)
        return false;
    work->comparing = own_settings(work->batch, graft_model_graph(original));
    if (work->stamps)
        stamp_feeds(work->stamps, work->comparing->samples.files, NULL, work->job->input);
    g_autoptr(comparison) baseline = comparison_new(work->comparing, original, work->model, error);
    if (!baseline || !write_result(work, error))
        return false;
    g_autoptr(graft_model) written = graft_output_load(work->output, error);
    if (!written)
        return false;
    set_activity(work->activity, "while comparing", "");
    g_autoptr(graft_error) fault = NULL;
    work->comparison = comparison_check(baseline, written, work->job->output, &fault);
    if (!fault)
        return true;
    if (comparison_first_has_failed(baseline)) {
        work->failure = FAILURE_NOT_COMPARED;
        return graft_error_set(error, graft_error_status(fault), "%s", graft_error_message(fault));
    }
    work->failure = FAILURE_WRONG_RESULT;
    if (!graft_model_check_files(work->model, error))
        return false;
    g_autofree char *rejected = save_failed_model(work, written, "rejected result", GRAFT_REJECTED_SUFFIX);
    return graft_error_set(error, graft_error_status(fault), "%s%s", graft_error_message(fault), rejected);
}

static bool publish(struct work *work, json_t *details, graft_error **error)
{
    set_activity(work->activity, "while writing", "");
    if (!history_add(work->batch, work->job, work->output, details, error))
        return false;
    return graft_output_publish(work->output, error);
}

/* Returns what the record says beyond its start. */
static json_t *process(struct work *work, graft_error **error)
{
    const struct batch_settings *settings = work->batch->settings;
    work->stamps = work->batch->fingerprint ? json_array() : NULL;
    if (work->stamps)
        stamp_inputs(work->stamps, work->model, 0);
    g_autoptr(graft_run) run = graft_run_new(settings->plan, work->model);
    size_t own_files = json_array_size(work->stamps);
    bool is_written = rewrite(work, run, error);
    if (work->stamps) /* a pass may have loaded more */
        stamp_inputs(work->stamps, work->model, own_files);
    if (is_written)
        is_written = settings->compare ? write_and_compare(work, error) : write_result(work, error);
    json_t *details = json_loads(graft_run_report(run), 0, NULL);
    if (json_object_get(details, "unmet"))
        work->failure = FAILURE_EXPECTATION;
    if (settings->explain)
        explain(work->job->input, settings->explain, details);
    const json_t *warnings = json_object_get(details, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        print_line(stderr, "graft: %s: warning: %s", work->job->input, json_string_value(json_array_get(warnings, i)));
    if (work->comparison)
        json_object_set_new(details, "comparison", work->comparison);
    if (!is_written || !publish(work, details, error))
        json_object_del(details, "after");
    else if (work->batch->fingerprint)
        json_object_set_new(details, "stamp",
                            json_pack("{ss sO so}", "setup", work->batch->fingerprint, "read", work->stamps, "written",
                                      stamp_outputs(work->model)));
    return details;
}

/* The history is asked after the model is loaded. If another run publishes later still, this one cannot. */
static json_t *process_unless_done(struct work *work, graft_error **error)
{
    json_t *earlier = history_find(work->batch, work->job, work->model, error);
    return earlier || *error ? earlier : process(work, error);
}

json_t *job_run(const struct batch *batch, const struct job *job, struct activity *activity, graft_status *status)
{
    set_activity(activity, "while loading the passes", "");
    g_autoptr(graft_error) error = NULL;
    if (!batch_plan(batch->settings, &error)) {
        print_error(error); /* a mistake in the command, and none of the model's */
        *status = graft_error_status(error);
        return job_record(job, FAILURE_NOT_STARTED, NULL);
    }
    set_activity(activity, "while reading", "");
    g_autoptr(graft_model) model = NULL;
    g_autoptr(graft_output) output = graft_output_new(batch->settings->host, job->output, NULL, &error);
    if (output)
        model = graft_model_load(batch->settings->host, job->input, NULL, &error);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    struct work work = {batch, job, activity, model, output, printed, .failure = FAILURE_UNWRITABLE};
    json_auto_t *details = model ? process_unless_done(&work, &error) : NULL;
    g_clear_pointer(&work.comparing, free_own_settings);
    g_clear_pointer(&work.data.paths, g_ptr_array_unref);
    json_decref(work.stamps);

    /* An input that changes under the run makes any step fail. */
    if (error && output && (!model || !graft_model_check_files(model, NULL)))
        work.failure = FAILURE_UNREADABLE;
    json_t *record =
        error ? job_record(job, work.failure, graft_error_message(error)) : job_record(job, FAILURE_NONE, NULL);
    if (details)
        json_object_update_missing(record, details);
    *status = graft_error_status(error);
    return record;
}
