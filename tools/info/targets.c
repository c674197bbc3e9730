/* The targets that there are, and how a model fits one. */
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/info/info.h"

#include <graft/describe.h>
#include <inttypes.h>

bool print_targets(const graft_host *host, bool as_json, graft_error **error)
{
    g_autofree char *text = graft_targets_json(host);
    json_auto_t *whole = json_pack("{so}", "targets", json_loads(text, 0, NULL));
    const json_t *targets = json_object_get(whole, "targets");
    struct table *table = table_new("lll");
    const char *fault = NULL;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        if (json_object_get(target, "error"))
            fault = fault ? fault : text_at(target, "error");
        else if (!as_json)
            table_add(table, text_at(target, "name"), text_at(target, "version"), text_at(target, "summary"), NULL);
    }
    table_print(table, "");
    if (as_json)
        print_json(whole);
    return !fault || graft_error_set(error, GRAFT_BAD_USAGE, "%s", fault);
}

json_t *describe_fit(const graft_plan *plan, graft_model *model)
{
    g_autoptr(graft_run) run = graft_run_new(plan, model);
    json_auto_t *report = json_loads(graft_run_report(run), 0, NULL);
    return json_incref(json_object_get(report, "target"));
}

static void print_group(const json_t *group)
{
    print_line(stdout, "  %s", text_at(group, "reason"));
    const json_t *nodes = json_object_get(group, "nodes"), *obstacles = json_object_get(group, "obstacles");
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", json_string_value(json_array_get(nodes, i)));
    int64_t more = number_at(group, "count") - (int64_t)json_array_size(nodes);
    if (more)
        g_string_append_printf(names, " and %" PRId64 " more", more);
    print_line(stdout, "    at %s", names->str);
    if (*text_at(group, "lowering"))
        print_line(stdout, "    %s lowers that", text_at(group, "lowering"));
    for (size_t i = 0; i < json_array_size(obstacles); i++)
        print_line(stdout, "    %s", json_string_value(json_array_get(obstacles, i)));
}

void print_fit(const json_t *fit)
{
    putchar('\n');
    print_line(stdout, is_true_at(fit, "fits") ? "The model fits %s." : "What does not fit %s:", text_at(fit, "name"));
    const json_t *problems = json_object_get(fit, "problems"), *groups = json_object_get(fit, "nodes");
    for (size_t i = 0; i < json_array_size(problems); i++)
        print_line(stdout, "  %s", json_string_value(json_array_get(problems, i)));
    for (size_t i = 0; i < json_array_size(groups); i++)
        print_group(json_array_get(groups, i));
}
