/* A comparison for people. The text is made from the JSON, so the two agree. */
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/compare/compare.h"
#include "tools/compare/sensitivity.h"

#include <inttypes.h>

enum { ROWS_BEFORE = 3, ROWS_AFTER = 4 };

static const char *number_cell(struct table *table, const json_t *object, const char *key, int digits)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? table_cell(table, "%.*g", digits, json_number_value(number)) : text_at(object, key);
}

static bool agrees(const json_t *entry)
{
    return is_true_at(entry, "agrees");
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

/* A model that lacks the value gives it no type. */
static const char *type_cell(struct table *table, const json_t *entry)
{
    const char *a = text_at(entry, "a_type"), *b = text_at(entry, "b_type");
    return table_change(table, *a ? a : b, *b ? b : a);
}

static void print_entries(const char *title, const json_t *entries, size_t first, size_t end)
{
    struct table *table = table_new("llrrrrl");
    table_add(table, title, "", "abs. error", "rel. error", "atol", "rtol", NULL);
    for (size_t i = first; i < MIN(end, json_array_size(entries)); i++) {
        const json_t *entry = json_array_get(entries, i);
        table_add(table, text_at(entry, "name"), type_cell(table, entry),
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

static const char *difference_cell(struct table *table, const json_t *entry)
{
    if (*text_at(entry, "mismatch"))
        return text_at(entry, "mismatch");
    return table_cell(table, "%s at most, %s on average, %" PRId64 " off",
                      number_cell(table, entry, "absolute_error", 2), number_cell(table, entry, "mean_error", 2),
                      number_at(entry, "off"));
}

static void print_sensitivity(const json_t *report)
{
    const json_t *sensitivity = json_object_get(report, "sensitivity");
    putchar('\n');
    if (*text_at(sensitivity, "not_measured")) {
        print_line(stdout, "The first model's sensitivity to rounding was not measured: %s.",
                   text_at(sensitivity, "not_measured"));
        return;
    }
    puts("The first model was run again, with its inputs changed by one unit of rounding.\n");
    struct table *table = table_new("lll");
    table_add(table, "", "the models differ by", "the first moves by", NULL);
    json_auto_t *differing = differing_entries(report);
    for (size_t i = 0; i < json_array_size(differing); i++) {
        const json_t *entry = json_array_get(differing, i), *own = json_object_get(entry, "sensitivity");
        table_add(table, text_at(entry, "name"), difference_cell(table, entry), own ? difference_cell(table, own) : "",
                  NULL);
    }
    table_print(table, "  ");
    puts(is_true_at(sensitivity, "as_large")
             ? "\nIt moves about as far by itself, so on these inputs a fault cannot be told from rounding."
             : "\nThat does not account for the difference.");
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

static void print_sample(const json_t *report, bool all_agree)
{
    if (number_at(report, "samples") == 1)
        print_line(stdout, "The sample is %s.", text_at(report, "sample"));
    else
        print_line(stdout, "Of %" PRId64 " samples, %s %s.", number_at(report, "samples"), text_at(report, "sample"),
                   all_agree ? "has the largest error" : "is the first on which the models differ");
}

static void print_optimized(const json_t *optimized)
{
    const json_t *outputs = json_object_get(optimized, "outputs");
    bool has_run = !*text_at(optimized, "error");
    if (is_true_at(optimized, "affects_first"))
        puts(has_run ? "\nThe runtime's optimiser changes the results of both models, and about as much."
                     : "\nNeither model runs with the runtime's optimiser on.");
    else if (agrees(optimized))
        puts("\nThat holds with the runtime's optimiser on as well as off.");
    else
        puts(has_run ? "\nThat is with the runtime's optimiser off. With it on, the second model differs."
                     : "\nThat is with the runtime's optimiser off. With it on, the second model does not run.");
    if (!agrees(optimized) && has_run)
        print_entries("output", outputs, 0, SIZE_MAX);
}

static void print_time(const json_t *time)
{
    if (*text_at(time, "not_measured")) {
        putchar('\n');
        print_line(stdout, "The time of inference was not measured: %s.", text_at(time, "not_measured"));
        return;
    }
    const json_t *quartiles = json_object_get(time, "ratio_quartiles");
    printf("\nTime of inference: %.4g ms -> %.4g ms, %.2f times as long (%.2f to %.2f in half of %" PRId64
           " pairs of runs).\n",
           1e3 * json_number_value(json_object_get(time, "a_seconds")),
           1e3 * json_number_value(json_object_get(time, "b_seconds")),
           json_number_value(json_object_get(time, "ratio")), json_number_value(json_array_get(quartiles, 0)),
           json_number_value(json_array_get(quartiles, 1)), number_at(time, "runs"));
}

void print_comparison(const json_t *report)
{
    if (g_str_equal(text_at(report, "runtime"), REFERENCE_RUNTIME))
        print_line(stdout, "Compared on graft's reference kernels.");
    else
        print_line(stdout, "Compared on %s %s.", text_at(report, "runtime"), text_at(report, "runtime_version"));
    const json_t *optimized = json_object_get(report, "optimized");
    if (json_object_get(report, "samples"))
        print_sample(report, is_true_at(report, "agrees") || optimized);
    if (json_array_size(json_object_get(report, "inputs")))
        print_inputs(json_object_get(report, "inputs"));
    print_entries("output", json_object_get(report, "outputs"), 0, SIZE_MAX);
    if (json_object_get(report, "inner"))
        print_inner(json_object_get(report, "inner"));
    if (optimized)
        print_optimized(optimized);
    if (json_object_get(report, "time"))
        print_time(json_object_get(report, "time"));
    if (is_true_at(report, "agrees"))
        print_agreement(json_object_get(report, "outputs"));
    else if (json_object_get(report, "sensitivity"))
        print_sensitivity(report);
    fflush(stdout); /* before the error that a difference is */
}
