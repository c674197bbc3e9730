/* The commit: what it does to a graph, what it refuses, its hooks, and random patches on random graphs. */
#include "core/rewrite/commit/commit.h"
#include "tests/unit/graphs.h"

static const struct commit_hook no_hooks[] = {{0}};

/* Runs a whole-graph rule. Returns the pass's error, which the caller frees, or NULL. */
static graft_error *apply_rule(graft_model *model, graft_outcome (*rewrite)(graft_match *, graft_patch *),
                               const void *data, const struct commit_hook *hooks)
{
    const graft_rule rule = {.size = sizeof rule, .name = "rule", .rewrite = rewrite, .data = data};
    const graft_pass pass = {.size = sizeof pass, .name = "pass", .rules = GRAFT_RULES(&rule)};
    struct compiled_pass *compiled = pass_compile(&pass, "tests", NULL);
    struct pass_run run = {.pass = compiled, .promise = GRAFT_PROMISE_EXACT, .rewrite_limit = -1, .hooks = hooks};
    graft_error *error = NULL;
    pass_apply(model, &run, &error);
    compiled_pass_free(compiled);
    return error;
}

/* The data is "OLD NEW", or "OLD OP OPERAND" for a new node. */
static graft_outcome replace_as_written(graft_match *match, graft_patch *patch)
{
    g_auto(GStrv) words = g_strsplit(graft_match_data(match), " ", -1);
    const graft_value *value = value_named(match->model, words[words[2] ? 2 : 1]);
    if (words[2])
        value = graft_patch_unary(patch, words[1], value);
    return graft_patch_replace(patch, value_named(match->model, words[0]), value);
}

/* `failure` is a part of the message with which the pass must fail, or NULL. `expected` NULL means no change. */
static void assert_commit(const char *graph, const char *replacement, const struct commit_hook *hooks,
                          const char *expected, const char *failure)
{
    g_autoptr(graft_model) model = parse_graph(graph);
    graft_error *error = apply_rule(model, replace_as_written, replacement, hooks);
    g_autofree char *result = print_graph(model);
    assert_string_equal(result, expected ? expected : graph);
    assert_int_equal(error != NULL, failure != NULL);
    if (failure)
        assert_non_null(strstr(graft_error_message(error), failure));
    graft_error_free(error);
    run_graph(model);
}

static void uses_move_and_what_dies_is_removed(void **state G_GNUC_UNUSED)
{
    assert_commit("t Neg a; u Neg t; y Add u u -> y", "u a", no_hooks, "y Add a a -> y", NULL);
    assert_commit("t Neg a; u Neg t; y Add u t -> y", "u a", no_hooks, "t Neg a; y Add a t -> y", NULL);
}

static void an_output_keeps_its_name(void **state G_GNUC_UNUSED)
{
    assert_commit("t Neg a; y Identity t -> y", "y t", no_hooks, "y Neg a -> y", NULL);
    assert_commit("t Neg a; y Neg t -> y", "y a", no_hooks, "y Identity a -> y", NULL);
    assert_commit("t Neg a; y Neg a -> t y", "y t", no_hooks, "t Neg a; y Identity t -> t y", NULL);
}

static void a_later_value_moves_before_its_new_users(void **state G_GNUC_UNUSED)
{
    assert_commit("t Neg a; y Neg t; u Neg a; z Neg u -> y z", "t u", no_hooks, "u Neg a; y Neg u; z Neg u -> y z",
                  NULL);
}

static void a_new_node_may_read_what_it_replaces(void **state G_GNUC_UNUSED)
{
    assert_commit("y Neg a -> y", "y Neg y", no_hooks, "y_g1 Neg a; y Neg y_g1 -> y", NULL);
}

static void a_cycle_fails_the_pass(void **state G_GNUC_UNUSED)
{
    assert_commit("t Neg a; u Neg t; y Neg u -> y", "t u", no_hooks, NULL, "would make a cycle");
}

static void a_kept_node_is_neither_replaced_nor_left_to_die(void **state G_GNUC_UNUSED)
{
    assert_commit("t Neg a; !u Neg t; y Neg u -> y", "u a", no_hooks, NULL, NULL);
    assert_commit("!t Neg a; u Neg t; y Neg u -> y", "u a", no_hooks, NULL, NULL);
}

struct scripted_hook {
    enum hook_verdict verdict;
    int calls;
};

static enum hook_verdict answer(const struct commit *commit G_GNUC_UNUSED, void *data, char **reason)
{
    struct scripted_hook *hook = data;
    hook->calls++;
    if (hook->verdict != HOOK_ACCEPTS)
        *reason = g_strdup("the hook objects");
    return hook->verdict;
}

static void the_first_hook_to_object_decides(void **state G_GNUC_UNUSED)
{
    struct scripted_hook first = {HOOK_DECLINES, 0}, second = {HOOK_REFUTES, 0};
    const struct commit_hook hooks[] = {{answer, &first}, {answer, &second}, {0}};
    static const char graph[] = "t Identity a; u Neg t; y Neg u -> y";
    assert_commit(graph, "t a", hooks, NULL, NULL);
    first.verdict = HOOK_ACCEPTS;
    assert_commit(graph, "t a", hooks, NULL, "the hook objects");
    second.verdict = HOOK_ACCEPTS;
    assert_commit(graph, "t a", hooks, "u Neg a; y Neg u -> y", NULL);
    assert_commit(graph, "t u", hooks, NULL, "would make a cycle");
    assert_int_equal(first.calls, 3);
    assert_int_equal(second.calls, 2);
}

/* Random patches */

struct trial {
    GRand *random;
    GPtrArray *dying; /* as the hook was told */
    int commits, deaths;
};

static enum hook_verdict decline_some(const struct commit *commit, void *data, char **reason)
{
    struct trial *trial = data;
    g_clear_pointer(&trial->dying, g_ptr_array_unref);
    trial->dying = commit_dying_nodes(commit);
    if (g_rand_int_range(trial->random, 0, 4) > 0)
        return HOOK_ACCEPTS;
    *reason = g_strdup("by chance");
    return HOOK_DECLINES;
}

/* Another way to compute the value, from new nodes and from those up to `depth` above it. */
static const graft_value *respell(graft_patch *patch, GRand *random, const graft_value *value, int depth)
{
    const graft_node *node = value->producer;
    if (!node || depth == 0)
        return g_rand_boolean(random) ? value : graft_patch_unary(patch, "Identity", value);
    const graft_value *first = respell(patch, random, node->inputs[0].value, depth - 1);
    if (graft_node_is(node, "Identity"))
        return first;
    if (graft_node_is(node, "Neg"))
        return graft_patch_unary(patch, "Neg", first);
    const graft_value *second = respell(patch, random, node->inputs[1].value, depth - 1);
    if (graft_node_is(node, "Sub"))
        return graft_patch_binary(patch, "Add", graft_patch_unary(patch, "Neg", second), first);
    return graft_patch_binary(patch, "Add", second, first);
}

static void commit_at_random(graft_match *match, graft_patch *patch, struct trial *trial)
{
    g_autofree char *before = print_graph(match->model);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH_NODE(node, match->model->main)
        g_ptr_array_add(nodes, node);
    for (guint i = 0; i < nodes->len; i++) {
        const graft_value *old = ((graft_node *)nodes->pdata[i])->outputs[0];
        if (g_rand_int_range(trial->random, 0, (int)nodes->len) < 2)
            graft_patch_replace(patch, old, respell(patch, trial->random, old, g_rand_int_range(trial->random, 1, 3)));
    }
    if (!graft_patch_commit(patch)) {
        g_autofree char *after = print_graph(match->model);
        assert_string_equal(after, before);
        return;
    }
    trial->commits++;
    trial->deaths += (int)trial->dying->len;
    for (guint i = 0; i < nodes->len; i++)
        assert_int_equal(graft_node_is_removed(nodes->pdata[i]), g_ptr_array_find(trial->dying, nodes->pdata[i], NULL));
    FOR_EACH_NODE(node, match->model->main)
        assert_false(node_is_unused(node));
}

static graft_outcome commit_several(graft_match *match, graft_patch *patch)
{
    uint64_t results = run_graph(match->model);
    for (int i = 0; i < 5; i++) {
        commit_at_random(match, patch, (struct trial *)graft_match_data(match));
        assert_int_equal(run_graph(match->model), results);
    }
    return GRAFT_DECLINED;
}

static void random_patches_keep_the_graph_valid_and_its_results(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new();
    struct trial trial = {.random = random};
    for (guint32 seed = 0; seed < 1000; seed++) {
        g_rand_set_seed(random, seed);
        g_autofree char *graph = random_graph(random);
        g_autoptr(graft_model) model = parse_graph(graph);
        graft_error *error =
            apply_rule(model, commit_several, &trial, (const struct commit_hook[]){{decline_some, &trial}, {0}});
        if (error)
            fail_msg("seed %u: %s", seed, graft_error_message(error));
    }
    assert_true(trial.commits > 2000 && trial.deaths > trial.commits);
    g_ptr_array_unref(trial.dying);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uses_move_and_what_dies_is_removed),
        cmocka_unit_test(an_output_keeps_its_name),
        cmocka_unit_test(a_later_value_moves_before_its_new_users),
        cmocka_unit_test(a_new_node_may_read_what_it_replaces),
        cmocka_unit_test(a_cycle_fails_the_pass),
        cmocka_unit_test(a_kept_node_is_neither_replaced_nor_left_to_die),
        cmocka_unit_test(the_first_hook_to_object_decides),
        cmocka_unit_test(random_patches_keep_the_graph_valid_and_its_results),
    };
    return cmocka_run_group_tests(tests, define_ops, free_ops);
}
