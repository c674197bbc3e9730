/* Columns of text for people, padded to fit. */
#ifndef GRAFT_TOOLS_COMMON_TABLE_H
#define GRAFT_TOOLS_COMMON_TABLE_H

#include <glib.h>
#include <graft/base.h>

/* `alignment` has an 'l' or an 'r' for each column, and must outlive the table. table_print frees the result. */
struct table *table_new(const char *alignment);
/* Adds a row from a list of cells, which it copies and escapes. Columns past the end of the list stay empty. */
void table_add(struct table *table, ...) G_GNUC_NULL_TERMINATED;
/* Prints the table on stdout, and frees it. */
void table_print(struct table *table, const char *indent);

/* Each of these makes the text of a cell, which lasts as long as the table. */

/* As printf. */
const char *table_cell(struct table *table, const char *format, ...) GRAFT_PRINTF(2, 3);
/* A number in decimal. */
const char *table_number(struct table *table, int64_t number);
/* A size, such as "1.5 MB". */
const char *table_size(struct table *table, int64_t bytes);
/* Valid UTF-8, cut short with "..." if it is long. */
const char *table_excerpt(struct table *table, const char *text);
/* "before -> after", or just one of them if they are equal. */
const char *table_change(struct table *table, const char *before, const char *after);

#endif
