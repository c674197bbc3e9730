#include "core/base/scanner.h"

#include <glib.h>
#include <string.h>

bool scan_fail(struct scanner *scanner, const char *format, ...)
{
    if (scanner->failure)
        return false;
    va_list arguments;
    va_start(arguments, format);
    scanner->failure = arena_vprintf(scanner->arena, format, arguments);
    va_end(arguments);
    scanner->failure_offset = (size_t)(scanner->at - scanner->text);
    return false;
}

char scan_peek(struct scanner *scanner)
{
    if (scanner->failure)
        return '\0';
    while (g_ascii_isspace(*scanner->at))
        scanner->at++;
    return *scanner->at;
}

bool scan_accept(struct scanner *scanner, const char *token)
{
    if (scan_peek(scanner) != *token || (token[1] && !g_str_has_prefix(scanner->at, token)))
        return false;
    scanner->at += token[1] ? strlen(token) : 1;
    return true;
}

bool scan_expect(struct scanner *scanner, const char *token)
{
    return scan_accept(scanner, token) || scan_fail(scanner, "expected '%s'", token);
}

static inline bool starts_name(const char *at)
{
    if ((unsigned char)*at < 0x80)
        return g_ascii_isalpha(*at) || *at == '_';
    gunichar letter = g_utf8_get_char_validated(at, -1);
    return g_unichar_isalpha(letter) || g_unichar_ismark(letter);
}

bool scan_at_name(struct scanner *scanner)
{
    return scan_peek(scanner) && starts_name(scanner->at);
}

bool scan_at_number(struct scanner *scanner)
{
    char c = scan_peek(scanner);
    return g_ascii_isdigit(c) || c == '-' || c == '+' || (c == '.' && g_ascii_isdigit(scanner->at[1]));
}

bool scan_skip_name(struct scanner *scanner)
{
    if (!scan_at_name(scanner))
        return scan_fail(scanner, "expected a name");
    const char *end = scanner->at;
    while (g_ascii_isalnum(*end) || starts_name(end) || (*end == '.' && starts_name(end + 1)))
        end = g_utf8_next_char(end);
    scanner->at = end;
    return true;
}

const char *scan_name(struct scanner *scanner)
{
    scan_peek(scanner);
    const char *start = scanner->at;
    return scan_skip_name(scanner) ? arena_copy(scanner->arena, start, (size_t)(scanner->at - start)) : "";
}

const char *scan_quoted(struct scanner *scanner)
{
    if (!scan_expect(scanner, "\""))
        return "";
    const char *start = scanner->at, *end = strchr(start, '"');
    if (!end) {
        scan_fail(scanner, "this string has no closing quote");
        return "";
    }
    scanner->at = end + 1;
    return arena_copy(scanner->arena, start, (size_t)(end - start));
}

double scan_number(struct scanner *scanner, bool *is_integer, int64_t *integer)
{
    char *end = NULL, *integer_end = NULL;
    bool present = scan_at_number(scanner);
    double number = present ? g_ascii_strtod(scanner->at, &end) : 0;
    *integer = present ? g_ascii_strtoll(scanner->at, &integer_end, 10) : 0;
    *is_integer = end == integer_end;
    if (!present || end == scanner->at)
        scan_fail(scanner, "expected a number");
    else
        scanner->at = end;
    return number;
}
