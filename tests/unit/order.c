/* The order of passes: known plans, and random constraints against a search of all permutations. */
#include <glib.h>
#include <graft/pipeline.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_PASSES = 6 };

/* The rest of an entry that defines a pass. */
#define RULE "match: Neg(x), replace: x"

static int set_up(void **state)
{
    *state = graft_host_new(NULL, NULL, NULL);
    return !*state;
}

static int tear_down(void **state)
{
    graft_host_free(*state);
    return 0;
}

static void append_enabled(GString *order, const json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (json_is_true(json_object_get(step, "enabled")))
            g_string_append(order, json_string_value(json_object_get(step, "pass")));
    }
}

/* The names of the passes that run, with "|" between stages, or else the error. The caller frees it. */
static char *plan_order(const graft_host *host, const char *text)
{
    graft_error *error = NULL;
    graft_pipeline *pipeline = graft_pipeline_parse(text, "p.yaml", &error);
    graft_plan *plan = pipeline ? graft_plan_new(host, pipeline, &error) : NULL;
    GString *order = g_string_new(error ? graft_error_message(error) : NULL);
    json_auto_t *description = plan ? json_loads(graft_plan_json(plan), 0, NULL) : NULL;
    const json_t *stages = json_object_get(description, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++)
        append_enabled(g_string_append(order, i ? "|" : ""), json_object_get(json_array_get(stages, i), "passes"));
    graft_plan_free(plan);
    graft_pipeline_free(pipeline);
    graft_error_free(error);
    return g_string_free(order, false);
}

static void assert_order(void **state, const char *text, const char *pattern)
{
    g_autofree char *order = plan_order(*state, text);
    if (!g_pattern_match_simple(pattern, order))
        fail_msg("%s gives '%s', not '%s'", text, order, pattern);
}

static void passes_stay_as_written_unless_held_back(void **state)
{
    assert_order(state, "passes: [{pass: b, " RULE "}, {pass: a, " RULE "}]", "ba");
    assert_order(state, "passes: [{pass: a, run_after: c, " RULE "}, {pass: b, " RULE "}, {pass: c, " RULE "}]", "bca");
}

static void a_disabled_pass_still_orders_its_neighbours(void **state)
{
    assert_order(state,
                 "passes: [{pass: a, " RULE "}, {pass: c, " RULE "},"
                 " {pass: b, enabled: false, run_before: a, run_after: c, " RULE "}]",
                 "ca");
}

static void stages_conflict_only_if_no_run_meets_the_constraint(void **state)
{
    assert_order(state, "stages: [{passes: [{pass: b, " RULE "}]}, {passes: [{pass: a, run_before: b, " RULE "}]}]",
                 "*the stages go against the order of passes:\n  a before b*");
    assert_order(state, "stages: [{passes: [{pass: b, " RULE "}]}, {passes: [b, {pass: a, run_before: b, " RULE "}]}]",
                 "b|ab");
}

struct problem {
    int count;
    bool precedes[MOST_PASSES][MOST_PASSES];
};

static void append_constraints(GString *text, const char *key, const bool *others, int count)
{
    g_string_append_printf(text, ", %s: [", key);
    for (int i = 0; i < count; i++)
        if (others[i])
            g_string_append_printf(text, "%c,", 'a' + i);
    g_string_append_c(text, ']');
}

static char *draw_problem(GRand *random, struct problem *problem)
{
    *problem = (struct problem){.count = g_rand_int_range(random, 2, MOST_PASSES + 1)};
    GString *text = g_string_new("passes:\n");
    for (int i = 0; i < problem->count; i++) {
        bool before[MOST_PASSES], after[MOST_PASSES];
        for (int k = 0; k < problem->count; k++) {
            before[k] = k != i && g_rand_int_range(random, 0, 9) == 0;
            after[k] = k != i && g_rand_int_range(random, 0, 9) == 0;
            problem->precedes[i][k] |= before[k];
            problem->precedes[k][i] |= after[k];
        }
        g_string_append_printf(text, "- {pass: %c, " RULE, 'a' + i);
        append_constraints(text, "run_before", before, problem->count);
        append_constraints(text, "run_after", after, problem->count);
        g_string_append(text, "}\n");
    }
    return g_string_free(text, false);
}

/* Completes `order` to the first permutation, alphabetically, that meets every constraint. */
static bool find_first_order(const struct problem *problem, char *order, int length)
{
    if (length == problem->count) {
        for (int i = 0; i < length; i++)
            for (int k = 0; k < i; k++)
                if (problem->precedes[order[i] - 'a'][order[k] - 'a'])
                    return false;
        return true;
    }
    for (int pass = 'a'; pass < 'a' + problem->count; pass++) {
        order[length] = (char)pass;
        if (!memchr(order, pass, (size_t)length) && find_first_order(problem, order, length + 1))
            return true;
    }
    return false;
}

/* Each further line of the message must be a constraint that starts where the last one ends. */
static void assert_shows_a_cycle(const struct problem *problem, const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    guint edges = g_strv_length(lines) - 1;
    assert_true(g_str_has_suffix(lines[0], "is a cycle:") && edges > 1);
    for (guint i = 0; i < edges; i++) {
        char from = lines[1 + i][strlen("  ")], to = lines[1 + i][strlen("  a before ")];
        assert_true(problem->precedes[from - 'a'][to - 'a']);
        assert_int_equal(to, lines[1 + (i + 1) % edges][strlen("  ")]);
    }
}

static void random_constraints_give_the_first_valid_order_or_a_cycle(void **state)
{
    int cycles = 0;
    for (guint32 seed = 0; seed < 600; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct problem problem;
        g_autofree char *text = draw_problem(random, &problem);
        char expected[MOST_PASSES + 1] = "";
        if (find_first_order(&problem, expected, 0)) {
            assert_order(state, text, expected);
            continue;
        }
        g_autofree char *message = plan_order(*state, text);
        assert_shows_a_cycle(&problem, message);
        cycles++;
    }
    assert_in_range(cycles, 100, 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_stay_as_written_unless_held_back),
        cmocka_unit_test(a_disabled_pass_still_orders_its_neighbours),
        cmocka_unit_test(stages_conflict_only_if_no_run_meets_the_constraint),
        cmocka_unit_test(random_constraints_give_the_first_valid_order_or_a_cycle),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
