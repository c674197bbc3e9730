/* Files, as the rest of the runtime sees them. */
#ifndef GRAFT_CORE_IO_H
#define GRAFT_CORE_IO_H

#include <graft/format.h>

struct model_files;

/* Closes the files that a model was read from; accepts NULL. Called last, when no tensor refers to them. */
void model_files_free(struct model_files *files);

/* Ends a step that has read from the model's files, and takes its `failure`, which is NULL if it has succeeded. A file
 * that has changed is the cause of whatever went wrong, and spoils a success too. Returns whether all is well. */
bool model_end_step(const graft_model *model, graft_error *failure, graft_error **error);

#endif
