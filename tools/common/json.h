/* Making, reading and printing the JSON of reports. */
#ifndef GRAFT_TOOLS_COMMON_JSON_H
#define GRAFT_TOOLS_COMMON_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A new string, in which bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
/* A new array of such strings, from a list that ends with NULL or is NULL. */
json_t *json_texts(const char *const *texts);
/* One line of ASCII, with its newline. The caller frees it with g_free. */
char *json_line(const json_t *json);
/* Prints that line on stdout. */
void print_json(const json_t *json);

/* A member of an object, or "" if it is no string. The object lends it. */
const char *text_at(const json_t *object, const char *key);
/* A member of an object, or 0 if it is no integer. */
int64_t number_at(const json_t *object, const char *key);
/* Whether a member of an object is there and is true. */
bool is_true_at(const json_t *object, const char *key);

#endif
