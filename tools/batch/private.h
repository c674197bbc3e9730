/* What the files of a batch share. */
#ifndef GRAFT_TOOLS_BATCH_PRIVATE_H
#define GRAFT_TOOLS_BATCH_PRIVATE_H

#include "tools/batch/batch.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/common/table.h"

#include <sys/types.h>

enum { RECORD_VERSION = 1 };
#define REPRODUCER_SUFFIX ".reproducer"

/* Why a model has failed. docs/batch.md has the names that the report gives these. */
enum failure {
    FAILURE_NONE,
    FAILURE_NOT_STARTED,
    FAILURE_UNREADABLE,
    FAILURE_PASS,
    FAILURE_EXPECTATION,
    FAILURE_WRONG_RESULT,
    FAILURE_NOT_COMPARED,
    FAILURE_UNWRITABLE,
    FAILURE_CRASHED,
    FAILURE_TIMED_OUT,
    FAILURE_OUT_OF_MEMORY,
};

/* What the inputs of a batch come to. */
struct listing {
    GPtrArray *jobs;     /* of all shards, sorted */
    GPtrArray *left_out; /* jobs that are not to be done, for the files that --exclude matches */
    GPtrArray *folders;  /* the paths of those that were searched */
    int64_t excluded;    /* files and folders */
    int64_t other_files; /* that are named like a model, and are none */
    mode_t folder_mode;  /* the permissions that all folders among the inputs have */
};

/* What is known before the first job starts, and so in every job's process. */
struct batch {
    struct batch_settings *settings;
    struct listing listing;
    GHashTable *named_entries;  /* see check_names */
    GHashTable *self_contained; /* see list_self_contained */
    char *fingerprint;          /* see hash_setup; NULL unless records must serve --resume or --depfile */
    char *effect;               /* see hash_effect; NULL unless a job is in place */
    json_t *steps;              /* the plan's enabled ones; NULL likewise */
    int64_t start;              /* in real time */
};

struct job {
    char *input, *output;
    char *fault;          /* why it cannot even start, or NULL */
    enum failure failure; /* the kind of that fault */
    bool is_in_place;     /* the output replaces the input */
};

/* list.c */

/* Fills the listing, which the caller clears in any case. Fails if there is no job, or if two clash. */
bool list_jobs(const struct batch_settings *settings, struct listing *listing, graft_error **error);
/* Frees what it holds. */
void listing_clear(struct listing *listing);
/* A new list of the jobs of the shard "I/N", or with NULL of all, which `jobs` lends. NULL with an error. */
GPtrArray *take_shard(const GPtrArray *jobs, const char *shard, graft_error **error);

/* filter.c: which files a batch takes. */

/* Whether a format reads files of this name. */
bool is_model_name(const graft_host *host, const char *name);
/* Whether that format says that the file is plainly no model. */
bool is_other_kind(const graft_host *host, const char *path);
/* Whether one of the globs, which may be NULL, matches the last names of the path. */
bool is_excluded(char *const *globs, const char *path, bool is_folder);
/* The same for a file, and for each folder in its path. */
bool is_excluded_with_folders(char *const *globs, const char *path);

/* names.c: the flags that name an input or an axis. In a batch, each entry applies to the models that have its name. */

/* Fails if no model of any shard has the name of an entry. It reads models until it has found each, and sets
 * `named_entries` to those entries that a model which lacks the name goes without. */
bool check_names(struct batch *batch, graft_error **error);
/* The batch's settings, with the entries that apply to this graph. Free them with free_own_settings. */
struct compare_settings *own_settings(const struct batch *batch, const graft_graph *graph);
void free_own_settings(struct compare_settings *settings);

/* depfile.c */

/* Starts the depfile for these jobs of one shard. NULL with an error if it could not be written; the caller frees it.
 */
struct depfile *depfile_new(const struct batch *batch, const GPtrArray *jobs, graft_error **error);
/* Notes the files in the stamp of a record. */
void depfile_add(struct depfile *depfile, const json_t *record);
/* Writes the file, once all jobs have succeeded and have been added. */
bool depfile_write(const struct depfile *depfile, graft_error **error);
/* Accepts NULL. */
void depfile_free(struct depfile *depfile);

/* inputs.c: these tell the host which files must not be replaced. */

/* Declares the files that the settings and the listing name. */
void declare_inputs(const struct batch *batch);
/* Declares the plugins, and the data files of every input and of every existing output. It reads them all, and
 * returns whether it could. */
bool declare_all_files(const struct batch *batch, const GPtrArray *jobs);
/* Declares the data files of those listed models, left out or not, whose data an output of `jobs` could replace. */
void declare_files_at_risk(const struct batch *batch, const GPtrArray *jobs);
/* Declares the data files of the listed models that are not among `jobs`, as far as they can be read. */
void declare_files_of_others(const struct batch *batch, const GPtrArray *jobs);
/* Where many of `jobs` replace a model with a data file: a new table from the folder, as outputs spell it, to a GString
 * with the writer's setting `self-contained`. It reads the existing outputs once, so that not each job reads them all.
 */
GHashTable *list_self_contained(const struct batch *batch, const GPtrArray *jobs);

/* history.c */

/* Sets `effect`, `steps` and `start`, which the others need. */
void history_prepare(struct batch *batch);
/* Before the first job: notes that the batch's models are unfinished. */
bool history_begin(const struct batch *batch, const GPtrArray *jobs, graft_error **error);
/* When every job has succeeded: notes that they are finished. */
void history_finish(const struct batch *batch, const GPtrArray *jobs);
/* A new record, if an earlier run has done this job in place; else NULL. Given the job's model, it sets an error
 * if the job must not run either. */
json_t *history_find(const struct batch *batch, const struct job *job, graft_model *model, graft_error **error);
/* Records a run in place, between writing its output and publishing it. */
bool history_add(const struct batch *batch, const struct job *job, graft_output *output, json_t *report,
                 graft_error **error);

/* samples.c */

struct job_samples {
    graft_samples samples; /* for graft_run_samples */
    const struct batch *batch;
    GPtrArray *paths; /* the caller frees them */
    bool is_read;     /* by some pass */
};

/* Finds the samples of --data for a job. `self` must not move afterwards. */
bool job_samples_init(struct job_samples *self, const struct batch *batch, const struct job *job, graft_error **error);

/* baseline.c */

/* Applies those passes of the plan that edit the inputs and outputs. With `until`, only those before that pass. */
bool repeat_edits(const struct batch_settings *settings, graft_model *model, const char *until, graft_error **error);
/* The model at `path`, ready to be compared with `result`. The caller frees it. NULL with an error. */
graft_model *load_baseline(const struct batch_settings *settings, const char *path, const graft_model *result,
                           graft_error **error);

/* job.c */

/* What a job is busy with, in memory that outlasts a crash. */
struct activity {
    char doing[256];
    char pass[128];
    bool out_of_memory;
};

/* Returns a new record, and sets the exit status that it stands for. */
typedef json_t *job_function(const struct batch *batch, const struct job *job, struct activity *activity,
                             graft_status *status);
/* Reads, rewrites and writes the job's model. */
job_function job_run;
/* A new record with the members that all have. `error` is NULL on success. */
json_t *job_record(const struct job *job, enum failure failure, const char *error);

/* pool.c */

/* Borrows the record of a job that has ended. Returns false to stop the others. */
typedef bool job_finished(void *data, json_t *record, graft_status status);
/* Calls `run` for each job in a process of its own, and `finished` in this one as each ends. Returns the signal that
 * interrupted the work, or 0. */
int pool_run(const struct batch *batch, const GPtrArray *jobs, job_function *run, job_finished *finished, void *data);

/* stamps.c: what --resume goes by. The caller frees what these return. */

/* A hash of the passes, options and settings that shape a result. */
char *hash_effect(const struct batch_settings *settings);
/* A hash of that, of the checks that were asked for, and of the code that runs. */
char *hash_setup(const struct batch_settings *settings);
/* A hash of the file's bytes; NULL if they cannot be read. */
char *stamp_by_content(const char *path);
/* Adds the state of the files that the model was read from, but for the `first` of them. */
void stamp_inputs(json_t *stamps, const graft_model *model, size_t first);
/* Appends to those stamps the state of the files that --input gives the model at `path`. */
void stamp_feeds(json_t *stamps, char *const *arguments, const char *data, const char *path);
/* The state of the files that the model was written to. */
json_t *stamp_outputs(const graft_model *model);
/* Whether the record of an earlier run still holds for the job: nothing that it read or wrote has changed. */
bool is_up_to_date(const struct batch *batch, const struct job *job, const json_t *record);

/* report.c */

/* Opens the file of records, if the settings ask for one. With --resume, it takes the jobs that are done out of `jobs`
 * and appends their lines to `done`. The caller closes the result. NULL with an error. */
struct report *report_open(const struct batch *batch, const GPtrArray *all_jobs, GPtrArray *jobs, json_t *done,
                           graft_error **error);
/* Appends a record as one line, without buffering. */
bool report_add(struct report *report, const json_t *record, graft_error **error);
/* Closes the file, and frees `report`. */
void report_close(struct report *report);

/* summary.c */

/* Prints on stdout what happened to one model: its ops and size before and after, and each pass's rewrites. */
void print_run_summary(const json_t *record);
/* Adds the rows "all ops" and "size" to a table whose columns are a name, before and after. */
void add_totals(struct table *table, int64_t nodes_before, int64_t nodes_after, int64_t bytes_before,
                int64_t bytes_after);

/* progress.c */

struct task_progress {
    const struct batch_settings *settings;
    int64_t shown; /* when, in monotonic time */
};

/* A graft_progress_observer, for one of those: a bar on a terminal, and else a line now and then. */
void task_progress_show(void *data, const char *task, int64_t done, int64_t total);

struct progress {
    int64_t total, ok, failed, resumed;
    int64_t nodes_before, nodes_after, bytes_before, bytes_after;
    int64_t excluded, other_files;
    json_t *failures;          /* the number of models, by the name of a failure */
    json_t *rewrites, *models; /* by pass, over the models that have succeeded */
    int64_t start, drawn;      /* monotonic times */
    bool has_bar;
};

/* Starts the clock for `total` jobs. There is a bar if stderr is a terminal that nothing else prints on. */
struct progress progress_start(const struct batch *batch, int64_t total);
/* Frees what it holds. */
void progress_clear(struct progress *progress);
/* Counts a record, and shows it on stderr as a line or in the bar. */
void progress_add(struct progress *progress, const json_t *record);
/* Takes the bar off the screen, so that a line can be printed. */
void progress_erase(struct progress *progress);
/* Prints the counts, the totals and the rewrites of each pass on stdout. */
void print_batch_summary(const struct progress *progress);

#endif
