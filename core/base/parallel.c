#include <glib.h>
#include <graft/parallel.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* Each may hold the matrices of a layer, and files take writes from one at a time. */
enum { MOST_THREADS = 8 };

struct jobs {
    atomic_int_fast64_t next;
    int64_t count;
    void (*job)(void *data, int64_t index);
    void *data;
};

static _Thread_local bool is_in_job;

int graft_thread_count(void)
{
    if (is_in_job)
        return 1;
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? MOST_THREADS : MIN(CPU_COUNT(&allowed), MOST_THREADS);
}

static void *take_jobs(void *data)
{
    struct jobs *jobs = data;
    bool was_in_job = is_in_job;
    is_in_job |= jobs->count > 1;
    for (int64_t index; (index = atomic_fetch_add(&jobs->next, 1)) < jobs->count;)
        jobs->job(jobs->data, index);
    is_in_job = was_in_job;
    return NULL;
}

/* Signals from outside stay with the caller, which can clean up. A fault must reach the thread that made it. */
static GThread *start_thread(struct jobs *jobs)
{
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    GThread *thread = g_thread_try_new("graft", take_jobs, jobs, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return thread;
}

/* No pool, whose idle threads would not survive a fork. The caller does the share of a thread that cannot start. */
void graft_parallel_for(int64_t count, void (*job)(void *data, int64_t index), void *data)
{
    struct jobs jobs = {0, count, job, data};
    GThread *threads[MOST_THREADS] = {NULL};
    int64_t thread_count = count > 1 ? MIN(count, graft_thread_count()) : 1;
    for (int64_t i = 1; i < thread_count; i++)
        threads[i] = start_thread(&jobs);
    take_jobs(&jobs);
    for (int64_t i = 1; i < thread_count; i++)
        if (threads[i])
            g_thread_join(threads[i]);
}
