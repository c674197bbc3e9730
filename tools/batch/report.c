/* The report: one line for each model as it finishes. A line's stamp lets --resume tell whether it still holds. */
#include "tools/batch/batch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

struct journal {
    char *path; /* NULL if nothing is recorded */
    int descriptor;
};

/* The change time moves with any write, even if the modification time is then put back. */
static char *stamp_by_times(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    return g_strdup_printf("%jd bytes, %jd.%09ld, %jd.%09ld", (intmax_t)file.st_size, (intmax_t)file.st_mtim.tv_sec,
                           file.st_mtim.tv_nsec, (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

char *stamp_by_content(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    char buffer[1 << 16];
    ssize_t size;
    while ((size = read(file, buffer, sizeof buffer)) > 0)
        XXH3_64bits_update(state, buffer, (size_t)size);
    char *stamp = size == 0 ? g_strdup_printf("xxh3 %016" PRIx64, (uint64_t)XXH3_64bits_digest(state)) : NULL;
    XXH3_freeState(state);
    close(file);
    return stamp;
}

static json_t *stamp_files(const graft_model *model, const char *(*path_at)(const graft_model *, int),
                           char *(*stamp_of)(const char *))
{
    json_t *stamps = json_array();
    for (int i = 0; path_at(model, i); i++) {
        g_autofree char *stamp = stamp_of(path_at(model, i));
        json_array_append_new(stamps, json_pack("{so ss?}", "path", json_text(path_at(model, i)), "state", stamp));
    }
    return stamps;
}

json_t *journal_stamp_inputs(const graft_model *model)
{
    return stamp_files(model, graft_model_path_read, stamp_by_times);
}

/* After a power cut a new file may have its size and times, and not its bytes. */
json_t *journal_stamp_outputs(const graft_model *model)
{
    return stamp_files(model, graft_model_path_written, stamp_by_content);
}

static bool stamps_hold(const json_t *stamps, char *(*stamp_of)(const char *))
{
    for (size_t i = 0; i < json_array_size(stamps); i++) {
        const json_t *file = json_array_get(stamps, i);
        g_autofree char *stamp = stamp_of(text_at(file, "path"));
        if (g_strcmp0(stamp, text_at(file, "state")) != 0)
            return false;
    }
    return json_array_size(stamps) > 0;
}

static void add_code(GString *text, const char *path)
{
    g_autofree char *stamp = stamp_by_times(path);
    g_string_append_printf(text, "%s\n", stamp ? stamp : "missing");
}

/* Where a pass is listed, and how its plugin's path is spelled, do not change a result. */
static char *plan_essence(const graft_plan *plan)
{
    json_auto_t *whole = json_loads(graft_plan_json(plan), 0, NULL);
    json_object_del(whole, "pipeline");
    const json_t *stages = json_object_get(whole, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        json_t *passes = json_object_get(json_array_get(stages, i), "passes");
        for (size_t j = 0; j < json_array_size(passes); j++) {
            json_object_del(json_array_get(passes, j), "reasons");
            json_object_del(json_array_get(passes, j), "plugin");
        }
    }
    return json_dumps(whole, JSON_COMPACT);
}

char *journal_effect(const struct run_settings *settings)
{
    g_autofree char *plan = plan_essence(settings->setup.plan);
    g_autofree char *text =
        g_strdup_printf("%s\n%d %d %d %d %" PRId64, plan, settings->distinct_dims, settings->comparing.trusts_dim_names,
                        settings->external_data, settings->inline_data, (int64_t)settings->stop_after);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

char *journal_fingerprint(const struct run_settings *settings)
{
    g_autofree char *effect = journal_effect(settings);
    g_autoptr(GString) text = g_string_new(effect);
    json_auto_t *comparing = settings->compare ? compare_settings_json(&settings->comparing) : json_object();
    g_autofree char *flags = json_line(comparing);
    g_string_append_printf(text, "\n%d %d %s", settings->verify, settings->compare, flags);
    Dl_info library;
    if (dladdr(graft_version(), &library))
        add_code(text, library.dli_fname);
    const char *path;
    for (int i = 0; graft_host_plugin(settings->setup.host, i, &path); i++)
        add_code(text, path);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

/* The history of a model that is rewritten in place answers for it, in its own job. */
static bool is_done(const struct run_settings *settings, const struct job *job, const json_t *record)
{
    const json_t *stamp = json_object_get(record, "stamp");
    return !job->is_in_place && number_at(record, "version") == RECORD_VERSION &&
           g_str_equal(text_at(record, "input"), job->input) &&
           g_str_equal(text_at(stamp, "setup"), settings->fingerprint) &&
           stamps_hold(json_object_get(stamp, "read"), stamp_by_times) &&
           stamps_hold(json_object_get(stamp, "written"), stamp_by_content);
}

/* By output. A line that a kill cut short is dropped, and its model is done again. */
static json_t *read_records(const char *path)
{
    json_t *records = json_object();
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return records;
    char *rest;
    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        json_auto_t *record = json_loads(line, 0, NULL);
        if (*text_at(record, "output"))
            json_object_set(records, text_at(record, "output"), record);
    }
    return records;
}

/* Returns the report without the lines of the jobs that remain, so that it ends with one line for each model. */
static GString *resume(const struct run_settings *settings, const char *path, GPtrArray *jobs, json_t *done)
{
    json_auto_t *records = read_records(path);
    guint remaining = 0;
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];
        g_autofree char *output = g_utf8_make_valid(job->output, -1);
        json_t *record = json_object_get(records, output);
        if (is_done(settings, job, record)) {
            json_object_set_new(record, "resumed", json_true());
            json_array_append(done, record);
        } else {
            json_object_del(records, output);
            jobs->pdata[remaining++] = job;
        }
    }
    g_ptr_array_set_size(jobs, (int)remaining);

    GString *text = g_string_new(NULL);
    for (void *at = json_object_iter(records); at; at = json_object_iter_next(records, at)) {
        g_autofree char *line = json_line(json_object_iter_value(at));
        g_string_append(text, line);
    }
    return text;
}

static char *choose_path(const struct run_settings *settings)
{
    if (settings->report || !settings->resume)
        return g_strdup(settings->report);
    g_autofree char *shard = g_strdelimit(g_strdup(settings->shard ? settings->shard : "1/1"), "/", '-');
    return g_strdup_printf("%s/.graft-report-%s.jsonl", settings->out_dir, shard);
}

/* Whether the file is empty, or starts as a report does. */
static bool holds_a_report(const char *path)
{
    g_autofree char *opening = g_strdup_printf("{\"version\": %d, \"status\": ", RECORD_VERSION);
    char start[32] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, start, sizeof start - 1);
    close(file);
    return size == 0 || g_str_has_prefix(start, opening);
}

static bool is_open_as(int descriptor, const struct stat *file)
{
    struct stat open_file;
    return fstat(descriptor, &open_file) == 0 && open_file.st_dev == file->st_dev && open_file.st_ino == file->st_ino;
}

/* Lines are appended through a link, so its target is the file to replace. */
static bool replace_report(const struct run_settings *settings, const char *path, const GPtrArray *all_jobs,
                           const GString *text, graft_error **error)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    for (guint i = 0; i < all_jobs->len; i++)
        g_ptr_array_add(sources, ((const struct job *)all_jobs->pdata[i])->input);
    g_ptr_array_add(sources, NULL);
    g_autofree char *target = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
    g_autoptr(graft_error) cause = NULL;
    return write_file(settings->setup.host, target ? target : path, (const char *const *)sources->pdata,
                      (graft_string){text->str, text->len}, &cause) ||
           graft_error_set(error, GRAFT_BAD_USAGE, "--report %s", graft_error_message(cause));
}

static bool open_report(struct journal *journal, const struct run_settings *settings, const GPtrArray *all_jobs,
                        GPtrArray *jobs, json_t *done, graft_error **error)
{
    struct stat file;
    bool exists = stat(journal->path, &file) == 0;
    bool is_stream =
        exists && (!S_ISREG(file.st_mode) || is_open_as(STDOUT_FILENO, &file) || is_open_as(STDERR_FILENO, &file));
    if (is_stream && settings->resume)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: --resume needs the report in a regular file of its own",
                               journal->path);
    bool is_report = exists && !is_stream && holds_a_report(journal->path);
    bool is_truncated = is_report && !settings->resume;
    if (exists && !is_stream && !is_report)
        declare_all_files(settings, all_jobs);
    if (!is_stream && !is_truncated) {
        g_autoptr(GString) text = settings->resume ? resume(settings, journal->path, jobs, done) : g_string_new(NULL);
        if (!replace_report(settings, journal->path, all_jobs, text, error))
            return false;
    }
    journal->descriptor = open(journal->path, O_WRONLY | O_APPEND | O_CLOEXEC | (is_truncated ? O_TRUNC : 0));
    if (journal->descriptor < 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--report %s: %s", journal->path, g_strerror(errno));
    graft_host_add_input(settings->setup.host, journal->path, NULL);
    return true;
}

static bool make_out_dir(const struct run_settings *settings, graft_error **error)
{
    if (!settings->out_dir || g_mkdir_with_parents(settings->out_dir, (int)(settings->folder_mode | S_IRWXU)) == 0)
        return true;
    return graft_error_set(error, GRAFT_BAD_USAGE, "--out-dir %s: %s", settings->out_dir, g_strerror(errno));
}

struct journal *journal_open(const struct run_settings *settings, const GPtrArray *all_jobs, GPtrArray *jobs,
                             json_t *done, graft_error **error)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){choose_path(settings), -1};
    if (make_out_dir(settings, error) &&
        (!journal->path || open_report(journal, settings, all_jobs, jobs, done, error)))
        return journal;
    journal_close(journal);
    return NULL;
}

bool journal_add(struct journal *journal, const json_t *record, graft_error **error)
{
    if (!journal->path)
        return true;
    g_autofree char *line = json_line(record);
    for (const char *rest = line; *rest;) {
        ssize_t written = write(journal->descriptor, rest, strlen(rest));
        if (written < 0)
            return graft_error_set(error, GRAFT_MODEL_FAILED, "--report %s: %s", journal->path, g_strerror(errno));
        rest += written;
    }
    return true;
}

void journal_close(struct journal *journal)
{
    if (journal->descriptor >= 0)
        close(journal->descriptor);
    g_free(journal->path);
    g_free(journal);
}
