/* Running a pipeline from memory to memory, as an embedding program does. */
#include <glib.h>
#include <glib/gstdio.h>
#include <graft/pipeline.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static const char model_text[] = "<ir_version: 10, opset_import: [\"\" : 21]>\n"
                                 "g (float[2] x) => (float[2] y) { unused = Neg(x) y = Abs(x) }\n";

struct fixture {
    graft_pipeline *pipeline;
    graft_host *host;
    graft_plan *plan;
};

static int set_up(void **state)
{
    static struct fixture fixture;
    fixture.pipeline = graft_pipeline_parse("{\"name\": \"mine\", \"passes\": [\"dead-code\"]}", "text", NULL);
    fixture.host = graft_host_new(NULL, fixture.pipeline, NULL);
    fixture.plan = graft_plan_new(fixture.host, fixture.pipeline, NULL);
    *state = &fixture;
    return !fixture.plan;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    graft_plan_free(fixture->plan);
    graft_host_free(fixture->host);
    graft_pipeline_free(fixture->pipeline);
    return 0;
}

static void note_event(void *log, graft_run_event event, const graft_pass *pass, int64_t rewrites)
{
    g_string_append_printf(log, "%s %s %d\n", pass->name, event == GRAFT_PASS_STARTS ? "starts" : "ended",
                           (int)rewrites);
}

static bool append(const void *bytes, size_t size, void *log)
{
    return g_string_append_len(log, bytes, (gssize)size);
}

/* Returns the events, then the new model. */
static void *rewrite(void *data)
{
    const struct fixture *fixture = data;
    GString *log = g_string_new(NULL);
    graft_model *model = graft_model_load_bytes(fixture->host, model_text, strlen(model_text), "m", "onnx-text", NULL);
    graft_run *run = graft_run_new(fixture->plan, model);
    graft_run_observe(run, note_event, log);
    if (graft_run_apply(run, NULL))
        graft_model_write(model, NULL, NULL, append, log, NULL);
    graft_run_free(run);
    graft_model_free(model);
    return g_string_free(log, false);
}

static void threads_share_a_plan(void **state)
{
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, rewrite, *state);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autofree char *log = g_thread_join(threads[i]);
        assert_true(g_str_has_prefix(log, "dead-code starts 0\ndead-code ended 1\n"));
        assert_non_null(strstr(log, "Abs"));
        assert_null(strstr(log, "Neg"));
    }
}

static void a_mistake_is_placed_by_the_label(void **state)
{
    const struct fixture *fixture = *state;
    graft_error *error = NULL;
    graft_pipeline *pipeline = graft_pipeline_parse("passes:\n- dead-coed", "text", &error);
    assert_null(graft_plan_new(fixture->host, pipeline, &error));
    assert_int_equal(graft_error_status(error), GRAFT_BAD_USAGE);
    assert_string_equal(graft_error_message(error), "text:2:3: unknown pass 'dead-coed'; did you mean 'dead-code'?");
    graft_error_free(error);
    graft_pipeline_free(pipeline);
}

struct pinned {
    graft_pin *pin;
    const void *elements;
};

static graft_outcome pin_weights(graft_match *match, G_GNUC_UNUSED graft_patch *patch)
{
    struct pinned *pinned = (struct pinned *)graft_match_data(match);
    const void *unused;
    graft_pin_free(graft_tensor_pin(graft_match_tensor(match, "w"), &unused));
    pinned->pin = graft_tensor_pin(graft_match_tensor(match, "w"), &pinned->elements);
    return graft_decline(match, "it only looks");
}

static void save_weights(const graft_host *host, const char *path, int count)
{
    g_autoptr(GString) text = g_string_new("<ir_version: 10, opset_import: [\"\" : 21]> g () => (int32[?] y) ");
    g_string_append_printf(text, "<int32[%d] w = {0", count);
    for (int i = 1; i < count; i++)
        g_string_append_printf(text, ", %d", i);
    g_string_append(text, "}> { y = Abs(w) }");
    graft_model *model = graft_model_load_bytes(host, text->str, text->len, "text", "onnx-text", NULL);
    assert_true(graft_model_save(model, path, NULL, NULL, NULL));
    graft_model_free(model);
}

/* The three sizes are held in memory, copied, and mapped. */
static void a_pass_of_the_program_pins_elements_that_outlast_the_file(G_GNUC_UNUSED void **state)
{
    static struct pinned pinned;
    const graft_rule rule = {.size = sizeof rule, .pattern = "Abs(w:const)", .rewrite = pin_weights, .data = &pinned};
    const graft_pass pass = {.size = sizeof pass, .name = "pin", .rules = GRAFT_RULES(&rule)};
    const graft_plugin own = {.size = sizeof own, .name = "own", .passes = (const graft_pass *const[]){&pass, NULL}};
    struct fixture fixture = {.pipeline = graft_pipeline_of_passes(GRAFT_NAMES("pin"))};
    fixture.host = graft_host_new_with(&own, "program", NULL, fixture.pipeline, NULL);
    fixture.plan = graft_plan_new(fixture.host, fixture.pipeline, NULL);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "m.onnx", NULL);
    for (int count = 5; count <= 50000; count *= 100) {
        save_weights(fixture.host, path, count);
        graft_model *model = graft_model_load(fixture.host, path, NULL, NULL);
        graft_run *run = graft_run_new(fixture.plan, model);
        assert_true(graft_run_apply(run, NULL));
        graft_run_free(run);
        graft_model_free(model);
        assert_int_equal(truncate(path, 0), 0);
        int32_t last;
        memcpy(&last, (const char *)pinned.elements + (count - 1) * sizeof last, sizeof last);
        assert_int_equal(last, count - 1);
        graft_pin_free(pinned.pin);
        g_unlink(path);
    }
    g_rmdir(folder);
    tear_down(&(void *){&fixture});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_plan),
        cmocka_unit_test(a_mistake_is_placed_by_the_label),
        cmocka_unit_test(a_pass_of_the_program_pins_elements_that_outlast_the_file),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
