/* Telling a plugin from any other Python file by its text. */
#include "tools/python/python.h"

#include <glib.h>
#include <string.h>

/* The ways to reach the decorator: by the package, by an import from it, and by another name for the package. */
static const char uses_rule[] = "\\bgraft\\s*\\.\\s*rule\\b"
                                "|\\bfrom\\s+graft\\s+import\\s*(\\*|(\\([^)]*|[^\\r\\n;]*)\\brule\\b)"
                                "|\\bgraft\\s+as\\s+(\\w+)\\b.*\\b\\3\\s*\\.\\s*rule\\b";

/* Returns the end of the literal that starts at `at`. One that is not closed ends with its line, or with the text. */
static const char *skip_string(const char *at)
{
    const char triple[] = {*at, *at, *at, '\0'};
    const char *quote = strncmp(at, triple, 3) == 0 ? triple : triple + 2;
    size_t length = strlen(quote);
    for (at += length; *at && (length == 3 || (*at != '\n' && *at != '\r')); at += *at == '\\' && at[1] ? 2 : 1)
        if (strncmp(at, quote, length) == 0)
            return at + length;
    return at;
}

/* Drops comments and strings, and joins continued lines, in place. */
static void keep_code(char *text)
{
    char *end = text;
    for (const char *at = text; *at;) {
        if (*at == '#')
            at += strcspn(at, "\r\n");
        else if (*at == '"' || *at == '\'')
            at = skip_string(at);
        else if (*at == '\\')
            at += 1 + strspn(at + 1, "\r\n");
        else
            *end++ = *at++;
    }
    *end = '\0';
}

/* A plugin that was saved as UTF-16 is then recognised, and Python says what is wrong with it. */
static void drop_nuls(char *text, size_t size)
{
    char *end = text;
    for (size_t i = 0; i < size; i++)
        if (text[i])
            *end++ = text[i];
    *end = '\0';
}

bool python_is_plugin(const char *path)
{
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, &size, NULL))
        return false;
    drop_nuls(text, size);
    keep_code(text);
    return g_regex_match_simple(uses_rule, text, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}
