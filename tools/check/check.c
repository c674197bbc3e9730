/* Checking the passes of a plan, each in a forked process, so that a crash or a hang is one more way to fail. */
#include "tools/cases/cases.h"
#include "tools/check/search.h"
#include "tools/common/files.h"
#include "tools/common/json.h"
#include "tools/python/python.h"

#include <errno.h>
#include <graft/describe.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct task {
    const json_t *step;
    int index;           /* in the plan */
    struct watch *watch; /* shared with the process */
    pid_t pid;           /* 0 unless one is running */
    int entry_file;      /* in memory, for what it reports */
    json_t *entry;
};

struct checker {
    const graft_host *host;
    const json_t *ops;
    const graft_plan *plan;
    const struct check_settings *settings;
    GArray *tasks;
    int running;
};

static struct task *task_at(const struct checker *checker, guint index)
{
    return &g_array_index(checker->tasks, struct task, index);
}

/* Choosing the passes */

static bool is_bundled(const json_t *step)
{
    g_autofree char *folder = g_path_get_dirname(library_path());
    return !json_object_get(step, "definition") &&
           g_str_has_prefix(text_at(json_object_get(step, "plugin"), "path"), folder);
}

static bool is_listed(const struct checker *checker, const json_t *step)
{
    for (guint i = 0; i < checker->tasks->len; i++)
        if (g_str_equal(text_at(task_at(checker, i)->step, "pass"), text_at(step, "pass")) &&
            json_equal(json_object_get(task_at(checker, i)->step, "options"), json_object_get(step, "options")))
            return true;
    return false;
}

static void add_tasks(struct checker *checker, const json_t *stages, bool bundled)
{
    int index = 0;
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const json_t *steps = json_object_get(json_array_get(stages, i), "passes");
        for (size_t k = 0; k < json_array_size(steps); k++, index++) {
            struct task task = {.step = json_array_get(steps, k), .index = index};
            if (!is_true_at(task.step, "enabled") || is_bundled(task.step) != bundled || is_listed(checker, task.step))
                continue;
            if (g_str_equal(text_at(task.step, "promise"), graft_promise_name(GRAFT_PROMISE_CHANGES_MODEL)))
                task.entry = new_entry(task.step, "skipped", "it changes the model on purpose");
            g_array_append_val(checker->tasks, task);
        }
    }
}

static bool can_read_cases(const struct checker *checker, graft_error **error)
{
    for (guint i = 0; i < checker->tasks->len; i++) {
        g_auto(GStrv) paths = find_case_files(task_at(checker, i)->step, checker->settings);
        for (char **path = paths; *path; path++) {
            g_autoptr(GPtrArray) inputs = read_case_inputs(*path, "", error);
            if (!inputs)
                return false;
        }
    }
    return true;
}

/* Processes */

static _Noreturn void work(const struct checker *checker, const struct task *task)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* What a pass prints would be printed thousands of times, and into the report. */
    if (!freopen("/dev/null", "w", stdout))
        exit(GRAFT_MODEL_FAILED);
    struct candidate candidate = {.host = checker->host, .ops = checker->ops, .watch = task->watch};
    json_t *entry = check_pass(candidate, checker->plan, task->index, task->step, checker->settings);
    int failed = json_dumpfd(entry, task->entry_file, JSON_COMPACT);
    json_decref(entry);
    exit(failed ? GRAFT_MODEL_FAILED : GRAFT_OK);
}

static bool start(struct checker *checker, struct task *task, graft_error **error)
{
    fflush(NULL);
    task->watch->trials = 0;
    task->entry_file = memfd_create("entry", MFD_CLOEXEC);
    task->pid = task->entry_file < 0 ? -1 : python_fork();
    if (task->pid < 0)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "cannot start a process: %s", g_strerror(errno));
    if (task->pid == 0)
        work(checker, task);
    checker->running++;
    return true;
}

/* A process that has died runs once more, knowing which trial to beware of. */
static bool finish(struct checker *checker, struct task *task, int status, graft_error **error)
{
    checker->running--;
    task->pid = 0;
    lseek(task->entry_file, 0, SEEK_SET);
    task->entry = status == 0 ? json_loadfd(task->entry_file, 0, NULL) : NULL;
    close(task->entry_file);
    if (task->entry)
        return true;
    if (!task->watch->fatal_trial && task->watch->trials) {
        task->watch->fatal_trial = task->watch->trials;
        return start(checker, task, error);
    }
    g_autofree char *death = describe_death(status);
    task->entry = new_entry(task->step, "unchecked", death);
    return true;
}

static bool await_one(struct checker *checker, graft_error **error)
{
    int status;
    pid_t pid = wait(&status);
    if (pid < 0)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "cannot wait for a process: %s", g_strerror(errno));
    for (guint i = 0; i < checker->tasks->len; i++)
        if (task_at(checker, i)->pid == pid)
            return finish(checker, task_at(checker, i), status, error);
    return true;
}

/* The report */

static bool save_case(const struct checker *checker, const json_t *entry, const char *key, graft_error **error)
{
    const char *text = json_string_value(json_object_get(json_object_get(entry, key), "case"));
    if (!text || !checker->settings->save_folder)
        return true;
    g_autofree char *name = g_strdelimit(g_strdup(text_at(entry, "pass")), "/", '_');
    g_autofree char *path = g_strdup_printf("%s/%s.%s.case", checker->settings->save_folder, name, key);
    return write_file(checker->host, path, NULL, (graft_string){text, strlen(text)}, error);
}

static bool record(const struct checker *checker, json_t *report, json_t *entry, graft_error **error)
{
    const char *status = text_at(entry, "status");
    json_object_set_new(report, status, json_integer(number_at(report, status) + 1));
    json_array_append(json_object_get(report, "passes"), entry);
    if (checker->settings->prints)
        print_checked_pass(entry);
    return save_case(checker, entry, "refutation", error) && save_case(checker, entry, "extremes", error) &&
           save_case(checker, entry, "loop", error);
}

static bool run_tasks(struct checker *checker, json_t *report, graft_error **error)
{
    guint started = 0;
    for (guint recorded = 0; recorded < checker->tasks->len;) {
        bool goes_on = true;
        if (task_at(checker, recorded)->entry) {
            goes_on = record(checker, report, task_at(checker, recorded++)->entry, error);
        } else if (started < checker->tasks->len && checker->running < checker->settings->jobs) {
            struct task *task = task_at(checker, started++);
            goes_on = task->entry || start(checker, task, error);
        } else {
            goes_on = await_one(checker, error);
        }
        if (!goes_on)
            return false;
    }
    return true;
}

static void clear_task(void *task)
{
    json_decref(((struct task *)task)->entry);
}

json_t *check_plan(const graft_host *host, const graft_plan *plan, const struct check_settings *settings,
                   graft_error **error)
{
    json_auto_t *description = json_loads(graft_plan_json(plan), 0, NULL);
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    g_array_set_clear_func(tasks, clear_task);
    json_auto_t *ops = parse_description(graft_ops_json(host));
    struct checker checker = {host, ops, plan, settings, tasks, 0};
    /* The user's own come first, since those are what the user waits for. */
    add_tasks(&checker, json_object_get(description, "stages"), false);
    add_tasks(&checker, json_object_get(description, "stages"), true);
    if (!tasks->len)
        graft_error_set(error, GRAFT_BAD_USAGE, "the pipeline has no pass to check");
    if (!tasks->len || !can_read_cases(&checker, error))
        return NULL;
    if (settings->save_folder && g_mkdir_with_parents(settings->save_folder, 0777) != 0) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", settings->save_folder, g_strerror(errno));
        return NULL;
    }
    size_t size = tasks->len * sizeof(struct watch);
    struct watch *watches = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watches == MAP_FAILED)
        g_error("cannot map %zu bytes", size);
    for (guint i = 0; i < tasks->len; i++)
        task_at(&checker, i)->watch = &watches[i];
    signal(SIGCHLD, SIG_DFL);
    json_auto_t *report = json_pack("{si si si si si s[]}", "seed", settings->seed, "held", 0, "refuted", 0,
                                    "unchecked", 0, "skipped", 0, "passes");
    bool is_done = run_tasks(&checker, report, error);
    munmap(watches, size);
    return is_done ? json_incref(report) : NULL;
}
