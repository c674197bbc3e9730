/* The report of a check, for people. */
#include "tools/check/check.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

#include <inttypes.h>

/* Without an indent, so that it can be pasted into a file of cases. */
static void print_case(const json_t *finding)
{
    g_auto(GStrv) lines = g_strsplit(text_at(finding, "case"), "\n", -1);
    putchar('\n');
    for (char **line = lines; *line; line++)
        print_line(stdout, "%s", *line);
}

void print_checked_pass(const json_t *entry)
{
    const char *pass = text_at(entry, "pass"), *status = text_at(entry, "status");
    const json_t *refutation = json_object_get(entry, "refutation"), *loop = json_object_get(entry, "loop");
    const json_t *extremes = json_object_get(entry, "extremes"), *notes = json_object_get(entry, "notes");
    int64_t held = number_at(entry, "held"), failed = number_at(entry, "failed");
    if (refutation)
        print_line(stdout, "%s: REFUTED by %" PRId64 " of %" PRId64 " instances", pass, failed, held + failed);
    else if (g_str_equal(status, "held"))
        print_line(stdout, "%s: held on %" PRId64 " instances", pass, held);
    else
        print_line(stdout, "%s: %s: %s", pass, g_str_equal(status, "skipped") ? "skipped" : "NOT CHECKED",
                   text_at(entry, "reason"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_line(stdout, "  note: %s", json_string_value(json_array_get(notes, i)));
    if (extremes)
        print_line(stdout, "  note: it differs on NaN, infinity or near overflow, which `%s` allows",
                   text_at(entry, "promise"));
    if (loop)
        print_line(stdout, "  warning: it loops with simplify, where %s undoes it", text_at(loop, "passes"));
    if (refutation || loop)
        print_case(refutation ? refutation : loop);
    fflush(stdout);
}

void print_check_summary(const json_t *report)
{
    printf("%" PRId64 " held, %" PRId64 " refuted", number_at(report, "held"), number_at(report, "refuted"));
    if (number_at(report, "unchecked"))
        printf(", %" PRId64 " not checked", number_at(report, "unchecked"));
    if (number_at(report, "skipped"))
        printf(", %" PRId64 " skipped", number_at(report, "skipped"));
    putchar('\n');
}
