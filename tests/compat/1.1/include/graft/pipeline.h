/* Running passes, for programs that embed graft. A pipeline is what the user wrote. A plan is that pipeline checked
 * against a host's plugins and put in order. A run applies a plan to one model. Each must outlive what is made from it.
 *
 *   pipeline = graft_pipeline_load("simplify", &error);
 *   host = graft_host_new(NULL, pipeline, &error);
 *   plan = graft_plan_new(host, pipeline, &error);
 *   model = graft_model_load(host, "in.onnx", NULL, &error);
 *   run = graft_run_new(plan, model);
 *   graft_run_apply(run, &error) && graft_model_save(model, "out.onnx", NULL, NULL, &error);
 */
#ifndef GRAFT_PIPELINE_H
#define GRAFT_PIPELINE_H

#include <graft/host.h>
#include <graft/model.h>

typedef struct graft_plan graft_plan;
typedef struct graft_run graft_run;

/* Pipelines */

/* `name` is a path if it holds a "/" or a ".", and else names a shipped pipeline. */
GRAFT_API graft_pipeline *graft_pipeline_load(const char *name, graft_error **error);
/* From YAML or JSON. `label` stands for the file's path, in messages and for the paths in the text. */
GRAFT_API graft_pipeline *graft_pipeline_parse(const char *text, const char *label, graft_error **error);
/* As --passes: one stage, of the passes in a list that ends with NULL. */
GRAFT_API graft_pipeline *graft_pipeline_of_passes(const char *const *passes);
/* Accepts NULL. */
GRAFT_API void graft_pipeline_free(graft_pipeline *pipeline);

/* As --enable or --disable, --set PASS.OPTION=VALUE and --keep. Mistakes show when a plan is made. */
GRAFT_API void graft_pipeline_enable(graft_pipeline *pipeline, const char *pass, bool enabled);
GRAFT_API void graft_pipeline_set(graft_pipeline *pipeline, const char *assignment);
GRAFT_API void graft_pipeline_keep(graft_pipeline *pipeline, const char *name);
/* Likewise, as --param NAME=VALUE and --exact. */
GRAFT_API void graft_pipeline_parameter(graft_pipeline *pipeline, const char *assignment);
GRAFT_API void graft_pipeline_exact(graft_pipeline *pipeline);
/* As --target: a path if `name` holds a "/" or a ".", and else a file NAME.target.yaml on the plugin path. */
GRAFT_API void graft_pipeline_target(graft_pipeline *pipeline, const char *name);
/* Runs a pass ahead of the pipeline, and after those given here before. `options` is a map in YAML or JSON, and `label`
 * stands for it in messages. */
GRAFT_API bool graft_pipeline_prepend(graft_pipeline *pipeline, const char *pass, const char *options,
                                      const char *label, graft_error **error);

/* Plans do not change, so threads may share one. */

/* Fails, with the place, on an unknown pass, a wrong option or an order that cannot be met. */
GRAFT_API graft_plan *graft_plan_new(const graft_host *host, const graft_pipeline *pipeline, graft_error **error);
/* Accepts NULL. */
GRAFT_API void graft_plan_free(graft_plan *plan);
/* JSON: the passes in order, each with its options, promise, plugin and the reasons for its place. */
GRAFT_API const char *graft_plan_json(const graft_plan *plan);
/* The pass at this place in that JSON, counting through all stages; NULL past the last. */
GRAFT_API const graft_pass *graft_plan_pass(const graft_plan *plan, int index);

/* Runs */

typedef enum graft_run_event {
    GRAFT_PASS_STARTS = 0,
    GRAFT_PASS_ENDED = 1,
} graft_run_event;

/* `rewrites` counts those since the pass started. The model may be read and written out, but not freed. */
typedef void graft_observer(void *data, graft_run_event event, const graft_pass *pass, int64_t rewrites);
/* A near miss or a refusal. `node` is NULL in a whole-graph rule. */
typedef void graft_explainer(void *data, const graft_pass *pass, const graft_rule *rule, const graft_node *node,
                             const char *reason);
/* See graft_progress. */
typedef void graft_progress_observer(void *data, const char *task, int64_t done, int64_t total);

/* A run that has not started. The calls below set it up. The stages' conditions are decided here, so the report says at
 * once which stages are skipped. */
GRAFT_API graft_run *graft_run_new(const graft_plan *plan, graft_model *model);
/* Accepts NULL. It frees the report and the reproducer, and not the model. */
GRAFT_API void graft_run_free(graft_run *run);

/* The format that the model will be saved in, chosen as by graft_model_save. It may veto rewrites that it could not
 * write. Unless this is called, it is the format that read the model. */
GRAFT_API bool graft_run_target(graft_run *run, const char *path, const char *format, graft_error **error);
/* Tells the observer when each pass starts, and when it has ended without a failure. */
GRAFT_API void graft_run_observe(graft_run *run, graft_observer *observer, void *data);
/* Tells the observer how far a pass is with a long task. */
GRAFT_API void graft_run_observe_progress(graft_run *run, graft_progress_observer *observer, void *data);
/* For the pass of that name, or with NULL for all. With no explainer, the report has the reasons that still hold at the
 * end, in groups. */
GRAFT_API void graft_run_explain(graft_run *run, const char *pass, graft_explainer *explainer, void *data);
/* Ends the run, with success, after this many rewrites. A pass that has changed an opset, or that changes the model on
 * purpose in a whole-graph rule, first runs to its end. */
GRAFT_API void graft_run_stop_after(graft_run *run, int64_t rewrites);
/* Checks each rewrite before it is committed. One that changes a result fails the run with GRAFT_RESULTS_DIFFER. */
GRAFT_API void graft_run_verify(graft_run *run);
/* As --data: gives the passes samples to measure the model on. They must outlive the run. */
GRAFT_API void graft_run_samples(graft_run *run, const graft_samples *samples);

/* Call it once. The error names no file. After a failure the model holds the rewrites made so far. */
GRAFT_API bool graft_run_apply(graft_run *run, graft_error **error);
/* For testing a pass, in place of graft_run_apply: applies just the one that graft_plan_pass gives, with its options,
 * whatever else the pipeline says. It must be enabled. Adds the commits of each of its rules to `rewrites`. A mistake
 * of the pass, such as a replacement of another type, has the status GRAFT_RESULTS_DIFFER. */
GRAFT_API bool graft_run_alone(graft_run *run, int index, int64_t *rewrites, graft_error **error);
/* After GRAFT_RESULTS_DIFFER: the nodes that the wrong rewrite would have replaced, as a model to save. Else NULL. */
GRAFT_API const graft_model *graft_run_reproducer(const graft_run *run);
/* The commits of all passes so far. */
GRAFT_API int64_t graft_run_rewrites(const graft_run *run);
/* JSON: ops, bytes and costs before and after, rewrites and time per pass, warnings, and what does not fit a named
 * target. Save the model first, for its new size. The text lasts until the next call. */
GRAFT_API const char *graft_run_report(graft_run *run);

#endif
