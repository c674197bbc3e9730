/* The time of inference of two models. */
#ifndef GRAFT_TOOLS_COMPARE_TIMING_H
#define GRAFT_TOOLS_COMPARE_TIMING_H

#include "tools/compare/runner.h"

#include <jansson.h>

/* Runs the two in turns on these inputs, so that a busy machine slows both alike. Returns the report's `time`. */
json_t *time_models(runner *a, runner *b, GHashTable *feeds);

#endif
