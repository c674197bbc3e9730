/* Text that is safe on a terminal. Whatever comes from a model, a plugin or a path is printed through these. */
#ifndef GRAFT_TOOLS_COMMON_TEXT_H
#define GRAFT_TOOLS_COMMON_TEXT_H

#include <graft/model.h>
#include <stdio.h>

#define TEXT_FORMAT "onnx-text"

/* The text with control characters, and bytes that are not UTF-8, as \xNN. The caller frees it with g_free. */
char *escape_text(const char *text);
/* A size, such as "1.5 MB". The caller frees it with g_free. */
char *size_text(int64_t bytes);
/* Prints one escaped line, in one write. */
void print_line(FILE *stream, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Prints the error's message on stderr, after the program's name. */
void print_error(const graft_error *error);
/* The whole model in that format, not escaped. The caller frees it with g_free. NULL with an error. */
char *model_text(const graft_model *model, graft_error **error);
/* Prints the model as text, without large tensors unless `whole`. It is escaped for a terminal, and else exact. */
bool print_model(FILE *stream, const graft_model *model, bool whole, graft_error **error);

#endif
