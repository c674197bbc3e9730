/* graft plan: the order of a pipeline's passes, and why. */
#include "cli/cli.h"

static const struct usage usage = {
    .operands = "",
    .summary = "Shows the passes that `graft run` would run with the same flags: one a line, in order, each with its\n"
               "stage and the reasons for its place. It reads no model.",
    .examples = "  graft plan\n"
                "  graft plan -p pipeline.yaml --disable lrn-bias\n"
                "  graft plan --plugin-path . --enable my-pass --json\n",
    .has_pipeline = true,
};

static void append_all(GString *text, const json_t *items, const char *opening, const char *separator)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        g_string_append_printf(text, "%s%s", i ? separator : opening, json_string_value(json_array_get(items, i)));
}

static void add_stage(struct table *table, const json_t *stage)
{
    bool repeats = json_is_true(json_object_get(stage, "repeat"));
    const char *name = table_cell(table, "%s%s", text_at(stage, "name"), repeats ? " (repeats)" : "");
    const json_t *passes = json_object_get(stage, "passes");
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        g_autoptr(GString) reasons = g_string_new(NULL);
        append_all(reasons, json_object_get(pass, "reasons"), "", "; ");
        append_all(reasons, json_object_get(pass, "ignored"), "; not in this pipeline: ", ", ");
        bool enabled = json_is_true(json_object_get(pass, "enabled"));
        table_add(table, table_cell(table, enabled ? "%s" : "(%s)", text_at(pass, "pass")), name, reasons->str, NULL);
    }
}

static void print_plan(json_t *plan)
{
    struct table *table = table_new("lll");
    const json_t *stages = json_object_get(plan, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++)
        add_stage(table, json_array_get(stages, i));
    table_print(table, "");
    json_decref(plan);
}

int command_plan(char **arguments)
{
    gboolean json = false;
    const GOptionEntry flags[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with each pass's options and plugin", NULL},
        {0},
    };
    struct setup setup = {0};
    graft_error *error = NULL;
    if (setup_parse(&setup, &usage, flags, arguments, &error) && setup_plan(&setup, &error))
        (json ? print_json : print_plan)(json_loads(graft_plan_json(setup.plan), 0, NULL));
    setup_clear(&setup);
    return finish_with(error);
}
