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
    g_autofree char *text = g_strconcat("<ir_version: 10, opset_import: [\"\" : 22]> g ", graph, NULL);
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

static void huge_results_of_tiny_models_are_not_compared(void **state G_GNUC_UNUSED)
{
    const char *graph = "(float[2] x) => (y) <int64[2] pads = {0, 50000000}> { y = Pad(x, pads) }";
    assert_int_equal(verdict_of(graph, graph), GRAFT_NOT_COMPARED);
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

#define FLOATS "float|double|float16|bfloat16"
#define ANY "1|6|3,70|n"
#define SQUARE "2,2|20,20|n,n"
#define LAST "Constant<value_ints = [-1]>()"

/* Each side is the body of a graph with the inputs a, b and c and the result y, which is tried in each of the types and
 * shapes. `#2.5` is a constant of that type. */
struct pair {
    const char *types, *shapes, *old, *replacement;
};

static const struct pair right_up_to_rounding[] = {
    {"double", "6", "y = ReduceL2<noop_with_empty_axes = 1>(a)", "y = Abs(a)"},
    {"float", "3,70", "n = LayerNormalization(a, #1) y = LayerNormalization<axis = 0>(n, #1)",
     "x = Constant<value_ints = [-1]>() m = ReduceMean(a, x) d = Sub(a, m) s = Mul(d, d) v = ReduceMean(s, x) "
     "e = Add(v, #1e-5) r = Sqrt(e) n = Div(d, r) y = LayerNormalization<axis = 0>(n, #1)"},
    {FLOATS, ANY, "t = Add(a, b) y = Add(t, c)", "t = Add(b, c) y = Add(a, t)"},
    {FLOATS, ANY, "t = Mul(a, b) y = Mul(t, c)", "t = Mul(b, c) y = Mul(a, t)"},
    {FLOATS, ANY, "t = Add(a, b) y = Mul(t, c)", "s = Mul(a, c) t = Mul(b, c) y = Add(s, t)"},
    {FLOATS, ANY, "s = Mul(a, c) t = Mul(b, c) y = Add(s, t)", "t = Add(a, b) y = Mul(t, c)"},
    {FLOATS, ANY, "t = Div(a, b) y = Div(t, c)", "t = Mul(b, c) y = Div(a, t)"},
    {FLOATS, ANY, "y = Div(a, b)", "t = Reciprocal(b) y = Mul(a, t)"},
    {FLOATS, ANY, "t = Add(a, b) y = Div(t, #1e-4)", "s = Div(a, #1e-4) t = Div(b, #1e-4) y = Add(s, t)"},
    {FLOATS, ANY, "t = Add(a, b) y = Sub(t, b)", "y = Identity(a)"},
    {FLOATS, ANY, "t = Mul(a, b) y = Div(t, b)", "y = Identity(a)"},
    {FLOATS, ANY, "t = Mul(a, #1e-4) y = Mul(t, #3e-4)", "y = Mul(a, #3e-8)"},
    {FLOATS, ANY, "t = Sub(a, #100.3) y = Mul(t, #0.7)", "t = Mul(a, #0.7) y = Sub(t, #70.21)"},
    {FLOATS, ANY, "t = Mul(a, #300) y = Relu(t)", "t = Relu(a) y = Mul(t, #300)"},
    {FLOATS, ANY, "t = Mul(a, a) y = Sqrt(t)", "y = Abs(a)"},
    {FLOATS, ANY, "t = Pow(a, #2) y = Sub(t, b)", "t = Mul(a, a) y = Sub(t, b)"},
    {FLOATS, ANY, "s = Exp(a) t = Exp(b) y = Mul(s, t)", "t = Add(a, b) y = Exp(t)"},
    {FLOATS, ANY, "t = Exp(a) y = Log(t)", "y = Identity(a)"},
    {FLOATS, ANY, "s = Sqrt(a) t = Sqrt(b) y = Mul(s, t)", "t = Mul(a, b) y = Sqrt(t)"},
    {FLOATS, ANY, "s = Add(a, b) t = Sub(s, c) y = Sqrt(t)", "s = Sub(b, c) t = Add(a, s) y = Sqrt(t)"},
    {FLOATS, ANY, "s = Add(a, b) t = Sub(s, c) y = Reciprocal(t)", "s = Sub(b, c) t = Add(a, s) y = Reciprocal(t)"},
    {FLOATS, ANY, "t = Softmax(a) y = Log(t)", "y = LogSoftmax(a)"},
    {FLOATS, ANY, "e = Exp(a) t = Add(e, #1) y = Log(t)", "y = Softplus(a)"},
    {FLOATS, ANY, "y = Sigmoid(a)", "n = Neg(a) e = Exp(n) t = Add(e, #1) y = Reciprocal(t)"},
    {FLOATS, ANY, "y = Sigmoid(a)", "h = Mul(a, #0.5) t = Tanh(h) s = Add(t, #1) y = Mul(s, #0.5)"},
    {FLOATS, ANY, "s = Sigmoid(a) y = Mul(a, s)", "n = Neg(a) e = Exp(n) t = Add(e, #1) y = Div(a, t)"},
    {FLOATS, ANY, "y = Elu(a)", "n = Less(a, #0) e = Exp(a) t = Sub(e, #1) y = Where(n, t, a)"},
    {FLOATS, ANY, "y = Gelu(a)", "s = Mul(a, #0.70710678) e = Erf(s) t = Add(e, #1) h = Mul(a, #0.5) y = Mul(h, t)"},
    {"float", ANY, "s = Mul(a, #0.707093) e = Erf(s) t = Add(e, #1) h = Mul(a, #0.5) y = Mul(h, t)", "y = Gelu(a)"},
    {FLOATS, ANY, "y = HardSwish(a)", "s = Add(a, #3) t = Clip(s, #0, #6) u = Mul(a, t) y = Div(u, #6)"},
    {"float|double", ANY, "h = Cast<to = 10>(a) y = CastLike(h, a)", "y = Identity(a)"},
    {FLOATS, ANY, "y = ReduceL2(a)", "s = Mul(a, a) t = ReduceSum(s) y = Sqrt(t)"},
    {FLOATS, ANY, "t = Mul(a, #0.3) y = ReduceSum(t)", "t = ReduceSum(a) y = Mul(t, #0.3)"},
    {FLOATS, ANY, "y = Softmax(a)",
     "x = " LAST " m = ReduceMax(a, x) d = Sub(a, m) e = Exp(d) s = ReduceSum(e, x) y = Div(e, s)"},
    {FLOATS, "1|6|n", "y = LayerNormalization(a, b)",
     "m = ReduceMean(a) d = Sub(a, m) q = Mul(d, d) v = ReduceMean(q) e = Add(v, #1e-5) s = Sqrt(e) n = Div(d, s) "
     "y = Mul(n, b)"},
    {FLOATS, ANY, "s = Sigmoid(a) y = Greater(s, #0.5)", "y = Greater(a, #0)"},
    {FLOATS, "6|3,70", "s = Softmax(a) y = ArgMax<axis = -1>(s)", "y = ArgMax<axis = -1>(a)"},
    {FLOATS, SQUARE, "t = MatMul(a, b) y = MatMul(t, c)", "t = MatMul(b, c) y = MatMul(a, t)"},
    {FLOATS, SQUARE, "t = MatMul(a, b) y = Mul(t, #300.7)", "t = Mul(b, #300.7) y = MatMul(a, t)"},
    {FLOATS, SQUARE, "t = MatMul(a, b) y = Add(t, c)", "y = Gemm(a, b, c)"},
    {FLOATS, SQUARE, "t = MatMul(a, b) u = Mul(t, #0.3) y = Softmax(u)",
     "t = Mul(b, #0.3) u = MatMul(a, t) y = Softmax(u)"},
    {"float|float16", "3,70", "s = Exp(a) t = Exp(b) u = Mul(s, t) y = Greater(u, c)",
     "t = Add(a, b) u = Exp(t) y = Greater(u, c)"},
    {"int32|int64", ANY, "t = Add(a, b) y = Mul(t, c)", "s = Mul(a, c) t = Mul(b, c) y = Add(s, t)"},
};

static const struct pair wrong_beyond_rounding[] = {
    {FLOATS, "6|3,70|n", "y = Softmax(a)", "x = " LAST " e = Exp(a) s = ReduceSum(e, x) y = Div(e, s)"},
    {FLOATS, "6|3,70|n", "y = LogSoftmax(a)", "t = Softmax(a) y = Log(t)"},
    {FLOATS, ANY, "y = Tanh(a)", "d = Add(a, a) e = Exp(d) s = Sub(e, #1) t = Add(e, #1) y = Div(s, t)"},
    {FLOATS, ANY, "y = Sigmoid(a)", "e = Exp(a) t = Add(e, #1) y = Div(e, t)"},
    {FLOATS, ANY, "y = Softplus(a)", "e = Exp(a) t = Add(e, #1) y = Log(t)"},
    {FLOATS, ANY, "y = Abs(a)", "t = Mul(a, a) y = Sqrt(t)"},
    {FLOATS, "1|6|n", "y = ReduceLogSumExp(a)", "e = Exp(a) t = ReduceSum(e) y = Log(t)"},
    {FLOATS, ANY, "y = Pow(a, #2)", "t = Log(a) d = Add(t, t) y = Exp(d)"},
    {FLOATS, ANY, "t = Pow(a, #2) y = Sqrt(t)", "y = Identity(a)"},
    {FLOATS, ANY, "t = Mul(a, b) y = Log(t)", "s = Log(a) t = Log(b) y = Add(s, t)"},
    {FLOATS, ANY, "t = Abs(a) u = Add(t, #1e-4) y = Div(a, u)", "t = Abs(a) y = Div(a, t)"},
    {"float|double", ANY, "t = Mul(a, a) u = Add(t, #1e-12) s = Sqrt(u) y = Div(a, s)",
     "t = Mul(a, a) u = Add(t, #1e-13) s = Sqrt(u) y = Div(a, s)"},
    {"float|double", "6|n", "y = LayerNormalization<epsilon = 1e-6>(a, b)", "y = LayerNormalization(a, b)"},
    {"float|double", ANY, "y = Mul(a, #1.0005)", "y = Identity(a)"},
    {"float|double", ANY, "y = Add(a, #1e-7)", "y = Identity(a)"},
    {"float|double", ANY, "y = Gelu<approximate = \"tanh\">(a)", "y = Gelu(a)"},
    {"float|double", ANY, "y = Identity(a)", "h = Cast<to = 16>(a) y = CastLike(h, a)"},
    {"float", ANY, "y = Identity(a)", "t = Add(a, #1e5) y = Sub(t, #1e5)"},
    {"float", ANY, "y = Clip(a, #0, #6)", "s = Sub(a, #6) t = Relu(s) r = Relu(a) y = Sub(r, t)"},
    {FLOATS, ANY, "s = Mul(a, #1e-3) y = Concat<axis = 0>(s, b)", "s = Mul(a, #0) y = Concat<axis = 0>(s, b)"},
    {FLOATS, ANY, "y = Clip(a, #0, #5000)", "y = Relu(a)"},
    {"float|double", ANY, "y = Round(a)", "t = Add(a, #0.5) y = Floor(t)"},
    {"float|double", ANY, "t = Add(a, #0.5) y = Floor(t)", "y = Round(a)"},
    {FLOATS, ANY, "t = Greater(a, b) y = Not(t)", "y = Less(a, b)"},
    {FLOATS, ANY, "y = Greater(a, #0.37)", "y = GreaterOrEqual(a, #0.37)"},
    {FLOATS, ANY, "y = Sign(a)", "t = Abs(a) y = Div(a, t)"},
    {FLOATS, "6|3,70", "y = ArgMax(a)", "y = ArgMax<select_last_index = 1>(a)"},
    {"float", "n", "y = ReduceSum(a)", "m = ReduceMax(a) z = Mul(m, #0) t = ReduceSum(a) y = Add(t, z)"},
    {"float", "n|n,3", "s = Constant<value_ints = [0]>() e = Constant<value_ints = [512]>() y = Slice(a, s, e)",
     "y = Identity(a)"},
    {"float", "n,m", "s = Squeeze(a) y = Neg(s)", "y = Neg(a)"},
    {"int32|int8", ANY, "t = Add(a, b) y = Div(t, c)", "s = Div(a, c) t = Div(b, c) y = Add(s, t)"},
    {"int64", "6|3,70", "m = Mod(b, #3) y = Gather(a, m)", "m = Mod<fmod = 1>(b, #3) t = Abs(m) y = Gather(a, t)"},
    {"int64", "6|3,70", "y = Gather(a, b)", "t = Abs(b) y = Gather(a, t)"},
};

static const struct pair wrong_on_extremes[] = {
    {FLOATS, ANY, "t = Less(a, b) y = Not(t)", "y = GreaterOrEqual(a, b)"},
    {FLOATS, ANY, "n = IsNaN(a) y = Where(n, #0, a)", "y = Identity(a)"},
    {FLOATS, ANY, "p = Less(b, c) y = Where(p, a, #0)", "p = Less(b, c) m = CastLike(p, a) y = Mul(a, m)"},
};

static const struct pair not_exact[] = {
    {FLOATS, ANY, "y = Div(a, #3)", "y = Mul(a, #0.3333333333333333)"},
    {FLOATS, ANY, "y = Sub(a, a)", "s = Shape(a) y = Expand(#0, s)"},
    {FLOATS, ANY, "t = Add(a, a) y = Mul(t, #0.5)", "y = Identity(a)"},
    {"int32|int64", ANY, "f = Cast<to = 1>(a) y = CastLike(f, a)", "y = Identity(a)"},
    {"int64", ANY, "f = Cast<to = 11>(a) y = CastLike(f, a)", "y = Identity(a)"},
    {"int64|uint64", ANY, "n = Cast<to = 6>(a) y = CastLike(n, a)", "y = Identity(a)"},
    {"int32|int64", ANY, "t = Mul(a, a) y = Abs(t)", "y = Mul(a, a)"},
    {"int32", ANY, "y = Greater(a, b)", "d = Sub(a, b) y = Greater(d, #0)"},
    {"int32", "6|3,70", "s = Neg(a) t = Neg(b) m = Max(s, t) y = Neg(m)", "y = Min(a, b)"},
    {"float", ANY, "y = Floor(a)", "s = Floor(a) t = Cast<to = 7>(s) y = CastLike(t, a)"},
};

static const struct pair right_but_for_rare_steps[] = {
    {"float", ANY, "t = Mul(a, #0.3) y = QuantizeLinear(t, #0.06)", "y = QuantizeLinear(a, #0.2)"},
    {"float", ANY, "y = QuantizeLinear(a, #0.2)", "y = QuantizeLinear(a, #0.20001)"},
};

static const struct pair wrong_by_steps[] = {
    {"float", ANY, "y = QuantizeLinear(a, #0.05)", "t = Add(a, #0.02) y = QuantizeLinear(t, #0.05)"},
    {"float", ANY, "y = QuantizeLinear(a, #0.05)", "y = QuantizeLinear(a, #0.051)"},
    {"float", ANY, "q = QuantizeLinear(a, #0.05) y = DequantizeLinear(q, #0.05)", "y = Relu(a)"},
};

struct spelling {
    const char *type;
    GString *constants;
};

static gboolean spell_constant(const GMatchInfo *match, GString *result, void *data)
{
    struct spelling *spelling = data;
    g_autofree char *number = g_match_info_fetch(match, 1);
    graft_dtype dtype = graft_dtype_from_name(spelling->type);
    if (graft_dtype_is_float(dtype) && graft_dtype_bits(dtype) == 16) {
        uint16_t bits;
        graft_dtype_convert(GRAFT_FLOAT64, &(double){g_ascii_strtod(number, NULL)}, dtype, &bits, 1);
        g_free(number);
        number = g_strdup_printf("%d", bits);
    }
    gsize id = spelling->constants->len;
    g_string_append_printf(spelling->constants, "k%zu = Constant<value = %s {%s}>() ", id, spelling->type, number);
    g_string_append_printf(result, "k%zu", id);
    return false;
}

static graft_model *side_of(const struct pair *pair, const char *body, const char *type, const char *shape)
{
    g_autoptr(GString) graph = g_string_new(NULL);
    g_string_printf(graph, "(%s[%s] a", type, shape);
    if (g_regex_match_simple("\\bb\\b", pair->old, 0, 0))
        g_string_append_printf(graph, ", %s[%s] b", type, shape);
    if (g_regex_match_simple("\\bc\\b", pair->old, 0, 0))
        g_string_append_printf(graph, ", %s[%s] c", type, shape);
    g_string_append(graph, ") => (y) { ");
    g_autoptr(GRegex) constant = g_regex_new("#([-0-9.e]+)", 0, 0, NULL);
    g_autofree char *nodes =
        g_regex_replace_eval(constant, body, -1, 0, 0, spell_constant, &(struct spelling){type, graph}, NULL);
    g_string_append_printf(graph, "%s }", nodes);
    graft_model *model = parse(graph->str);
    graft_model_trust_dim_names(model);
    return model;
}

/* A difference must show with one of a few seeds. What agrees must do so with each, though a note may come too. */
static bool has_verdict(const struct pair *pair, const char *type, const char *shape, graft_promise promise,
                        graft_verdict wanted)
{
    g_autoptr(graft_model) before = side_of(pair, pair->old, type, shape);
    g_autoptr(graft_model) after = side_of(pair, pair->replacement, type, shape);
    for (uint64_t seed = 0; seed < (wanted == GRAFT_AGREES ? 4 : 16); seed++) {
        g_autoptr(graft_finding) finding = graft_verify_models(before, after, promise, seed, NULL);
        graft_verdict verdict = graft_finding_verdict(finding);
        if (verdict == wanted && wanted != GRAFT_AGREES)
            return true;
        if (verdict == GRAFT_DIFFERS || verdict == GRAFT_NOT_COMPARED) {
            print_message("%s\n", graft_finding_message(finding));
            return false;
        }
    }
    return wanted == GRAFT_AGREES;
}

static void check_pairs(const struct pair *pairs, size_t count, graft_promise promise, graft_verdict wanted)
{
    int failures = 0;
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) types = g_strsplit(pairs[i].types, "|", 0);
        g_auto(GStrv) shapes = g_strsplit(pairs[i].shapes, "|", 0);
        for (char **type = types; *type; type++)
            for (char **shape = shapes; *shape; shape++)
                if (!has_verdict(&pairs[i], *type, *shape, promise, wanted)) {
                    print_message("%s[%s]: %s -> %s\n", *type, *shape, pairs[i].old, pairs[i].replacement);
                    failures++;
                }
    }
    assert_int_equal(failures, 0);
}

#define CHECK(pairs, promise, wanted) check_pairs(pairs, G_N_ELEMENTS(pairs), GRAFT_PROMISE_##promise, wanted)

static void rounding_is_no_alarm(void **state G_GNUC_UNUSED)
{
    CHECK(right_up_to_rounding, ROUNDING, GRAFT_AGREES);
}

static void more_than_rounding_is(void **state G_GNUC_UNUSED)
{
    CHECK(wrong_beyond_rounding, ROUNDING, GRAFT_DIFFERS);
}

static void only_exact_holds_on_all_values(void **state G_GNUC_UNUSED)
{
    CHECK(wrong_on_extremes, ROUNDING, GRAFT_DIFFERS_ON_EXTREMES);
    CHECK(wrong_on_extremes, EXACT, GRAFT_DIFFERS);
    CHECK(not_exact, EXACT, GRAFT_DIFFERS);
}

static void steps_must_be_rare(void **state G_GNUC_UNUSED)
{
    CHECK(right_but_for_rare_steps, REQUANTIZES, GRAFT_AGREES);
    CHECK(wrong_by_steps, REQUANTIZES, GRAFT_DIFFERS);
}

/* `length` times the op with the constant, and then one product with `last`. */
static graft_model *chain(const char *op, double constant, int length, double last)
{
    g_autoptr(GString) graph = g_string_new(NULL);
    g_string_printf(graph, "(float[4] x0) => (y) <float k = {%.9g}, float last = {%.9g}> {", constant, last);
    for (int i = 0; i < length; i++)
        g_string_append_printf(graph, " x%d = %s(x%d, k)", i + 1, op, i);
    g_string_append_printf(graph, " y = Mul(x%d, last) }", length);
    return parse(graph->str);
}

static graft_verdict verdict_of_chains(graft_model *old, graft_model *replacement)
{
    g_autoptr(graft_model) before = old;
    g_autoptr(graft_model) after = replacement;
    g_autoptr(graft_finding) finding = graft_verify_models(before, after, GRAFT_PROMISE_ROUNDING, 1, NULL);
    return graft_finding_verdict(finding);
}

static void errors_may_add_up_along_a_chain(void **state G_GNUC_UNUSED)
{
    enum { LENGTH = 4000 };
    assert_int_equal(verdict_of_chains(chain("Add", 0.1, LENGTH, 1), chain("Add", 0.1 * LENGTH, 1, 1)), GRAFT_AGREES);
    assert_int_equal(verdict_of_chains(chain("Div", 1.001, LENGTH, 1), chain("Mul", 1 / 1.001, LENGTH, 1)),
                     GRAFT_AGREES);
    assert_int_equal(verdict_of_chains(chain("Div", 1.001, LENGTH, 1), chain("Div", 1.001, LENGTH, 1.01)),
                     GRAFT_DIFFERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_are_paired),
        cmocka_unit_test(huge_results_of_tiny_models_are_not_compared),
        cmocka_unit_test(a_finding_shows_the_difference),
        cmocka_unit_test(rounding_is_no_alarm),
        cmocka_unit_test(more_than_rounding_is),
        cmocka_unit_test(only_exact_holds_on_all_values),
        cmocka_unit_test(steps_must_be_rare),
        cmocka_unit_test(errors_may_add_up_along_a_chain),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
