/* What a running pass may ask of its run: further models, and passes within the pass. These are the functions of like
 * names in a pass_run, and `run` is the graft_run. */
#ifndef GRAFT_CORE_NESTED_H
#define GRAFT_CORE_NESTED_H

#include "core/host/pipeline/run.h"

bool run_apply_rest(void *run, graft_model *other, graft_error **error);
const graft_model *run_load_model(void *run, const char *path, graft_error **error);
bool run_apply_pipeline(void *run, graft_model *model, const char *text, graft_error **error);

#endif
