#include "tools/check/trial.h"
#include "tools/check/edit.h"
#include "tools/check/magnified.h"
#include "tools/common/handles.h"
#include "tools/python/python.h"

#include <graft/eval.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* An instance has a few nodes, so a pass that goes past these does not end. */
enum { MOST_REWRITES = 2000, MOST_SECONDS = 10, MOST_ROUNDS = 12 };

static const struct variant *variant_of(const struct candidate *candidate, const struct instance *instance)
{
    return &g_array_index(candidate->variants, struct variant, instance->variant);
}

static graft_run *new_run(const graft_plan *plan, graft_model *model)
{
    graft_run *run = graft_run_new(plan, model);
    graft_run_stop_after(run, MOST_REWRITES);
    return run;
}

void trial_conclude(struct trial *trial, enum outcome outcome, const char *message)
{
    trial->outcome = outcome;
    g_free(trial->message);
    trial->message = g_strdup(message);
}

/* Whether every node runs, if each If takes that branch. */
static bool runs_in_branch(const graft_host *host, const struct instance *instance, const char *branch, uint64_t seed)
{
    g_autoptr(owned_instance) flat = instance_copy(instance);
    const GPtrArray *nodes = flat->main->nodes;
    for (guint i = 0; i < nodes->len;)
        i += !inline_branch(flat, nodes->pdata[i], branch);
    for (guint i = 0; i < nodes->len; i++) {
        const char *result = ((struct node *)nodes->pdata[i])->outputs[0];
        if (result && !instance_reads(flat, result))
            g_ptr_array_add(flat->main->outputs, (void *)result);
    }
    g_autoptr(graft_model) model = instance_model(host, flat, WITH_RANKS);
    /* A branch has reused a name from outside it. Other instances will show the same mistake. */
    if (!model)
        return false;
    graft_finding *finding = graft_verify_models(model, model, GRAFT_PROMISE_EXACT, seed, NULL);
    bool runs = graft_finding_verdict(finding) == GRAFT_AGREES;
    graft_finding_free(finding);
    return runs;
}

bool runs_whole(const graft_host *host, const struct instance *instance, uint64_t seed)
{
    return runs_in_branch(host, instance, "then_branch", seed) && runs_in_branch(host, instance, "else_branch", seed);
}

/* Whether the nodes that no output needs accept the finding's inputs, as they must in a runtime. */
static bool unused_nodes_run(const graft_model *model, const graft_finding *finding)
{
    const graft_graph *graph = graft_model_graph(model);
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_autoptr(GPtrArray) tensors = g_ptr_array_new();
    for (int i = 0; graft_finding_input(finding, i); i++) {
        g_ptr_array_add(given, (void *)graft_graph_input(graph, i));
        g_ptr_array_add(tensors, (void *)graft_finding_input(finding, i));
    }
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        const graft_value *wanted = graft_node_output(node, 0);
        g_autoptr(graft_tensor) result = NULL;
        if (wanted && !graft_value_use_count(wanted) &&
            !graft_evaluate((const graft_value *const *)given->pdata, (const graft_tensor *const *)tensors->pdata,
                            (int)given->len, &wanted, &result, 1, NULL))
            return false;
    }
    return true;
}

/* A pass may assume a valid model, so its mistake counts only on one that runs. */
static void judge_failure(struct trial *trial, const graft_host *host, const struct instance *instance,
                          const char *message, uint64_t seed)
{
    if (runs_whole(host, instance, seed))
        trial_conclude(trial, REFUTED, message);
    else
        trial_conclude(trial, NOT_COMPARED, DOES_NOT_RUN);
}

static void compare(struct trial *trial, const graft_host *host, const struct instance *instance,
                    enum instance_view view, uint64_t seed)
{
    static const enum outcome outcomes[] = {[GRAFT_AGREES] = HELD,
                                            [GRAFT_DIFFERS] = REFUTED,
                                            [GRAFT_DIFFERS_ON_EXTREMES] = HELD_BUT_FOR_EXTREMES,
                                            [GRAFT_NOT_COMPARED] = NOT_COMPARED};
    graft_finding_free(trial->finding);
    graft_model_free(trial->before);
    trial->before = instance_model(host, instance, view);
    trial->finding = graft_verify_models(trial->before, trial->after, trial->promise, seed, NULL);
    enum outcome outcome = outcomes[graft_finding_verdict(trial->finding)];
    if (outcome == REFUTED && is_only_magnified(host, trial->before, trial->after, trial->promise, trial->finding))
        outcome = HELD;
    bool replacement_fails = graft_finding_before(trial->finding, 0) && !graft_finding_after(trial->finding, 0);
    if (outcome == REFUTED && replacement_fails && !unused_nodes_run(trial->before, trial->finding))
        trial_conclude(trial, NOT_COMPARED, DOES_NOT_RUN);
    else
        trial_conclude(trial, outcome, graft_finding_message(trial->finding));
}

static void apply(struct trial *trial, const struct candidate *candidate, const struct instance *instance,
                  uint64_t seed)
{
    const struct variant *variant = variant_of(candidate, instance);
    /* Unlike the time of day, that of the processor does not depend on the machine's load. */
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, NULL);
    trial->after = instance_model(candidate->host, instance, AS_DECLARED);
    if (!trial->after || !instance->main->outputs->len || model_first_fault(trial->after, candidate->ops))
        return;
    g_autoptr(graft_error) error = NULL;
    g_autoptr(graft_run) run = new_run(variant->plan, trial->after);
    graft_run_explain(run, NULL, candidate->explainer, candidate->explainer_data);
    graft_run_alone(run, variant->index, trial->rewrites, &error);
    if (graft_error_status(error) != GRAFT_RESULTS_DIFFER && (error || !graft_run_rewrites(run))) {
        trial_conclude(trial, error ? STOPPED : DECLINED, graft_error_message(error));
        return;
    }
    if (trial->promise == GRAFT_PROMISE_CHANGES_MODEL)
        trial_conclude(trial, UNPROMISED, "the options change the model on purpose");
    else if (error)
        judge_failure(trial, candidate->host, instance, graft_error_message(error), seed);
    else if (graft_run_rewrites(run) == MOST_REWRITES)
        judge_failure(trial, candidate->host, instance,
                      "it never settles; a pass that matches its own result must be marked `once`", seed);
    else
        compare(trial, candidate->host, instance, WITH_RANKS, seed);
    /* The instance knows sizes that suit its constants, which may be hard to guess. */
    if (trial->outcome == NOT_COMPARED && trial->finding && instance_is_dynamic(instance))
        compare(trial, candidate->host, instance, WITH_SIZES, seed);
}

char *describe_death(int status)
{
    if (!WIFSIGNALED(status))
        return g_strdup_printf("the process exits with status %d", WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGPROF)
        return g_strdup_printf("it does not end within %d seconds", MOST_SECONDS);
    return g_strdup_printf("it crashes: %s", g_strsignal(WTERMSIG(status)));
}

/* Tries it in a child, which shows that it came through by killing itself. */
static bool is_fatal(struct trial *trial, const struct candidate *candidate, const struct instance *instance,
                     uint64_t seed)
{
    pid_t child = python_fork();
    if (child == 0) {
        apply(trial, candidate, instance, seed);
        raise(SIGKILL);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
        return false;
    candidate->watch->has_hung |= WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF;
    trial->outcome = REFUTED;
    trial->message = describe_death(status);
    return true;
}

struct trial trial_run(const struct candidate *candidate, const struct instance *instance, uint64_t seed)
{
    struct trial trial = {.rewrites = g_new0(int64_t, candidate->rule_count + 1),
                          .promise = variant_of(candidate, instance)->promise};
    struct watch *watch = candidate->watch;
    watch->trials++;
    bool is_isolated = watch->fatal_trial && watch->trials >= watch->fatal_trial;
    if (!watch->has_hung && !(is_isolated && is_fatal(&trial, candidate, instance, seed)))
        apply(&trial, candidate, instance, seed);
    return trial;
}

void trial_clear(struct trial *trial)
{
    graft_finding_free(trial->finding);
    graft_model_free(trial->before);
    graft_model_free(trial->after);
    g_free(trial->message);
    g_free(trial->rewrites);
}

/* Loops */

static void note_pass(void *names, graft_run_event event, const graft_pass *pass, int64_t rewrites)
{
    if (event == GRAFT_PASS_ENDED && rewrites &&
        !g_ptr_array_find_with_equal_func(names, pass->name, g_str_equal, NULL))
        g_ptr_array_add(names, (void *)pass->name);
}

/* The two take turns, as they would in one repeated stage. */
char *find_loop(const struct candidate *candidate, const struct instance *instance, struct trial *trial,
                const graft_plan *plan)
{
    const struct variant *variant = variant_of(candidate, instance);
    g_autofree int64_t *rewrites = g_new0(int64_t, candidate->rule_count + 1);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_clear_pointer(&trial->finding, graft_finding_free);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        g_ptr_array_set_size(names, 0);
        g_autoptr(graft_run) others = new_run(plan, trial->after);
        graft_run_observe(others, note_pass, names);
        /* A plan that has the pass already shows the loop by itself. */
        if (!graft_run_apply(others, NULL) || graft_run_rewrites(others) == MOST_REWRITES)
            break;
        g_autoptr(graft_run) own = new_run(variant->plan, trial->after);
        if (!graft_run_alone(own, variant->index, rewrites, NULL) || !graft_run_rewrites(own))
            return NULL;
    }
    g_ptr_array_add(names, NULL);
    return names->len > 1 ? g_strjoinv(", ", (char **)names->pdata) : NULL;
}
