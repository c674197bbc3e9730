/* graft compare: whether two models give the same results. The text is made from the JSON, so the two agree. */
#include "tools/compare/compare.h"

#include <inttypes.h>

enum { ROWS_BEFORE = 3, ROWS_AFTER = 4 };

static const struct usage usage = {
    .operands = "A B",
    .summary = "Runs two models on the same inputs, random unless given, and reports the error of each output.\n"
               "An element is off when |a - b| > atol + rtol * |a|. The exit status is 3 if any is.",
    .examples = "  graft compare model.onnx small.onnx\n"
                "  graft compare bert.onnx small.onnx --dim batch=1 --dim sequence=128 --range input_ids=0,30000\n"
                "  graft compare model.onnx small.onnx --input feed.npz --atol 1e-5 --rtol 0 --inner\n",
    .least = 2,
    .most = 2,
};

static const char *number_cell(struct table *table, const json_t *object, const char *key, int digits)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? table_cell(table, "%.*g", digits, json_number_value(number)) : text_at(object, key);
}

static bool agrees(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "agrees"));
}

static const char *verdict(struct table *table, const json_t *entry)
{
    const json_t *worst = json_object_get(entry, "worst");
    if (*text_at(entry, "mismatch"))
        return table_cell(table, "DIFFERS: %s", text_at(entry, "mismatch"));
    if (!agrees(entry))
        return table_cell(table, "DIFFERS in %" PRId64 " of %" PRId64 "; element %" PRId64 ": %s -> %s",
                          number_at(entry, "off"), number_at(entry, "elements"), number_at(worst, "index"),
                          number_cell(table, worst, "a", 7), number_cell(table, worst, "b", 7));
    if (number_at(entry, "not_finite"))
        return table_cell(table, "ok, but %" PRId64 " of %" PRId64 " are NaN or infinite in both",
                          number_at(entry, "not_finite"), number_at(entry, "elements"));
    return number_at(entry, "elements") ? "ok" : "ok, but empty";
}

static void print_entries(const char *title, const json_t *entries, size_t first, size_t end)
{
    struct table *table = table_new("llrrrrl");
    table_add(table, title, "", "abs. error", "rel. error", "atol", "rtol", NULL);
    for (size_t i = first; i < MIN(end, json_array_size(entries)); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *a = text_at(entry, "a_type"), *b = text_at(entry, "b_type");
        table_add(table, text_at(entry, "name"),
                  *a && *b && !g_str_equal(a, b) ? table_cell(table, "%s -> %s", a, b)
                  : *a                           ? a
                                                 : b,
                  number_cell(table, entry, "absolute_error", 2), number_cell(table, entry, "relative_error", 2),
                  number_cell(table, entry, "atol", 2), number_cell(table, entry, "rtol", 2), verdict(table, entry),
                  NULL);
    }
    putchar('\n');
    table_print(table, "  ");
}

static void print_inputs(const json_t *inputs)
{
    struct table *table = table_new("lll");
    table_add(table, "input", NULL);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i), *range = json_object_get(input, "range");
        table_add(table, text_at(input, "name"), text_at(input, "type"),
                  json_is_array(range)
                      ? table_cell(table, "random, from %.9g to %.9g", json_number_value(json_array_get(range, 0)),
                                   json_number_value(json_array_get(range, 1)))
                      : "from a file",
                  NULL);
    }
    putchar('\n');
    table_print(table, "  ");
}

static void print_inner(const json_t *inner)
{
    size_t count = json_array_size(inner), first = count, differing = 0;
    for (size_t i = count; i-- > 0;) {
        if (!agrees(json_array_get(inner, i))) {
            first = i;
            differing++;
        }
    }
    printf("\nBoth models name %zu computed tensors, of which %zu differ.\n", count, differing);
    if (!differing)
        return;
    const json_t *entry = json_array_get(inner, first);
    print_line(stdout, "They first part at '%s', which the first model computes in %s.", text_at(entry, "name"),
               text_at(entry, "node"));
    print_entries("tensor", inner, first - MIN(first, ROWS_BEFORE), first + 1 + ROWS_AFTER);
}

/* Outputs that are empty, NaN or infinite throughout agree, whatever the models compute. */
static size_t count_vacuous(const json_t *outputs)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *entry = json_array_get(outputs, i);
        count += number_at(entry, "not_finite") == number_at(entry, "elements");
    }
    return count;
}

static void print_agreement(const json_t *outputs)
{
    if (count_vacuous(outputs))
        printf("\nThe models agree, but %zu of %zu outputs hold no finite number: try other inputs.\n",
               count_vacuous(outputs), json_array_size(outputs));
    else
        puts("\nThe models agree.");
}

void print_comparison(const json_t *report)
{
    if (g_str_equal(text_at(report, "runtime"), reference_runtime.name))
        print_line(stdout, "Compared on graft's reference kernels.");
    else
        print_line(stdout, "Compared on %s %s.", text_at(report, "runtime"), text_at(report, "runtime_version"));
    if (json_array_size(json_object_get(report, "inputs")))
        print_inputs(json_object_get(report, "inputs"));
    print_entries("output", json_object_get(report, "outputs"), 0, SIZE_MAX);
    if (json_object_get(report, "inner"))
        print_inner(json_object_get(report, "inner"));
    if (json_is_true(json_object_get(report, "agrees")))
        print_agreement(json_object_get(report, "outputs"));
    fflush(stdout); /* before the error that a difference is */
}

static json_t *compare_files(const struct setup *setup, const struct compare_settings *settings, graft_error **error)
{
    g_autoptr(graft_model) a = graft_model_load(setup->host, setup->operands[0], NULL, error);
    g_autoptr(graft_model) b = a ? graft_model_load(setup->host, setup->operands[1], NULL, error) : NULL;
    if (!b)
        return NULL;
    g_autoptr(graft_error) fault = NULL;
    g_autoptr(comparison) baseline = comparison_new(settings, setup->host, a, b, &fault);
    json_auto_t *report = baseline ? comparison_check(baseline, b, setup->operands[1], &fault) : NULL;
    if (!graft_model_check_files(a, error) || !graft_model_check_files(b, error))
        return NULL;
    *error = g_steal_pointer(&fault);
    return json_incref(report);
}

int command_compare(char **arguments)
{
    gboolean json = false;
    struct compare_settings settings = {0};
    const GOptionEntry own[] = {{"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the report as JSON", NULL}, {0}};
    g_autofree GOptionEntry *flags = compare_flags(own, &settings);
    struct setup setup = {0};
    graft_error *error = NULL;
    if (setup_parse(&setup, &usage, flags, arguments, &error) && setup_host(&setup, &error) &&
        compare_settings_finish(&settings, setup.host, &error)) {
        json_auto_t *report = compare_files(&setup, &settings, &error);
        if (report && json)
            print_json(json_incref(report));
        else if (report)
            print_comparison(report);
    }
    compare_settings_clear(&settings);
    setup_clear(&setup);
    return finish_with(error);
}
