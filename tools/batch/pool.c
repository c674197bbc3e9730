/* Running each job in a forked process, so that a crash, a hang or a leak ends with its model. The jobs of a batch
 * share the plugins and the plan, which are ready before the fork. */
#include "tools/batch/private.h"
#include "tools/python/python.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier): gcc before 14 lacks it */
#endif

enum { GRACE = G_USEC_PER_SEC }; /* for a worker to clear its temporary files, once it is asked to end */

struct worker {
    const struct job *job; /* NULL while idle */
    pid_t pid;
    int record_file;           /* a file in memory for the record: unlike a pipe, it never fills */
    struct activity *activity; /* shared with the process */
    int64_t start, deadline;
    bool asked_to_end;
};

struct pool {
    const struct batch *batch;
    job_function *run;
    job_finished *finished;
    void *data;
    struct worker *workers;
    int size, busy;
    sigset_t awaited, old_mask;
    bool stopping;
    int interruption;
};

/* In the worker */

static struct activity *own_activity;

/* GLib answers a failed allocation with a fatal message, and C++ with abort(). Both leave malloc's errno. */
static void exit_if_out_of_memory(void)
{
    if (errno != ENOMEM) /* NOLINT(bugprone-signal-handler): POSIX lets a handler read errno */
        return;
    own_activity->out_of_memory = true;
    _exit(GRAFT_MODEL_FAILED);
}

static void handle_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (level & G_LOG_LEVEL_ERROR)
        exit_if_out_of_memory();
    g_log_default_handler(domain, level, message, data);
}

static void handle_abort(int number)
{
    exit_if_out_of_memory();
    signal(number, SIG_DFL);
    raise(number);
}

/* RLIMIT_DATA counts private writable memory, and so not mapped weights. What the worker starts with is added. */
static void limit_memory(uint64_t bytes)
{
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents("/proc/self/status", &status, NULL, NULL) ? strstr(status, "VmData:") : NULL;
    uint64_t inherited = line ? 1024 * g_ascii_strtoull(line + strlen("VmData:"), NULL, 10) : 0;
    struct rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, bytes + inherited);
    setrlimit(RLIMIT_DATA, &limit);
}

/* A small model spends a tenth of its time on page faults. This gives the next allocations huge pages, where malloc
 * has been told to keep what is freed, as the program does. */
static void prepare_heap(void)
{
    enum { HUGE_PAGE = 2 << 20, HEAP_BYTES = 8 * HUGE_PAGE };
    char *heap = malloc(HEAP_BYTES);
    if (!heap)
        return;
    size_t gap = -(uintptr_t)heap % HUGE_PAGE;
    madvise(heap + gap, HEAP_BYTES - HUGE_PAGE, MADV_HUGEPAGE);
    static void *volatile skipped; /* for good, and without being touched */
    skipped = realloc(heap, gap + 1);
    (void)skipped;
}

static _Noreturn void work(const struct pool *pool, const struct worker *worker, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(GRAFT_MODEL_FAILED);
    sigprocmask(SIG_SETMASK, &pool->old_mask, NULL);
    own_activity = worker->activity;
    g_log_set_default_handler(handle_message, NULL);
    signal(SIGABRT, handle_abort);
    if (pool->batch->settings->memory_limit)
        limit_memory(pool->batch->settings->memory_limit);
    else
        prepare_heap();

    graft_status status;
    json_t *record = pool->run(pool->batch, worker->job, worker->activity, &status);
    char *line = json_line(record);
    if (pwrite(worker->record_file, line, strlen(line), 0) < 0)
        status = GRAFT_MODEL_FAILED;
    g_free(line);
    json_decref(record);
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
    exit((int)status); /* which looks for leaks */
#else
    fflush(stdout);
    _exit((int)status); /* running every plugin's destructors would take as long as a small model does */
#endif
}

/* In the parent */

static void ask_to_end(struct worker *worker, int64_t now)
{
    kill(worker->pid, worker->asked_to_end ? SIGKILL : SIGTERM);
    worker->deadline = worker->asked_to_end ? INT64_MAX : now + GRACE;
    worker->asked_to_end = true;
}

static void stop(struct pool *pool)
{
    pool->stopping = true;
    for (int i = 0; i < pool->size; i++)
        if (pool->workers[i].job)
            ask_to_end(&pool->workers[i], g_get_monotonic_time());
}

static void deliver(struct pool *pool, json_t *record, graft_status status)
{
    if (!pool->finished(pool->data, record, status))
        stop(pool);
    json_decref(record);
}

static void refuse(struct pool *pool, const struct job *job, enum failure failure, const char *cause)
{
    g_autofree char *message = g_strdup_printf("%s: %s", job->input, cause);
    deliver(pool, job_record(job, failure, message), GRAFT_MODEL_FAILED);
}

static bool prepare_worker(struct worker *worker)
{
    if (!worker->activity) {
        void *shared = mmap(NULL, sizeof *worker->activity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (shared == MAP_FAILED)
            return false;
        worker->activity = shared;
    }
    *worker->activity = (struct activity){0};
    worker->record_file = memfd_create("record", MFD_CLOEXEC);
    return worker->record_file >= 0;
}

static void start(struct pool *pool, const struct job *job)
{
    struct worker *worker = pool->workers;
    while (worker->job)
        worker++;
    if (job->fault) {
        refuse(pool, job, job->failure, job->fault);
        return;
    }
    if (!prepare_worker(worker)) {
        refuse(pool, job, FAILURE_NOT_STARTED, g_strerror(errno));
        return;
    }
    double timeout = pool->batch->settings->timeout;
    worker->job = job;
    worker->start = g_get_monotonic_time();
    worker->deadline = timeout > 0 ? worker->start + (int64_t)(timeout * G_USEC_PER_SEC) : INT64_MAX;
    worker->asked_to_end = false;
    pid_t parent = getpid();
    fflush(stdout);
    worker->pid = python_fork();
    if (worker->pid == 0)
        work(pool, worker, parent);
    if (worker->pid > 0) {
        pool->busy++;
        return;
    }
    g_autofree char *cause = g_strdup_printf("cannot start a process: %s", g_strerror(errno));
    worker->job = NULL;
    close(worker->record_file);
    refuse(pool, job, FAILURE_NOT_STARTED, cause);
}

static json_t *read_record(const struct worker *worker)
{
    struct stat status;
    if (fstat(worker->record_file, &status) != 0)
        return NULL;
    g_autofree char *text = g_malloc((size_t)status.st_size + 1);
    ssize_t size = pread(worker->record_file, text, (size_t)status.st_size, 0);
    return size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
}

static json_t *record_of_crash(const struct pool *pool, const struct worker *worker, int ending)
{
    /* The dying process may have written anything there. */
    struct activity last = *worker->activity;
    last.doing[sizeof last.doing - 1] = '\0';
    last.pass[sizeof last.pass - 1] = '\0';
    enum failure failure = FAILURE_CRASHED;
    g_autofree char *cause = NULL;
    if (worker->asked_to_end) {
        failure = FAILURE_TIMED_OUT;
        cause = g_strdup_printf("timed out after %g s", pool->batch->settings->timeout);
    } else if (last.out_of_memory) {
        failure = FAILURE_OUT_OF_MEMORY;
        cause = pool->batch->settings->memory_limit_text
                    ? g_strdup_printf("ran out of memory (limit %s)", pool->batch->settings->memory_limit_text)
                    : g_strdup("ran out of memory");
    } else if (WIFSIGNALED(ending)) {
        cause = g_strdup_printf("crashed (%s)", strsignal(WTERMSIG(ending)));
    } else {
        cause = g_strdup_printf("crashed (exit status %d)", WEXITSTATUS(ending));
    }
    g_autofree char *message = g_strdup_printf("%s: %s %s", worker->job->input, cause, last.doing);
    json_t *record = job_record(worker->job, failure, message);
    if (*last.pass)
        json_object_set_new(record, "pass", json_text(last.pass));
    return record;
}

static void collect(struct pool *pool, struct worker *worker, int ending)
{
    json_t *record = WIFEXITED(ending) && WEXITSTATUS(ending) <= GRAFT_RESULTS_DIFFER ? read_record(worker) : NULL;
    graft_status status = (graft_status)WEXITSTATUS(ending);
    if (record && g_str_equal(text_at(record, "status"), "ok") != (status == GRAFT_OK))
        g_clear_pointer(&record, json_decref);
    /* Opening an output clears away what a dead process has staged for it. */
    if (!record)
        graft_output_free(graft_output_new(pool->batch->settings->host, worker->job->output, NULL, NULL));
    /* A model that was cut off with the whole batch has not failed; it is just not done. */
    if (!record && !pool->stopping) {
        record = record_of_crash(pool, worker, ending);
        status = GRAFT_MODEL_FAILED;
    }
    close(worker->record_file);
    worker->job = NULL;
    pool->busy--;
    if (record) {
        json_object_set_new(record, "seconds", json_real((double)(g_get_monotonic_time() - worker->start) / 1e6));
        deliver(pool, record, status);
    }
}

static void await_event(struct pool *pool)
{
    int64_t now = g_get_monotonic_time();
    int64_t wait = G_TIME_SPAN_HOUR;
    for (int i = 0; i < pool->size; i++)
        if (pool->workers[i].job)
            wait = MIN(wait, MAX(pool->workers[i].deadline - now, 0));
    struct timespec span = {wait / G_USEC_PER_SEC, wait % G_USEC_PER_SEC * 1000};
    int arrived = sigtimedwait(&pool->awaited, NULL, &span);
    if (arrived > 0 && arrived != SIGCHLD) {
        pool->interruption = arrived;
        stop(pool);
    }
    now = g_get_monotonic_time();
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->size; worker++) {
        int ending;
        if (worker->job && waitpid(worker->pid, &ending, WNOHANG) == worker->pid)
            collect(pool, worker, ending);
        else if (worker->job && now >= worker->deadline)
            ask_to_end(worker, now);
    }
}

/* A signal that is ignored, as under nohup, stays so. */
static void take_signals(struct pool *pool)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&pool->awaited);
    sigaddset(&pool->awaited, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&pool->awaited, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &pool->awaited, &pool->old_mask);
}

int pool_run(const struct batch *batch, const GPtrArray *jobs, job_function *run, job_finished *finished, void *data)
{
    struct pool pool = {.batch = batch, .run = run, .finished = finished, .data = data};
    pool.size = (int)MIN((guint)batch->settings->jobs, jobs->len);
    pool.workers = g_new0(struct worker, pool.size);
    take_signals(&pool);
    for (guint next = 0; pool.busy || (next < jobs->len && !pool.stopping);) {
        if (pool.busy < pool.size && next < jobs->len && !pool.stopping)
            start(&pool, jobs->pdata[next++]);
        else
            await_event(&pool);
    }
    for (int i = 0; i < pool.size; i++)
        if (pool.workers[i].activity)
            munmap(pool.workers[i].activity, sizeof(struct activity));
    g_free(pool.workers);
    sigprocmask(SIG_SETMASK, &pool.old_mask, NULL);
    return pool.interruption;
}
