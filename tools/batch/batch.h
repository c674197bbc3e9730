/* The parts of `graft run`. Each model is a job, done in a process of its own, which yields one JSON record. */
#ifndef GRAFT_CLI_RUN_H
#define GRAFT_CLI_RUN_H

#include "tools/compare/compare.h"

#include <sys/types.h>

enum { RECORD_VERSION = 1 };
#define REPRODUCER_SUFFIX ".reproducer"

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
    mode_t folder_mode;    /* the permissions that all folders among the inputs have */

    /* Set by history_begin, if a model has a history. */
    char *effect;          /* see journal_effect */
    int64_t history_start; /* what was applied before this real time may be applied again */
    char *unfinished;      /* the file that says that this batch is, or NULL */
};

struct job {
    char *input, *output;
    char *fault;      /* why it cannot even start, or NULL */
    bool is_in_place; /* the output replaces the input */
};

/* run-list.c */

/* The jobs of all shards, sorted. It refuses any two that clash. Sets `folder_mode`. */
GPtrArray *list_jobs(struct run_settings *settings, graft_error **error);
/* Those of the shard "I/N", or with NULL all, lent by `jobs`. */
GPtrArray *take_shard(const GPtrArray *jobs, const char *shard, graft_error **error);
/* One spelling for a name in a folder. A link at that name is not followed. The caller frees it. */
char *locate(const char *path);

/* run-inputs.c */

/* Declares the files that the command line names. */
void declare_inputs(const struct run_settings *settings, const GPtrArray *jobs);
/* Declares the plugins, and the data files of every input and of every existing output. It reads them all. */
void declare_all_files(const struct run_settings *settings, const GPtrArray *jobs);
/* Declares the data files of those inputs of `all_jobs` whose data an output of `jobs` could replace. */
void declare_endangered_files(const struct run_settings *settings, const GPtrArray *all_jobs, const GPtrArray *jobs);

/* run-history.c */

/* Whether the job is in place, and could be resumed. */
bool has_a_history(const struct run_settings *settings, const struct job *job);
/* Before the first job. An unfinished batch of the same models and effect is resumed, even without --resume. */
bool history_begin(struct run_settings *settings, const GPtrArray *jobs, graft_error **error);
/* When every job has succeeded. */
void history_finish(const struct run_settings *settings);
/* The report of the run that has done this job already, or NULL. Sets an error if the job must not run either. */
json_t *history_find(const struct run_settings *settings, const struct job *job, graft_error **error);
/* Between writing the output and publishing it. */
bool history_add(const struct run_settings *settings, const struct job *job, graft_output *output, json_t *report,
                 graft_error **error);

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
typedef json_t *job_function(const struct run_settings *settings, const struct job *job, struct activity *activity,
                             graft_status *status);
job_function job_run;
/* The start of every record. `error` is NULL on success. */
json_t *job_record(const struct job *job, const char *status, const char *error);

/* run-pool.c: calls `run` for each job in a process of its own, and `finished` as each ends, until that returns false.
 * Returns the signal that interrupted the work, or 0. */
typedef bool job_finished(void *data, json_t *record, graft_status status);
int pool_run(const struct run_settings *settings, const GPtrArray *jobs, job_function *run, job_finished *finished,
             void *data);

/* run-journal.c: the report, which is also what --resume goes by. The caller frees what these return. */

/* A hash of the passes, options and flags that shape a result. */
char *journal_effect(const struct run_settings *settings);
/* A hash of that, of the checks that were asked for, and of the code that runs. */
char *journal_fingerprint(const struct run_settings *settings);
/* A hash of the file's bytes; NULL if they cannot be read. */
char *stamp_by_content(const char *path);
/* What a record needs for --resume: the files as they were read, and as they were written. */
json_t *journal_stamp_inputs(const graft_model *model);
json_t *journal_stamp_outputs(const graft_model *model);

/* With --resume, takes the jobs that are done out of `jobs` and adds their records to `done`. */
struct journal *journal_open(const struct run_settings *settings, const GPtrArray *all_jobs, GPtrArray *jobs,
                             json_t *done, graft_error **error);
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
