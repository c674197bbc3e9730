/* The parts of `graft run`. Each model is a job, done in a process of its own, which yields one JSON record. */
#ifndef GRAFT_CLI_RUN_H
#define GRAFT_CLI_RUN_H

#include "cli/compare.h"

enum { RECORD_VERSION = 1 };

struct run_settings {
    struct setup setup;
    char *output, *out_dir, *files_from, *relative_to, *shard, *report, *memory_text, *explain;
    char **print_after;
    gboolean json, sync, resume, distinct_dims, external_data, inline_data, verify, compare;
    struct compare_settings comparing;
    int jobs;
    double timeout;    /* in seconds; 0 for none */
    gint64 stop_after; /* negative for none */

    uint64_t memory_limit; /* in bytes; 0 for none */
    char *fingerprint;     /* of all that decides a result but the input; NULL unless records must serve --resume */
};

struct job {
    char *input, *output;
    char *fault; /* why it cannot even start, or NULL */
};

/* run-list.c: the jobs of this shard. It refuses any two that clash, in whatever shard. */
GPtrArray *list_jobs(const struct run_settings *settings, graft_error **error);

/* run-baseline.c: the model at `path`, ready to be compared with `result`. The caller frees it. */
graft_model *load_baseline(const struct setup *setup, const char *path, const graft_model *result, graft_error **error);

/* run-job.c */

/* What a job is busy with, in memory that outlasts a crash. */
struct activity {
    char doing[256];
    char pass[128];
    bool out_of_memory;
};

/* Returns the record, and sets the exit status that it stands for. */
json_t *job_run(const struct run_settings *settings, const struct job *job, struct activity *activity,
                graft_status *status);
/* The start of every record. `error` is NULL on success. */
json_t *job_record(const struct job *job, const char *status, const char *error);

/* run-pool.c: calls `finished` for each job as it ends, until it returns false.
 * Returns the signal that interrupted the work, or 0. */
typedef bool job_finished(void *data, json_t *record, graft_status status);
int pool_run(const struct run_settings *settings, const GPtrArray *jobs, job_finished *finished, void *data);

/* run-journal.c: the report, which is also what --resume goes by. */

char *journal_fingerprint(const struct run_settings *settings);
/* What a record needs for --resume: the files as they were read, and as they were written. */
json_t *journal_stamp_inputs(const graft_model *model);
json_t *journal_stamp_outputs(const graft_model *model);

/* With --resume, takes the jobs that are done out of `jobs` and adds their records to `done`. */
struct journal *journal_open(const struct run_settings *settings, GPtrArray *jobs, json_t *done, graft_error **error);
bool journal_add(struct journal *journal, const json_t *record, graft_error **error);
void journal_close(struct journal *journal);

/* run-progress.c */

void print_run_summary(const json_t *record);

struct progress {
    int64_t total, ok, failed, resumed;
    int64_t nodes_before, nodes_after, bytes_before, bytes_after;
    int64_t start, drawn; /* monotonic times */
    bool has_bar;
};

struct progress progress_start(const struct run_settings *settings, int64_t total);
void progress_add(struct progress *progress, const json_t *record);
void progress_erase(struct progress *progress);
void print_batch_summary(const struct progress *progress);

#endif
