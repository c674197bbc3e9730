/* Running whole files of cases: counting, reporting and updating them. */
#include "tools/cases/cases.h"
#include "tools/cases/private.h"
#include "tools/common/files.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

#include <errno.h>

struct suite {
    const graft_host *host;
    const struct suite_settings *settings;
    json_t *cases;
    int passed, failed;
};

static void print_lines(const char *indent, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            print_line(stdout, "%s%s", indent, g_strdelimit(*line, "\t\r", ' '));
}

static void print_failure(const struct case_file *file, const struct text_case *text_case,
                          const struct case_result *result)
{
    print_line(stdout, "FAIL %s:%d: %s", file->path, text_case->line, text_case->name);
    print_lines("  ", result->failure);
    if (result->after && text_case->outcome == CASE_EXPECT) {
        g_autofree char *expected =
            g_strndup(text_case->expected.start, text_case->expected.end - text_case->expected.start);
        print_lines("  expected | ", expected);
    }
    if (result->after)
        print_lines("    actual | ", case_shorten(result->after, result->before));
    putchar('\n');
}

/* Saves a model if that was asked for, and gives its path. */
static json_t *save_model(const struct suite *suite, const struct case_file *file, int line, const char *side,
                          const char *text, graft_error **error)
{
    if (!suite->settings->save_folder || !text)
        return json_null();
    g_autofree char *path =
        g_strdup_printf("%s/%s-%d-%s.onnxtxt", suite->settings->save_folder, file->stem, line, side);
    write_file(suite->host, path, GRAFT_NAMES(file->path), (graft_string){text, strlen(text)}, error);
    return json_text(path);
}

static void record(struct suite *suite, const struct case_file *file, const struct text_case *text_case,
                   const struct case_result *result, graft_error **error)
{
    const struct case_settings *settings = &text_case->settings;
    json_t *entry = json_object(), *allowed = json_array();
    for (guint i = 0; i < settings->allowed->len; i++)
        json_array_append_new(allowed, json_text(settings->allowed->pdata[i]));
    json_object_set_new(entry, "file", json_text(file->path));
    json_object_set_new(entry, "line", json_integer(text_case->line));
    json_object_set_new(entry, "name", json_text(text_case->name));
    json_object_set_new(entry, "failure", json_text(result->failure));
    json_object_set_new(entry, "no_oracle", json_text(settings->no_oracle));
    json_object_set_new(entry, "changes_model", json_text(settings->changes_model));
    json_object_set_new(entry, "allow", allowed);
    json_object_set_new(entry, "before", save_model(suite, file, text_case->line, "before", result->input, error));
    json_object_set_new(entry, "after", save_model(suite, file, text_case->line, "after", result->after, error));
    json_array_append_new(suite->cases, entry);

    if (result->failure)
        suite->failed++;
    else
        suite->passed++;
    if (result->failure && suite->settings->prints_failures)
        print_failure(file, text_case, result);
}

/* Copies the file up to the case's expected graph, puts the result in its place, and gives where to go on. */
static const char *replace_expected(GString *updated, const char *copied_to, const struct text_case *text_case,
                                    const struct case_result *result)
{
    g_string_append_len(updated, copied_to, text_case->expected.start - copied_to);
    if (updated->str[updated->len - 1] != '\n')
        g_string_append_c(updated, '\n');
    g_string_append(updated, case_shorten(result->after, result->before));
    return text_case->expected.end;
}

/* As the file was saved. The caller frees it. */
static char *in_style(const char *text, const struct line_style *style)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *joined = g_strjoinv(style->line_end, lines);
    return g_strconcat(style->bom, joined, NULL);
}

static void run_file(struct suite *suite, const struct case_file *file, graft_error **error)
{
    g_autoptr(GString) updated = g_string_new(NULL);
    const char *copied_to = file->text;
    for (guint i = 0; i < file->cases->len; i++) {
        const struct text_case *text_case = file->cases->pdata[i];
        struct case_result result = case_run(suite->host, file, text_case);
        if (suite->settings->update && result.failure && result.after && text_case->outcome == CASE_EXPECT) {
            copied_to = replace_expected(updated, copied_to, text_case, &result);
            g_clear_pointer(&result.failure, g_free);
            print_line(stderr, "updated %s: %s", file->path, text_case->name);
        }
        record(suite, file, text_case, &result, error);
        case_result_clear(&result);
    }
    if (!updated->len)
        return;
    g_autofree char *text = in_style(g_string_append(updated, copied_to)->str, &file->style);
    write_file(suite->host, file->path, NULL, (graft_string){text, strlen(text)}, error);
}

json_t *run_case_files(const graft_host *host, char *const *paths, const struct suite_settings *settings,
                       graft_error **error)
{
    if (settings->save_folder && g_mkdir_with_parents(settings->save_folder, 0777) != 0) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", settings->save_folder, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)case_file_free);
    for (; *paths; paths++) {
        struct case_file *file = case_file_load(*paths, error);
        if (!file)
            return NULL;
        g_ptr_array_add(files, file);
    }
    json_auto_t *cases = json_array();
    struct suite suite = {.host = host, .settings = settings, .cases = cases};
    for (guint i = 0; i < files->len; i++) {
        run_file(&suite, files->pdata[i], error);
        if (*error)
            return NULL;
    }
    return json_pack("{si si sO}", "passed", suite.passed, "failed", suite.failed, "cases", cases);
}
