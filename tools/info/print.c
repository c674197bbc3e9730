/* A model's description for people. The text is made from the JSON, so the two agree. */
#include "tools/common/costs.h"
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/info/info.h"

#include <inttypes.h>

static void add_members(struct table *table, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        const char *cell = json_is_string(value) ? table_excerpt(table, json_string_value(value))
                                                 : table_number(table, json_integer_value(value));
        table_add(table, json_object_iter_key(at), cell, NULL);
    }
}

static void print_header(json_t *info)
{
    struct table *table = table_new("ll");
    table_add(table, "format", text_at(info, "format"), NULL);
    table_add(table, "size", table_size(table, number_at(info, "bytes")), NULL);
    table_add(table, "parameters", table_number(table, number_at(info, "parameters")), NULL);
    for (enum cost cost = 0; cost < COSTS; cost++) {
        g_autofree char *text = cost_text(info, cost);
        table_add(table, cost_name(cost), text, NULL);
    }
    table_add(table, "graph", text_at(info, "graph"), NULL);
    add_members(table, json_object_get(info, "header"));
    json_t *opsets = json_object_get(info, "opsets");
    for (void *at = json_object_iter(opsets); at; at = json_object_iter_next(opsets, at)) {
        const char *domain = json_object_iter_key(at);
        table_add(table, "opset",
                  table_cell(table, "%s%s%" PRId64, domain, *domain ? " " : "", number_at(opsets, domain)), NULL);
    }
    if (number_at(info, "functions"))
        table_add(table, "functions", table_number(table, number_at(info, "functions")), NULL);
    print_line(stdout, "%s", text_at(info, "path"));
    table_print(table, "  ");
}

static void print_values(const char *title, const json_t *values)
{
    struct table *table = table_new("lll");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        table_add(table, text_at(value, "name"), text_at(value, "type"),
                  is_true_at(value, "has_default") ? "has a default" : "", NULL);
    }
    printf("\n%s:\n", title);
    table_print(table, "  ");
}

static void print_members(const char *title, json_t *object, const char *alignment)
{
    struct table *table = table_new(alignment);
    add_members(table, object);
    if (json_object_size(object))
        printf("\n%s:\n", title);
    table_print(table, "  ");
}

void print_model_description(json_t *info)
{
    print_header(info);
    print_members("Metadata", json_object_get(info, "metadata"), "ll");
    print_values("Inputs", json_object_get(info, "inputs"));
    print_values("Outputs", json_object_get(info, "outputs"));
    if (json_object_get(info, "values"))
        print_values("Values", json_object_get(info, "values"));
    g_autofree char *title = g_strdup_printf("Ops (%" PRId64 " in all)", number_at(info, "nodes"));
    print_members(title, json_object_get(info, "ops"), "lr");
    print_members("Cannot infer or evaluate", json_object_get(info, "cannot_infer"), "ll");
    print_members("Cannot evaluate", json_object_get(info, "cannot_evaluate"), "ll");
    if (json_object_get(info, "target"))
        print_fit(json_object_get(info, "target"));
}
