/* What a running pass may ask of its run: further models, and passes within the pass. These are the functions of like
 * names in a pass_run, and `data` is the graft_run. */
#ifndef GRAFT_CORE_NESTED_H
#define GRAFT_CORE_NESTED_H

#include "core/host/pipeline/run.h"

bool run_apply_rest(void *data, graft_model *other, graft_error **error);
const graft_model *run_load_model(void *data, const char *path, graft_error **error);
bool run_apply_pipeline(void *data, graft_model *model, const char *text, graft_error **error);

#endif
