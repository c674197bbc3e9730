/* Reading a text file of lines, however it was saved: lists of paths, and text cases. */
#ifndef GRAFT_TOOLS_COMMON_LINES_H
#define GRAFT_TOOLS_COMMON_LINES_H

#include <graft/base.h>

/* A file past either limit is refused as soon as that is known, so it may be a pipe without end. */
struct line_limits {
    const char *what; /* for messages, such as "a list" */
    int megabytes, lines;
};

/* How a file was saved, for writing it back alike. */
struct line_style {
    char bom[4], line_end[3];
};

/* The file's lines, which may end in LF, CRLF or CR, without their ends or a byte order mark. What follows the last
 * line end is a line too, even if empty. `style` may be NULL. The caller frees the result with g_strfreev. */
char **read_lines(const char *path, const struct line_limits *limits, struct line_style *style, graft_error **error);

/* The lines of a list that are not blank; "-" is stdin. The caller frees the result with g_strfreev. */
char **read_listed_paths(const char *list, graft_error **error);

/* If nothing has this name, and the way it was typed is the likely cause, says so; else NULL. */
const char *why_mistyped(const char *path);

#endif
