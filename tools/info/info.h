/* Describing a model, a plan, and what is installed. All printing is on stdout. */
#ifndef GRAFT_TOOLS_INFO_INFO_H
#define GRAFT_TOOLS_INFO_INFO_H

#include <graft/pipeline.h>
#include <jansson.h>

/* A new object with a model's header, inputs, outputs and counts of ops. `path` is the name to give the model. With
 * `values` it also has the inferred type of each value of the main graph. */
json_t *describe_model(const graft_host *host, graft_model *model, const char *path, bool values);
/* Prints such an object for people. */
void print_model_description(json_t *info);

/* Prints what graft_plan_json gives, parsed, for people: a line for each pass. */
void print_plan(const json_t *plan);
/* Lists the host's passes, or with a name describes that one, for people or as JSON. Fails if there is no such pass. */
bool print_passes(const graft_host *host, const char *name, bool json, graft_error **error);
/* Lists the shipped pipelines. Fails if one cannot be read. */
bool print_pipelines(graft_error **error);

/* Fails, after listing the others, if the file of one has a mistake. */
bool print_targets(const graft_host *host, bool as_json, graft_error **error);
/* A new object that says what in the model does not fit the plan's target, and the same for people. */
json_t *describe_fit(const graft_plan *plan, graft_model *model);
void print_fit(const json_t *fit);

#endif
