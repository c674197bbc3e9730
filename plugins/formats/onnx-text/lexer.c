#include "lexer.h"

#include "syntax.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum { MAX_QUOTED = 40 };

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

/* The end of the comment at `at` if it is the keep mark, which only another comment may follow; else NULL. */
static const char *end_of_keep_mark(const char *at, const char *end)
{
    at = skip_blanks(at + 1, end);
    if (!starts_with(at, end, ONNX_KEEP_MARK))
        return NULL;
    const char *mark_end = at + strlen(ONNX_KEEP_MARK), *next = skip_blanks(mark_end, end);
    return next == end || *next == '#' || is_line_end(*next) ? mark_end : NULL;
}

static const char *skip_space(const char *at, const char *end)
{
    for (bool in_comment = false; at < end; at++) {
        if (*at == '#' && !in_comment && end_of_keep_mark(at, end))
            break;
        in_comment = *at == '#' || (in_comment && !is_line_end(*at));
        if (!in_comment && !g_ascii_isspace(*at) && *at != '\v')
            break;
    }
    return at;
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && g_ascii_isdigit(*at))
        at++;
    return at;
}

static const char *skip_word(const char *at, const char *end)
{
    while (at < end && (g_ascii_isalnum(*at) || *at == '_'))
        at++;
    return at;
}

static struct token scan_string(const char *start, const char *end)
{
    for (const char *at = start + 1; at < end; at++) {
        if (*at == '"')
            return (struct token){TOKEN_STRING, start, at + 1};
        if (*at == '\\' && at + 1 < end)
            at++;
    }
    return (struct token){TOKEN_OPEN_STRING, start, end};
}

static struct token scan_number(const char *start, const char *end)
{
    if (*start == '-' && g_ascii_isalpha(start[1]))
        return (struct token){TOKEN_REAL, start, skip_word(start + 1, end)};
    const char *whole = skip_digits(start + 1, end), *at = whole;
    if (at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at < end && g_ascii_tolower(*at) == 'e')
        at = skip_digits(at + (at + 1 < end && (at[1] == '+' || at[1] == '-') ? 2 : 1), end);
    return (struct token){at == whole ? TOKEN_INTEGER : TOKEN_REAL, start, at};
}

static struct token scan(const char *from, const char *end)
{
    const char *at = skip_space(from, end);
    if (at == end)
        return (struct token){TOKEN_END, end, end};
    if (*at == '#')
        return (struct token){TOKEN_KEEP, at, end_of_keep_mark(at, end)};
    if (*at == '"')
        return scan_string(at, end);
    if (g_ascii_isdigit(*at) || (*at == '-' && at + 1 < end && g_ascii_isalnum(at[1])))
        return scan_number(at, end);
    if (g_ascii_isalpha(*at) || *at == '_')
        return (struct token){TOKEN_WORD, at, skip_word(at, end)};
    if (starts_with(at, end, "..."))
        return (struct token){TOKEN_ELLIPSIS, at, at + 3};
    return (struct token){(unsigned char)*at, at, at + 1};
}

void lexer_init(struct lexer *lexer, graft_reader *reader)
{
    graft_string bytes = graft_file_bytes(graft_reader_file(reader));
    const char *fault = graft_skip_bom(&bytes), *start = bytes.data, *end = start + bytes.size;
    const char *newline = memchr(start, '\n', end - start);
    *lexer = (struct lexer){
        .reader = reader,
        .start = start,
        .end = end,
        .token = scan(start, end),
        .strings = g_string_chunk_new(1 << 16),
        .spelling = g_string_new(NULL),
        .crlf = newline && newline > start && newline[-1] == '\r',
    };
    if (fault)
        lexer_fail(lexer, start, "%s", fault);
    else if (starts_with(start, end, "version https://git-lfs"))
        lexer_fail(lexer, start, "this is a Git LFS pointer, not the model; run `git lfs pull`");
    else if (starts_with(start, end, "\x08"))
        lexer_fail(lexer, start, "this is not text; a binary model's name ends in .onnx");
}

void lexer_clear(struct lexer *lexer)
{
    g_string_chunk_free(lexer->strings);
    g_string_free(lexer->spelling, true);
}

void lexer_fail(struct lexer *lexer, const char *place, const char *format, ...)
{
    if (lexer->failed)
        return;
    int64_t line = 1, column = 1;
    for (const char *at = lexer->start; at < place; at++) {
        bool ends_line = is_line_end(*at) && !starts_with(at, lexer->end, "\r\n");
        line += ends_line;
        column = ends_line ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    graft_reader_fail_at(lexer->reader, line, column, "%s", message);
    lexer->failed = true;
    lexer->token = (struct token){TOKEN_END, lexer->end, lexer->end};
}

void lexer_expected(struct lexer *lexer, const char *what)
{
    struct token token = lexer->token;
    if (token.kind == TOKEN_ELLIPSIS)
        lexer_fail(lexer, token.start, "'...' stands for values that were left out when the model was printed");
    else if (token.kind == TOKEN_KEEP)
        lexer_fail(lexer, token.start,
                   "the mark '# " ONNX_KEEP_MARK "' belongs after a node, on the line where that ends");
    else if (token.kind == TOKEN_OPEN_STRING)
        lexer_fail(lexer, token.start, "this string has no closing quote");
    else if (token.kind == TOKEN_END)
        lexer_fail(lexer, token.start, "expected %s, found the end of the text", what);
    else if (token.kind < TOKEN_END && !g_ascii_isprint(token.kind))
        lexer_fail(lexer, token.start, "expected %s, found the byte 0x%02X; a name that holds it needs quotes", what,
                   token.kind);
    else
        lexer_fail(lexer, token.start, "expected %s, found '%.*s'", what, MAX_QUOTED, lexer_spelling(lexer));
}

struct token lexer_token_after(const struct lexer *lexer, struct token token)
{
    return scan(token.end, lexer->end);
}

void lexer_advance(struct lexer *lexer)
{
    lexer->token = lexer_token_after(lexer, lexer->token);
}

bool lexer_at(const struct lexer *lexer, int kind)
{
    return lexer->token.kind == kind;
}

bool lexer_at_name(const struct lexer *lexer)
{
    return lexer_at(lexer, TOKEN_WORD) || lexer_at(lexer, TOKEN_STRING);
}

bool lexer_accept(struct lexer *lexer, int kind)
{
    if (!lexer_at(lexer, kind))
        return false;
    lexer_advance(lexer);
    return true;
}

bool lexer_accept_keep(struct lexer *lexer)
{
    if (!lexer_at(lexer, TOKEN_KEEP))
        return false;
    const char *before = lexer->token.start;
    while (before[-1] == ' ' || before[-1] == '\t')
        before--;
    return !is_line_end(before[-1]) && lexer_accept(lexer, TOKEN_KEEP);
}

void lexer_expect(struct lexer *lexer, char kind)
{
    if (!lexer_accept(lexer, kind))
        lexer_expected(lexer, (const char[]){'\'', kind, '\'', 0});
}

bool lexer_next_item(struct lexer *lexer, char close, int64_t index)
{
    if (lexer_accept(lexer, close))
        return false;
    if (index > 0 && !lexer_accept(lexer, ',')) {
        char what[16];
        g_snprintf(what, sizeof what, "',' or '%c'", close);
        lexer_expected(lexer, what);
    }
    return !lexer->failed;
}

const char *lexer_spelling(struct lexer *lexer)
{
    g_string_truncate(lexer->spelling, 0);
    return g_string_append_len(lexer->spelling, lexer->token.start, lexer->token.end - lexer->token.start)->str;
}

int64_t lexer_take_integer(struct lexer *lexer, int64_t lowest, int64_t highest)
{
    if (!lexer_at(lexer, TOKEN_INTEGER))
        lexer_expected(lexer, "an integer");
    errno = 0;
    int64_t number = strtoll(lexer_spelling(lexer), NULL, 10);
    if (errno || number < lowest || number > highest)
        lexer_fail(lexer, lexer->token.start, "%.*s is outside the range %" PRId64 " to %" PRId64, MAX_QUOTED,
                   lexer_spelling(lexer), lowest, highest);
    lexer_advance(lexer);
    return lexer->failed ? 0 : number;
}

uint64_t lexer_take_unsigned(struct lexer *lexer)
{
    if (!lexer_at(lexer, TOKEN_INTEGER))
        lexer_expected(lexer, "an integer");
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(lexer_spelling(lexer), 10, 0, UINT64_MAX, &number, NULL))
        lexer_fail(lexer, lexer->token.start, "%.*s does not fit uint64", MAX_QUOTED, lexer_spelling(lexer));
    lexer_advance(lexer);
    return number;
}

double lexer_take_real(struct lexer *lexer, graft_dtype precision)
{
    const char *text = lexer_spelling(lexer), *magnitude = text + (*text == '-');
    char *end = NULL;
    double number = precision == GRAFT_FLOAT32 ? strtof(text, &end) : strtod(text, &end);
    if (end == text || *end)
        lexer_expected(lexer, "a number");
    else if (isinf(number) && !is_float_word(magnitude))
        lexer_fail(lexer, lexer->token.start, "%.*s does not fit %s", MAX_QUOTED, text, graft_dtype_name(precision));
    lexer_advance(lexer);
    return number;
}

graft_string lexer_take_bytes(struct lexer *lexer)
{
    if (!lexer_at(lexer, TOKEN_STRING)) {
        lexer_expected(lexer, "a string in quotes");
        return (graft_string){"", 0};
    }
    GString *text = g_string_truncate(lexer->spelling, 0);
    for (const char *at = lexer->token.start + 1; at < lexer->token.end - 1; at++) {
        if (*at == '\\' || (lexer->crlf && at[0] == '\r' && at[1] == '\n'))
            at++;
        g_string_append_c(text, *at);
    }
    lexer_advance(lexer);
    return (graft_string){g_string_chunk_insert_len(lexer->strings, text->str, (gssize)text->len), text->len};
}

const char *lexer_take_string(struct lexer *lexer)
{
    graft_string bytes = lexer_take_bytes(lexer);
    onnx_escape_name(g_string_truncate(lexer->spelling, 0), bytes);
    return lexer->spelling->len == bytes.size ? bytes.data
                                              : g_string_chunk_insert(lexer->strings, lexer->spelling->str);
}

static const char *take_until(struct lexer *lexer, const char *end)
{
    const char *text = g_string_chunk_insert_len(lexer->strings, lexer->token.start, end - lexer->token.start);
    lexer->token = scan(end, lexer->end);
    return text;
}

const char *lexer_take_name(struct lexer *lexer)
{
    if (lexer_at(lexer, TOKEN_STRING))
        return lexer_take_string(lexer);
    if (!lexer_at(lexer, TOKEN_WORD))
        lexer_expected(lexer, "a name");
    return take_until(lexer, lexer->token.end);
}

const char *lexer_take_bare(struct lexer *lexer, const char *delimiters, const char *what)
{
    if (lexer_at(lexer, TOKEN_STRING))
        return lexer_take_string(lexer);
    const char *end = lexer->token.start;
    while (end < lexer->end && !strchr(delimiters, *end))
        end++;
    if (end > lexer->token.start)
        return take_until(lexer, end);
    lexer_expected(lexer, what);
    return "";
}
