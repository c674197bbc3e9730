/* graft_verify_models, on pairs of small models. */
#include <glib.h>
#include <graft/pipeline.h>
#include <graft/verify.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_model, graft_model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_finding, graft_finding_free)

static graft_pipeline *pipeline;
static graft_host *host;

static int set_up(void **state G_GNUC_UNUSED)
{
    pipeline = graft_pipeline_parse("{\"name\": \"mine\", \"passes\": [\"dead-code\"]}", "text", NULL);
    host = graft_host_new(NULL, pipeline, NULL);
    return !host;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    graft_host_free(host);
    graft_pipeline_free(pipeline);
    return 0;
}

/* A graph in the text format, from its signature on. */
static graft_model *parse(const char *graph)
{
    g_autofree char *text = g_strconcat("<ir_version: 10, opset_import: [\"\" : 21]> g ", graph, NULL);
    const char *kept = g_intern_string(text);
    graft_error *error = NULL;
    graft_model *model = graft_model_load_bytes(host, kept, strlen(kept), "m", "onnx-text", &error);
    if (!model)
        fail_msg("%s: %s", graph, graft_error_message(error));
    return model;
}

static graft_verdict verdict_of(const char *old, const char *replacement)
{
    g_autoptr(graft_model) before = parse(old);
    g_autoptr(graft_model) after = parse(replacement);
    g_autoptr(graft_finding) finding = graft_verify_models(before, after, GRAFT_PROMISE_EXACT, 1, NULL);
    return graft_finding_verdict(finding);
}

static void inputs_are_paired(void **state G_GNUC_UNUSED)
{
    const char *old = "(float[4] a, float[4] b) => (float[4] y) { y = Sub(a, b) }";
    assert_int_equal(verdict_of(old, "(float[4] b, float[4] a) => (float[4] y) { y = Sub(a, b) }"), GRAFT_AGREES);
    assert_int_equal(verdict_of(old, "(float[4] p, float[4] q) => (float[4] z) { z = Sub(p, q) }"), GRAFT_AGREES);
    assert_int_equal(verdict_of(old, "(float[4] p, float[4] q) => (float[4] z) { z = Sub(q, p) }"), GRAFT_DIFFERS);
    assert_int_equal(verdict_of(old, "(float[4] a, float[4] b, float[4] c) => (float[4] y) { y = Sub(a, c) }"),
                     GRAFT_DIFFERS);
    old = "(float k = {2}, float[4] x) => (float[4] y) { y = Mul(x, k) }";
    assert_int_equal(verdict_of(old, "(float[4] x) => (float[4] y) { y = Add(x, x) }"), GRAFT_AGREES);
    assert_int_equal(verdict_of(old, "(float k = {2}, float[4] x) => (float[4] y) { y = Add(x, x) }"), GRAFT_DIFFERS);
}

static void a_finding_shows_the_difference(void **state G_GNUC_UNUSED)
{
    g_autoptr(graft_model) before = parse("(float[8] x) => (float[8] y) { y = Abs(x) }");
    g_autoptr(graft_model) after = parse("(float[8] x) => (float[8] y) { y = Relu(x) }");
    g_autoptr(graft_finding) drawn = graft_verify_models(before, after, GRAFT_PROMISE_ROUNDING, 1, NULL);
    assert_int_equal(graft_finding_verdict(drawn), GRAFT_DIFFERS);
    assert_null(graft_finding_input(drawn, 1));
    assert_false(graft_tensor_equal(graft_finding_before(drawn, 0), graft_finding_after(drawn, 0)));

    const graft_tensor *input = graft_finding_input(drawn, 0);
    g_autoptr(graft_finding) again = graft_verify_models(before, after, GRAFT_PROMISE_ROUNDING, 2, &input);
    assert_string_equal(graft_finding_message(again), graft_finding_message(drawn));
    input = graft_finding_before(drawn, 0);
    g_autoptr(graft_finding) positive = graft_verify_models(before, after, GRAFT_PROMISE_ROUNDING, 2, &input);
    assert_int_equal(graft_finding_verdict(positive), GRAFT_AGREES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_are_paired),
        cmocka_unit_test(a_finding_shows_the_difference),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
