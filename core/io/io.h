/* Files, as the rest of the runtime sees them. */
#ifndef GRAFT_CORE_IO_H
#define GRAFT_CORE_IO_H

#include <graft/format.h>

struct model_files;

/* Closes the files that a model was read from; accepts NULL. Called last, when no tensor refers to them. */
void model_files_free(struct model_files *files);

#endif
