/* The course of a batch, in the parent process. */
#include "tools/batch/private.h"
#include "tools/common/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

/* Where the records of finished jobs go. */
struct results {
    const struct batch_settings *settings;
    struct report *report;
    struct depfile *depfile; /* or NULL */
    struct progress progress;
    graft_status status;
    graft_error **error;
};

/* For the record of a job that has just ended, or that an earlier run has done. */
static void take_record(struct results *results, json_t *record)
{
    if (results->depfile)
        depfile_add(results->depfile, record);
    if (results->settings->json) {
        progress_erase(&results->progress);
        print_json(record);
        fflush(stdout);
    }
    if (results->settings->out_dir) {
        progress_add(&results->progress, record);
        return;
    }
    const json_t *compared = json_object_get(record, "comparison");
    if (!results->settings->json && json_object_get(record, "after"))
        print_run_summary(record);
    if (!results->settings->json && compared) {
        putchar('\n');
        print_comparison(compared);
    }
    if (*text_at(record, "error"))
        print_line(stderr, "graft: %s", text_at(record, "error"));
}

static bool finish_job(void *data, json_t *record, graft_status status)
{
    struct results *results = data;
    /* In a batch, one model of an unknown format is no mistake in the command. */
    if (status == GRAFT_BAD_USAGE && results->settings->out_dir)
        status = GRAFT_MODEL_FAILED;
    if (status != GRAFT_OK && results->status != GRAFT_MODEL_FAILED)
        results->status = status;
    bool recorded = report_add(results->report, record, results->error);
    take_record(results, record);
    return recorded;
}

static bool make_out_dir(const char *out_dir, mode_t mode, graft_error **error)
{
    if (!out_dir || g_mkdir_with_parents(out_dir, (int)(mode | S_IRWXU)) == 0)
        return true;
    return graft_error_set(error, GRAFT_BAD_USAGE, "--out-dir %s: %s", out_dir, g_strerror(errno));
}

/* Each job asks its history again, but this spares those that are done a process. Returns the others. */
static GPtrArray *skip_done_in_place(const struct batch *batch, const GPtrArray *jobs, struct results *results)
{
    GPtrArray *remaining = g_ptr_array_new();
    for (guint i = 0; i < jobs->len && !*results->error; i++) {
        json_auto_t *record = history_find(batch, jobs->pdata[i], NULL, NULL);
        if (record)
            finish_job(results, record, GRAFT_OK);
        else
            g_ptr_array_add(remaining, jobs->pdata[i]);
    }
    return remaining;
}

/* `shard` has the jobs of this shard. */
static graft_status run_jobs(struct batch *batch, GPtrArray *shard, struct depfile *depfile, graft_error **error)
{
    const struct batch_settings *settings = batch->settings;
    g_autoptr(GPtrArray) jobs = g_ptr_array_copy(shard, NULL, NULL);
    json_auto_t *done = json_array();
    struct results results = {.settings = settings, .depfile = depfile, .error = error};
    results.progress = progress_start(batch, shard->len);
    results.report = report_open(batch, batch->listing.jobs, jobs, done, error);
    if (!results.report) {
        progress_clear(&results.progress);
        return GRAFT_BAD_USAGE;
    }
    for (size_t i = 0; i < json_array_size(done); i++) {
        json_auto_t *record = json_loads(json_string_value(json_array_get(done, i)), 0, NULL);
        take_record(&results, record);
    }
    json_array_clear(done);

    int interruption = 0;
    if (history_begin(batch, jobs, error)) {
        g_autoptr(GPtrArray) remaining = skip_done_in_place(batch, jobs, &results);
        declare_files_at_risk(batch, remaining);
        batch->self_contained = list_self_contained(batch, remaining);
        interruption = *error ? 0 : pool_run(batch, remaining, job_run, finish_job, &results);
    }
    bool has_succeeded = results.status == GRAFT_OK && !interruption && !*error;
    if (has_succeeded)
        history_finish(batch, jobs);
    if (has_succeeded && depfile)
        depfile_write(depfile, error);
    report_close(results.report);
    progress_erase(&results.progress);
    if (settings->out_dir && !settings->json)
        print_batch_summary(&results.progress);
    progress_clear(&results.progress);
    if (interruption) {
        fflush(stdout);
        raise(interruption);
    }
    return interruption ? GRAFT_MODEL_FAILED : results.status;
}

static graft_status run_listed(struct batch *batch, graft_error **error)
{
    const struct batch_settings *settings = batch->settings;
    g_autoptr(GPtrArray) shard = take_shard(batch->listing.jobs, settings->shard, error);
    history_prepare(batch);
    if (!shard || !check_names(batch, error) || !make_out_dir(settings->out_dir, batch->listing.folder_mode, error))
        return GRAFT_BAD_USAGE;
    declare_inputs(batch);
    if (settings->resume || settings->depfile || (settings->report && settings->out_dir))
        batch->fingerprint = hash_setup(settings);
    struct depfile *depfile = settings->depfile ? depfile_new(batch, shard, error) : NULL;
    graft_status status = *error ? GRAFT_BAD_USAGE : run_jobs(batch, shard, depfile, error);
    depfile_free(depfile);
    return status;
}

bool batch_plan(struct batch_settings *settings, graft_error **error)
{
    if (!settings->plan)
        settings->plan = graft_plan_new(settings->host, settings->pipeline, error);
    return settings->plan;
}

/* Forking a process that has loaded the passes costs a fifth of a small run. So the only job loads them itself, if
 * this process needs no plan, and no record or limit would count the planning as the model's. */
static bool leaves_plan_to_job(const struct batch *batch)
{
    const struct batch_settings *settings = batch->settings;
    if (settings->out_dir || settings->report || settings->depfile || settings->json || settings->timeout ||
        settings->memory_limit || batch->listing.jobs->len != 1)
        return false;
    const struct job *job = batch->listing.jobs->pdata[0];
    return !job->is_in_place && !job->fault;
}

graft_status batch_run(struct batch_settings *settings, graft_error **error)
{
    struct batch batch = {.settings = settings};
    bool is_ready = (settings->output || batch_plan(settings, error)) && list_jobs(settings, &batch.listing, error) &&
                    (leaves_plan_to_job(&batch) || batch_plan(settings, error));
    graft_status status = is_ready ? run_listed(&batch, error) : GRAFT_BAD_USAGE;
    listing_clear(&batch.listing);
    g_clear_pointer(&batch.named_entries, g_hash_table_unref);
    g_clear_pointer(&batch.self_contained, g_hash_table_unref);
    g_free(batch.fingerprint);
    g_free(batch.effect);
    json_decref(batch.steps);
    return status;
}
