/* Tokens of the runtime's two small languages: op signatures and patterns. After a failure nothing more is read. */
#ifndef GRAFT_CORE_SCANNER_H
#define GRAFT_CORE_SCANNER_H

#include "core/base/arena.h"

#include <string.h>

/* For a search through a short list of names, most of which differ in their first letters. */
static inline bool same_name(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0;
}

struct scanner {
    const char *text;
    const char *at;
    struct arena *arena; /* owns what is scanned, and the failure */
    const char *failure;
    size_t failure_offset;
};

/* Returns false. The first failure stands. */
bool scan_fail(struct scanner *scanner, const char *format, ...) GRAFT_PRINTF(2, 3);

/* The next character after white space; NUL at the end or after a failure. */
char scan_peek(struct scanner *scanner);
/* Takes the token if it comes next, and says whether it did. */
bool scan_accept(struct scanner *scanner, const char *token);
/* The same, but fails if it does not come. */
bool scan_expect(struct scanner *scanner, const char *token);
/* Whether a name, or a number, comes next. Neither takes it. */
bool scan_at_name(struct scanner *scanner);
bool scan_at_number(struct scanner *scanner);

/* These fail, and give "" or 0, if something else comes. A name may have dots inside. */
const char *scan_name(struct scanner *scanner);
/* The same without a copy. Returns whether there was one. */
bool scan_skip_name(struct scanner *scanner);
const char *scan_quoted(struct scanner *scanner);
double scan_number(struct scanner *scanner, bool *is_integer, int64_t *integer);

#endif
