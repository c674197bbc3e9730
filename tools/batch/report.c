/* The report: one line for each model as it finishes. A line's stamp lets --resume tell whether it still holds. */
#include "tools/batch/private.h"
#include "tools/common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct report {
    char *path; /* NULL if nothing is recorded */
    int descriptor;
};

/* By the output as a record spells it. */
static GHashTable *index_jobs(const GPtrArray *jobs)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < jobs->len; i++)
        g_hash_table_insert(index, g_utf8_make_valid(((const struct job *)jobs->pdata[i])->output, -1), jobs->pdata[i]);
    return index;
}

/* The last line for each output, unless that has a job which must run again. They are held as text, which takes a tenth
 * of the memory. A line that a kill cut short is dropped, and its model is done again. */
static json_t *read_lines(const struct batch *batch, const char *path, GHashTable *jobs)
{
    json_t *lines = json_object();
    FILE *file = fopen(path, "re");
    char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
        json_auto_t *record = json_loads(line, 0, NULL);
        const char *output = text_at(record, "output");
        const struct job *job = g_hash_table_lookup(jobs, output);
        if (!*output || (job && !is_up_to_date(batch, job, record))) {
            json_object_del(lines, output);
            continue;
        }
        if (job)
            json_object_set_new(record, "resumed", json_true());
        g_autofree char *kept = json_line(record);
        json_object_set_new(lines, output, json_string_nocheck(kept));
    }
    free(line);
    if (file)
        (void)fclose(file);
    return lines;
}

/* Returns the report without the lines of the jobs that remain, so that it ends with one line for each model. */
static GString *resume(const struct batch *batch, const char *path, GPtrArray *jobs, json_t *done)
{
    g_autoptr(GHashTable) index = index_jobs(jobs);
    json_auto_t *lines = read_lines(batch, path, index);
    guint remaining = 0;
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];
        json_t *line = g_hash_table_lookup(index, job->output) == job ? json_object_get(lines, job->output) : NULL;
        if (line)
            json_array_append(done, line);
        else
            jobs->pdata[remaining++] = job;
    }
    g_ptr_array_set_size(jobs, (int)remaining);

    GString *text = g_string_new(NULL);
    for (void *at = json_object_iter(lines); at; at = json_object_iter_next(lines, at))
        g_string_append(text, json_string_value(json_object_iter_value(at)));
    return text;
}

static char *choose_path(const struct batch *batch)
{
    if (batch->settings->report || !batch->settings->resume)
        return g_strdup(batch->settings->report);
    g_autofree char *shard = g_strdelimit(g_strdup(batch->settings->shard ? batch->settings->shard : "1/1"), "/", '-');
    return g_strdup_printf("%s/.graft-report-%s.jsonl", batch->settings->out_dir, shard);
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
    return fstat(descriptor, &open_file) == 0 && is_same_inode(&open_file, file);
}

/* Unlike realpath, it leads to a file that does not exist yet. A loop of links has failed the report's stat. */
static char *follow_links(const char *path)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target)
        return g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *next = g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    return follow_links(next);
}

/* Lines are appended through a link, so its target is the file to replace. */
static bool replace_report(const struct batch *batch, const char *path, const GPtrArray *all_jobs, const GString *text,
                           graft_error **error)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    for (guint i = 0; i < all_jobs->len; i++)
        g_ptr_array_add(sources, ((const struct job *)all_jobs->pdata[i])->input);
    g_ptr_array_add(sources, NULL);
    g_autofree char *target = follow_links(path);
    g_autoptr(graft_error) cause = NULL;
    return write_file(batch->settings->host, target, (const char *const *)sources->pdata,
                      (graft_string){text->str, text->len}, &cause) ||
           graft_error_set(error, GRAFT_BAD_USAGE, "--report %s", graft_error_message(cause));
}

static bool open_path(struct report *report, const struct batch *batch, const GPtrArray *all_jobs, GPtrArray *jobs,
                      json_t *done, graft_error **error)
{
    struct stat file;
    bool exists = stat(report->path, &file) == 0;
    if (!exists && errno != ENOENT)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--report %s: %s", report->path, g_strerror(errno));
    bool is_stream =
        exists && (!S_ISREG(file.st_mode) || is_open_as(STDOUT_FILENO, &file) || is_open_as(STDERR_FILENO, &file));
    if (is_stream && batch->settings->resume)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: --resume needs the report in a regular file of its own",
                               report->path);
    bool is_report = exists && !is_stream && holds_a_report(report->path);
    bool is_truncated = is_report && !batch->settings->resume;
    if (exists && !is_stream && !is_report && !declare_all_files(batch, all_jobs))
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "--report %s: it is no report, and may belong to a model that cannot be read; move it "
                               "away, or choose another name",
                               report->path);
    if (!is_stream && !is_truncated) {
        g_autoptr(GString) text =
            batch->settings->resume ? resume(batch, report->path, jobs, done) : g_string_new(NULL);
        if (!replace_report(batch, report->path, all_jobs, text, error))
            return false;
    }
    report->descriptor = open(report->path, O_WRONLY | O_APPEND | O_CLOEXEC | (is_truncated ? O_TRUNC : 0));
    if (report->descriptor < 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--report %s: %s", report->path, g_strerror(errno));
    graft_host_add_input(batch->settings->host, report->path, NULL);
    return true;
}

struct report *report_open(const struct batch *batch, const GPtrArray *all_jobs, GPtrArray *jobs, json_t *done,
                           graft_error **error)
{
    struct report *report = g_new(struct report, 1);
    *report = (struct report){choose_path(batch), -1};
    if (!report->path || open_path(report, batch, all_jobs, jobs, done, error))
        return report;
    report_close(report);
    return NULL;
}

bool report_add(struct report *report, const json_t *record, graft_error **error)
{
    if (!report->path)
        return true;
    g_autofree char *line = json_line(record);
    for (const char *rest = line; *rest;) {
        ssize_t written = write(report->descriptor, rest, strlen(rest));
        if (written < 0)
            return graft_error_set(error, GRAFT_MODEL_FAILED, "--report %s: %s", report->path, g_strerror(errno));
        rest += written;
    }
    return true;
}

void report_close(struct report *report)
{
    if (report->descriptor >= 0)
        close(report->descriptor);
    g_free(report->path);
    g_free(report);
}
