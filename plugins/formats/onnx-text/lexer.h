/* Tokens of the text syntax. The first failure ends the input, so a parser's loops need no check of their own. */
#ifndef ONNX_TEXT_LEXER_H
#define ONNX_TEXT_LEXER_H

#include <glib.h>
#include <graft/format.h>

/* Any other character is a token whose kind is that character. */
enum {
    TOKEN_END = 256,
    TOKEN_WORD,
    TOKEN_STRING,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_ELLIPSIS,
    TOKEN_OPEN_STRING,
    TOKEN_KEEP, /* the comment "# graft.keep" */
};

struct token {
    int kind;
    const char *start, *end;
};

struct lexer {
    graft_reader *reader;
    const char *start, *end;
    struct token token; /* the next one to take */
    GStringChunk *strings;
    GString *spelling;
    bool crlf;
    bool failed;
};

/* Starts at the first token of the reader's file, or fails if that is no text. Release it with lexer_clear. */
void lexer_init(struct lexer *lexer, graft_reader *reader);
/* Frees the lexer's buffers, and with them all text that it has returned. */
void lexer_clear(struct lexer *lexer);

/* Fails the reader at the line and column of `place`, and ends the input. Only the first failure counts. */
void lexer_fail(struct lexer *lexer, const char *place, const char *format, ...) GRAFT_PRINTF(3, 4);
/* Fails with "expected WHAT, found" the next token. */
void lexer_expected(struct lexer *lexer, const char *what);

/* Takes the next token, whatever it is. */
void lexer_advance(struct lexer *lexer);
/* Looks ahead: the token that follows `token`. */
struct token lexer_token_after(const struct lexer *lexer, struct token token);
/* Whether the next token is of that kind. */
bool lexer_at(const struct lexer *lexer, int kind);
/* Whether the next token is a word or a string. */
bool lexer_at_name(const struct lexer *lexer);
/* Takes the next token if it is of that kind, and says whether it was. */
bool lexer_accept(struct lexer *lexer, int kind);
/* Takes the keep mark if it comes next, on the line of the last token. */
bool lexer_accept_keep(struct lexer *lexer);
/* Takes that character, or fails. */
void lexer_expect(struct lexer *lexer, char kind);
/* Steps through a list with commas whose opening bracket has been taken: true before each item. */
bool lexer_next_item(struct lexer *lexer, char close, int64_t index);

/* The next token as it is written; valid until the next call. */
const char *lexer_spelling(struct lexer *lexer);

/* Takes an integer within the bounds. Each lexer_take_ function fails on another token, and any text that it gives
 * lasts as long as the lexer. */
int64_t lexer_take_integer(struct lexer *lexer, int64_t lowest, int64_t highest);
/* Takes an integer that fits uint64. */
uint64_t lexer_take_unsigned(struct lexer *lexer);
/* Takes a number, rounded once to `precision`, which is float32 or float64. Fails if it overflows. */
double lexer_take_real(struct lexer *lexer, graft_dtype precision);
/* Takes a string, and gives its bytes without quotes and escapes. */
graft_string lexer_take_bytes(struct lexer *lexer);
/* Takes a string, and gives it in the form of onnx_escape_name. */
const char *lexer_take_string(struct lexer *lexer);
/* Takes a word or a string. */
const char *lexer_take_name(struct lexer *lexer);
/* Takes everything up to one of `delimiters`, or a string. `what` names it in the failure. */
const char *lexer_take_bare(struct lexer *lexer, const char *delimiters, const char *what);

#endif
