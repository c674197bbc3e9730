/* What has been applied to a model in place. Its original is gone, so a resumed run must know exactly.
 *
 * Each model has a file in a hidden folder beside it, which is on disk before the result is published. It maps the hash
 * of the model before that step, and of the model after it, to the runs that led there. Whichever of the two a kill
 * leaves, its history is right.
 */
#include "tools/batch/private.h"
#include "tools/common/files.h"
#include "tools/common/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static char *history_path(const char *folder, const char *name)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    return g_build_filename(folder, ".graft-history", hash, NULL);
}

static char *path_of_model(const struct job *job)
{
    g_autofree char *folder = g_path_get_dirname(job->output);
    g_autofree char *name = g_path_get_basename(job->output);
    return history_path(folder, name);
}

static bool sync_path(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool synced = fsync(descriptor) == 0 || errno == EINVAL;
    close(descriptor);
    return synced;
}

static bool save(const graft_host *host, const char *path, const char *const *sources, const json_t *json,
                 graft_error **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *line = json_line(json);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", folder, g_strerror(errno));
    if (!write_file(host, path, sources, (graft_string){line, strlen(line)}, error))
        return false;
    return (sync_path(path) && sync_path(folder)) ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", path, g_strerror(errno));
}

/* An empty object if there is no such file. */
static json_t *load(const char *path, graft_error **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return json_object();
    json_error_t cause;
    json_t *json = json_load_file(path, 0, &cause);
    if (!json)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot tell what was done in place before: %s", path,
                        cause.text);
    return json;
}

/* Batches */

/* A file of this name says that the batch is unfinished, and when it began. */
static char *path_of_batch(const struct batch *batch, const GPtrArray *jobs)
{
    g_autoptr(GString) identity = g_string_new(batch->effect);
    for (guint i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        g_autofree char *real = job->is_in_place ? canonical_path(job->output) : NULL;
        if (real)
            g_string_append_printf(identity, "\n%s", real);
    }
    return history_path(batch->settings->out_dir, identity->str);
}

bool history_begin(struct batch *batch, const GPtrArray *jobs, graft_error **error)
{
    bool has_history = false;
    for (guint i = 0; i < jobs->len; i++)
        has_history |= has_a_history(batch, jobs->pdata[i]);
    if (!has_history)
        return true;
    batch->effect = hash_effect(batch->settings);
    batch->history_start = batch->settings->resume ? 0 : g_get_real_time();
    if (!batch->settings->out_dir)
        return true;
    batch->unfinished = path_of_batch(batch, jobs);
    json_auto_t *marker = load(batch->unfinished, error);
    if (!marker)
        return false;
    if (json_object_get(marker, "start")) {
        batch->history_start = number_at(marker, "start");
        return true;
    }
    json_object_set_new(marker, "start", json_integer(batch->history_start));
    return save(batch->settings->host, batch->unfinished, NULL, marker, error);
}

void history_finish(const struct batch *batch)
{
    if (batch->unfinished)
        unlink(batch->unfinished);
}

/* Models */

bool has_a_history(const struct batch *batch, const struct job *job)
{
    return job->is_in_place && (batch->settings->out_dir || batch->settings->report);
}

/* The runs that led to the model as it is now, by their effect. Sets `hash` if it was needed to find them. */
static json_t *load_runs(const struct job *job, char **hash, graft_error **error)
{
    g_autofree char *path = path_of_model(job);
    json_auto_t *history = load(path, error);
    if (!history)
        return NULL;
    *hash = json_object_size(history) ? stamp_by_content(job->output) : NULL;
    json_t *runs = *hash ? json_object_get(history, *hash) : NULL;
    return runs ? json_incref(runs) : json_object();
}

/* A pass that changed what the model computes in that run, and is in this plan too; else NULL. */
static const char *find_repeated_change(const struct batch *batch, const json_t *report)
{
    const json_t *passes = json_object_get(report, "passes");
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        bool has_changed = number_at(pass, "rewrites") > 0 &&
                           g_str_equal(text_at(pass, "promise"), graft_promise_name(GRAFT_PROMISE_CHANGES_MODEL));
        if (has_changed && plan_runs(batch->settings->plan, text_at(pass, "pass")))
            return text_at(pass, "pass");
    }
    return NULL;
}

json_t *history_find(const struct batch *batch, const struct job *job, graft_error **error)
{
    g_autofree char *hash = NULL;
    json_auto_t *runs = load_runs(job, &hash, error);
    const json_t *same = json_object_get(runs, batch->effect);
    if (same && number_at(same, "time") >= batch->history_start)
        return json_incref(json_object_get(same, "report"));
    for (void *at = json_object_iter(runs); at; at = json_object_iter_next(runs, at)) {
        const json_t *run = json_object_iter_value(at);
        bool counts = number_at(run, "time") >= batch->history_start;
        const char *pass = counts ? find_repeated_change(batch, json_object_get(run, "report")) : NULL;
        if (pass)
            graft_error_set(error, GRAFT_MODEL_FAILED,
                            "%s: a run with other passes or options has already applied %s to it in place; to apply it "
                            "again, leave out --resume",
                            job->input, pass);
    }
    return NULL;
}

bool history_add(const struct batch *batch, const struct job *job, graft_output *output, json_t *report,
                 graft_error **error)
{
    /* Staging takes the output's lock, so no other run adds to the history meanwhile. */
    const char *staged = graft_output_stage(output, error);
    g_autofree char *old_hash = NULL;
    json_auto_t *old_runs = staged ? load_runs(job, &old_hash, error) : NULL;
    if (!old_runs)
        return false;
    g_autofree char *new_hash = stamp_by_content(staged);
    if (!new_hash)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", staged, g_strerror(errno));
    /* Another machine's clock may be behind the one that began the batch. */
    json_int_t time = MAX(g_get_real_time(), batch->history_start);
    json_t *new_runs = json_copy(old_runs);
    json_object_set_new(new_runs, batch->effect, json_pack("{sI sO}", "time", time, "report", report));
    json_auto_t *history = json_object();
    if (old_hash)
        json_object_set(history, old_hash, old_runs);
    json_object_set_new(history, new_hash, new_runs);
    g_autofree char *path = path_of_model(job);
    return save(batch->settings->host, path, GRAFT_NAMES(job->input), history, error);
}
