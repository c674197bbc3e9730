/* What the commands of the graft program share. */
#ifndef GRAFT_CLI_H
#define GRAFT_CLI_H

#include <glib.h>
#include <graft/output.h>
#include <graft/pipeline.h>
#include <jansson.h>
#include <stdio.h>

/* Each is given the arguments from its own name on, and returns the exit status. main.c lists them. */
int command_run(char **arguments);
int command_plan(char **arguments);
int command_passes(char **arguments);
int command_pipelines(char **arguments);
int command_info(char **arguments);
int command_eval(char **arguments);
int command_compare(char **arguments);
int command_diff(char **arguments);
int command_draw(char **arguments);
int command_print(char **arguments);
int command_test(char **arguments);
int command_new(char **arguments);

/* For `info`: "parameters", "cannot_infer" and "cannot_evaluate". */
json_t *describe_inference(const graft_model *model);

/* Arguments. Declare text as G_OPTION_ARG_FILENAME, which takes the bytes as they are, whatever the locale. */

struct usage {
    const char *operands; /* such as "MODEL" */
    const char *summary;
    const char *examples;
    int least, most;   /* operands; -1 for any number */
    bool has_pipeline; /* takes -p, --passes and the like */
};

/* Start with {0}. */
struct setup {
    char **operands; /* never NULL once parsed */
    char **plugin_path;
    char *pipeline_name;
    char **passes, **enabled, **disabled, **assignments, **keep;
    char **input_shapes, **inputs, **outputs;

    graft_pipeline *pipeline;
    graft_host *host;
    graft_plan *plan;
};

/* Reads the command's own `flags`, and the common ones into `setup`. Exits after --help. */
bool setup_parse(struct setup *setup, const struct usage *usage, const GOptionEntry *flags, char **arguments,
                 graft_error **error);
/* The folder that holds libgraft. The caller frees it. */
char *library_folder(void);
/* Loads the plugins and prints their warnings. */
bool setup_host(struct setup *setup, graft_error **error);
/* Reads the pipeline, loads the plugins and makes the plan. */
bool setup_plan(struct setup *setup, graft_error **error);
/* Puts the passes that --inputs, --outputs and --input-shape stand for ahead of the pipeline. */
bool prepend_edits(const struct setup *setup, graft_error **error);
void setup_clear(struct setup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_model, graft_model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_run, graft_run_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_error, graft_error_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_output, graft_output_free)

/* Whether the plan has this pass, and it is enabled. */
bool plan_runs(const graft_plan *plan, const char *pass);

/* Files */

/* Appends the paths of the model's files, which it lends. Accepts NULL. */
void add_model_paths(GPtrArray *paths, const graft_model *model);
/* Writes and publishes one output. `sources` is as for graft_output_new. */
bool write_file(const graft_host *host, const char *path, const char *const *sources, graft_string bytes,
                graft_error **error);

/* Output. Text from a model, a plugin or a path goes through one of these. */

/* With control characters and bytes that are not UTF-8 as \xNN. The caller frees it. */
char *escape_text(const char *text);
/* One escaped line, in one write. */
void print_line(FILE *stream, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Prints the error, if there is one, frees it, and returns its exit status. */
int finish_with(graft_error *error);
/* As text, with large tensors left out unless `whole`. It is escaped for a terminal, and else exact. */
bool print_model(FILE *stream, const graft_model *model, bool whole, graft_error **error);

/* Bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
/* One line, with its newline. The caller frees it. */
char *json_line(const json_t *json);
/* Prints it on stdout, and takes the reference. */
void print_json(json_t *json);
/* "" and 0 where there is no such member. */
const char *text_at(const json_t *object, const char *key);
int64_t number_at(const json_t *object, const char *key);

/* Columns, padded to fit. `alignment` has an 'l' or an 'r' for each. A row is a list of cells. */
struct table *table_new(const char *alignment);
void table_add(struct table *table, ...) G_GNUC_NULL_TERMINATED;
/* Text that lasts as long as the table. */
const char *table_cell(struct table *table, const char *format, ...) GRAFT_PRINTF(2, 3);
const char *table_size(struct table *table, int64_t bytes);
/* Prints it on stdout, and frees it. */
void table_print(struct table *table, const char *indent);

#endif
