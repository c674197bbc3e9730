/* Writing instances as text. The caller frees each result. */
#ifndef GRAFT_TOOLS_CHECK_CASE_TEXT_H
#define GRAFT_TOOLS_CHECK_CASE_TEXT_H

#include "tools/check/trial.h"

#include <jansson.h>

/* The finding's inputs and both results, as a new object of three arrays of lines such as "x = float[2] {1, nan}". */
json_t *describe_values(const struct trial *trial);
/* A text case that fails for as long as the pass rewrites the instance. `selection` has the settings that choose the
 * pass. It and `comments` are arrays of lines. */
char *case_text(const struct candidate *candidate, const struct instance *instance, const char *title,
                const json_t *selection, const json_t *comments);

#endif
