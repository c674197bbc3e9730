/* What has been applied to a model in place. Its original is gone, so a resumed run must know exactly.
 *
 * Each model has a file in a hidden folder beside it, which is on disk before the result is published. It maps the hash
 * of the model before that step, and of the model after it, to the runs that led there. Whichever of the two a kill
 * leaves, its history is right.
 *
 * Until the batch has succeeded, a second file marks the model as unfinished, so that the next batch resumes unasked.
 * It holds the batch's effect and, if that was started to apply its passes again, the time before which runs do not
 * count for it.
 */
#include "tools/batch/private.h"
#include "tools/common/files.h"
#include "tools/common/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED ".unfinished"

static char *history_path(const struct job *job, const char *suffix)
{
    g_autofree char *folder = g_path_get_dirname(job->output);
    g_autofree char *name = g_path_get_basename(job->output);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    return g_strconcat(folder, "/.graft-history/", hash, suffix, NULL);
}

static bool has_history(const struct job *job)
{
    g_autofree char *path = job->is_in_place ? history_path(job, "") : NULL;
    return path && g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool fail_at(const char *path, graft_error **error)
{
    return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", path, g_strerror(errno));
}

/* The mark of an unfinished batch */

/* Leaves a mark that is there as it is. */
static bool mark_unfinished(const struct batch *batch, const struct job *job, int64_t start, graft_error **error)
{
    g_autofree char *path = history_path(job, UNFINISHED);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno == EEXIST || fail_at(path, error);
    bool is_written = dprintf(file, "%s %" PRId64 "\n", batch->effect, start) > 0 || fail_at(path, error);
    close(file);
    return is_written;
}

/* The time in the job's mark, or -1 unless it has one from a batch of this effect. An empty one was cut short. */
static int64_t read_mark(const struct batch *batch, const struct job *job)
{
    g_autofree char *path = job->is_in_place ? history_path(job, UNFINISHED) : NULL;
    g_autofree char *mark = NULL;
    if (!path || !g_file_get_contents(path, &mark, NULL, NULL))
        return -1;
    if (!*mark)
        return 0;
    return g_str_has_prefix(mark, batch->effect) ? g_ascii_strtoll(mark + strlen(batch->effect), NULL, 10) : -1;
}

/* The time from which earlier runs count. */
static int64_t counting_from(const struct batch *batch, const struct job *job)
{
    if (!batch->settings->resume && !batch->settings->out_dir)
        return batch->start;
    int64_t start = read_mark(batch, job);
    return MAX(start, 0);
}

void history_prepare(struct batch *batch)
{
    batch->start = g_get_real_time();
    for (guint i = 0; !batch->effect && i < batch->listing.jobs->len; i++) {
        const struct job *job = batch->listing.jobs->pdata[i];
        if (job->is_in_place) {
            batch->effect = hash_effect(batch->settings);
            batch->steps = plan_enabled_steps(batch->settings->plan, NULL);
        }
    }
}

bool history_begin(const struct batch *batch, const GPtrArray *jobs, graft_error **error)
{
    bool starts_anew = batch->settings->out_dir && !batch->settings->resume;
    for (guint i = 0; starts_anew && i < jobs->len; i++)
        starts_anew = read_mark(batch, jobs->pdata[i]) < 0;
    for (guint i = 0; starts_anew && i < jobs->len; i++)
        if (has_history(jobs->pdata[i]) && !mark_unfinished(batch, jobs->pdata[i], batch->start, error))
            return false;
    return true;
}

/* Another batch's mark stays. So does a shard's, since it cannot know whether the other shards have succeeded. */
void history_finish(const struct batch *batch, const GPtrArray *jobs)
{
    for (guint i = 0; batch->settings->out_dir && !batch->settings->shard && i < jobs->len; i++) {
        g_autofree char *path = read_mark(batch, jobs->pdata[i]) >= 0 ? history_path(jobs->pdata[i], UNFINISHED) : NULL;
        if (path)
            unlink(path);
    }
}

/* Reading */

/* The runs that led to the model as it is now, by their effect. Sets `hash` if it was needed to find them. */
static json_t *load_runs(const struct job *job, char **hash, graft_error **error)
{
    if (!has_history(job))
        return json_object();
    g_autofree char *path = history_path(job, "");
    json_error_t cause;
    json_auto_t *history = json_load_file(path, 0, &cause);
    if (!history) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot tell what was done in place before: %s", path,
                        cause.text);
        return NULL;
    }
    *hash = stamp_by_content(job->output);
    json_t *runs = *hash ? json_object_get(history, *hash) : NULL;
    return runs ? json_incref(runs) : json_object();
}

/* A pass that changed the model in that run, and that these steps would apply again; else NULL. Without --resume, other
 * options make it another step. */
static const char *find_repeated_change(const struct batch *batch, const json_t *steps, const json_t *run)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        void *change = json_object_iter_at(json_object_get(run, "changes"), text_at(step, "pass"));
        if (!change)
            continue;
        if (batch->settings->resume || json_equal(json_object_iter_value(change), json_object_get(step, "options")))
            return json_object_iter_key(change);
    }
    return NULL;
}

json_t *history_find(const struct batch *batch, const struct job *job, graft_model *model, graft_error **error)
{
    if (!has_history(job))
        return NULL;
    g_autofree char *hash = NULL;
    json_auto_t *runs = load_runs(job, &hash, error);
    int64_t start = counting_from(batch, job);
    const json_t *same = json_object_get(runs, batch->effect);
    if (same && number_at(same, "time") >= start) {
        json_t *record = job_record(job, FAILURE_NONE, NULL);
        json_object_update_missing(record, json_object_get(same, "report"));
        json_object_set_new(record, "resumed", json_true());
        return record;
    }
    json_auto_t *steps = model ? plan_enabled_steps(batch->settings->plan, model) : NULL;
    for (void *at = json_object_iter(runs); steps && at; at = json_object_iter_next(runs, at)) {
        const json_t *run = json_object_iter_value(at);
        const char *pass = number_at(run, "time") >= start ? find_repeated_change(batch, steps, run) : NULL;
        if (pass)
            graft_error_set(error, GRAFT_MODEL_FAILED,
                            "%s: a run with other passes or options has already applied %s to it in place; to apply it "
                            "again, delete .graft-history beside the model",
                            job->input, pass);
    }
    return NULL;
}

/* Writing */

/* The options of each pass that has changed what the model computes, by its name. */
static json_t *changes_of(const struct batch *batch, const json_t *report)
{
    json_t *changes = json_object();
    const json_t *outcomes = json_object_get(report, "passes"); /* one for each step */
    for (size_t i = 0; i < json_array_size(batch->steps); i++) {
        const json_t *step = json_array_get(batch->steps, i);
        bool is_change = g_str_equal(text_at(step, "promise"), graft_promise_name(GRAFT_PROMISE_CHANGES_MODEL));
        if (is_change && number_at(json_array_get(outcomes, i), "rewrites") > 0)
            json_object_set(changes, text_at(step, "pass"), json_object_get(step, "options"));
    }
    return changes;
}

/* Whoever may rewrite the models must be able to add to their history, whatever this user's umask. */
static bool make_folder(const char *folder, graft_error **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    struct stat status;
    if (stat(parent, &status) != 0 || mkdir(folder, S_IRWXU) != 0)
        return errno == EEXIST || fail_at(folder, error);
    chmod(folder, status.st_mode | S_IRWXU);
    return true;
}

static bool sync_path(const char *path, graft_error **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_at(path, error);
    bool synced = fsync(descriptor) == 0 || errno == EINVAL || fail_at(path, error);
    close(descriptor);
    return synced;
}

static bool save(const struct batch *batch, const struct job *job, const json_t *history, graft_error **error)
{
    g_autofree char *path = history_path(job, "");
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *line = json_line(history);
    if (!make_folder(folder, error))
        return false;
    if (batch->settings->out_dir && !mark_unfinished(batch, job, 0, error))
        return false;
    if (!write_file(batch->settings->host, path, GRAFT_NAMES(job->input), (graft_string){line, strlen(line)}, error))
        return false;
    return sync_path(path, error) && sync_path(folder, error);
}

bool history_add(const struct batch *batch, const struct job *job, graft_output *output, json_t *report,
                 graft_error **error)
{
    bool could_be_resumed = batch->settings->out_dir || batch->settings->report;
    if (!job->is_in_place || !(could_be_resumed || has_history(job)))
        return true;
    /* Staging takes the output's lock, so no other run adds to the history meanwhile. */
    const char *staged = graft_output_stage(output, error);
    g_autofree char *old_hash = NULL;
    json_auto_t *old_runs = staged ? load_runs(job, &old_hash, error) : NULL;
    if (!old_runs)
        return false;
    g_autofree char *new_hash = stamp_by_content(staged);
    if (!new_hash)
        return fail_at(staged, error);
    /* Another machine's clock may be behind the one that began the batch. */
    json_int_t time = MAX(g_get_real_time(), counting_from(batch, job));
    json_t *new_runs = json_copy(old_runs);
    json_object_set_new(new_runs, batch->effect,
                        json_pack("{sI so sO}", "time", time, "changes", changes_of(batch, report), "report", report));
    json_auto_t *history = json_object();
    if (old_hash)
        json_object_set(history, old_hash, old_runs);
    json_object_set_new(history, new_hash, new_runs);
    return save(batch, job, history, error);
}
