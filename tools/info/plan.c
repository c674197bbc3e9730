/* A plan for people. */
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/info/info.h"

static void append_all(GString *text, const json_t *items, const char *opening, const char *separator)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        g_string_append_printf(text, "%s%s", i ? separator : opening, json_string_value(json_array_get(items, i)));
}

/* Nothing for a stage that always runs. */
static void append_condition(GString *text, const json_t *stage)
{
    const json_t *conditions = json_object_get(stage, "when");
    if (json_object_get(stage, "reason")) {
        g_string_append_printf(text, "%s, since %s; ", is_true_at(stage, "skipped") ? "skipped" : "runs",
                               text_at(stage, "reason"));
        return;
    }
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        g_autofree char *condition = json_dumps(json_array_get(conditions, i), 0);
        g_string_append_printf(text, "when %s; ", condition);
    }
}

static void add_stage(struct table *table, const json_t *stage)
{
    bool repeats = is_true_at(stage, "repeat");
    const char *name = table_cell(table, "%s%s", text_at(stage, "name"), repeats ? " (repeats)" : "");
    const json_t *passes = json_object_get(stage, "passes");
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        g_autoptr(GString) reasons = g_string_new(NULL);
        if (i == 0)
            append_condition(reasons, stage);
        append_all(reasons, json_object_get(pass, "reasons"), "", "; ");
        append_all(reasons, json_object_get(pass, "ignored"), "; not in this pipeline: ", ", ");
        bool enabled = is_true_at(pass, "enabled") && !is_true_at(stage, "skipped");
        table_add(table, table_cell(table, enabled ? "%s" : "(%s)", text_at(pass, "pass")), name, reasons->str, NULL);
    }
}

void print_plan(const json_t *plan)
{
    struct table *table = table_new("lll");
    const json_t *stages = json_object_get(plan, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++)
        add_stage(table, json_array_get(stages, i));
    table_print(table, "");
}
