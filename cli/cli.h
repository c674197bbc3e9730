/* The graft program. Each command is one file, which turns its flags into the settings of a tool. */
#ifndef GRAFT_CLI_H
#define GRAFT_CLI_H

#include "tools/compare/compare.h"

#include <glib.h>
#include <graft/pipeline.h>

/* The flags that choose and adjust a pipeline. Each is zero unless it is given. */
struct pipeline_flags {
    char *name, *target;
    char **passes, **enabled, **disabled, **assignments, **parameters, **keep;
    char **input_shapes, **inputs, **outputs;
    bool is_for_batch; /* so --input-shape passes over a model that lacks the input */
    gboolean exact;
};

/* The flags of a comparison. The tolerances are in `settings` only after compare_flags_finish. */
struct compare_flags {
    struct compare_settings settings;
    char *atol, *rtol;
};

/* What the commands have in common: their operands, the shared flags, and what is made from these. */
struct setup {
    char **operands; /* ends with NULL */
    char **plugin_path;
    struct pipeline_flags pipeline_flags;
    struct compare_flags compare_flags;

    graft_pipeline *pipeline;
    graft_host *host;
    graft_plan *plan;
    graft_status status; /* the exit status, unless there is an error */
};

struct command {
    const char *name;
    const char *brief;    /* for the list of commands */
    const char *operands; /* such as "MODEL" */
    const char *summary;
    const char *examples;
    int least, most; /* operands; -1 for any number */
    /* Its own flags, or NULL. Declare text as G_OPTION_ARG_FILENAME, which takes the bytes whatever the locale. */
    const GOptionEntry *flags;
    bool has_pipeline;   /* takes -p, --passes and the like */
    bool has_comparison; /* takes --input, --atol and the like */
    /* Runs once the flags are read. `error` is never NULL. */
    void (*run)(struct setup *setup, graft_error **error);
};

/* Each is defined in the file of its name. */
extern const struct command command_check, command_compare, command_diff, command_draw, command_eval, command_info,
    command_new, command_passes, command_pipelines, command_plan, command_print, command_run, command_targets,
    command_test;

/* setup.c */

/* Reads a command's arguments, from its name on, into a zeroed setup and the command's own flags. Exits after --help.
 */
bool setup_parse(struct setup *setup, const struct command *command, char **arguments, graft_error **error);
/* Sets `host`: loads the plugins, and prints their warnings. */
bool setup_host(struct setup *setup, graft_error **error);
/* Loads the pipeline that the flags give, and makes the host for it. */
bool setup_pipeline(struct setup *setup, graft_error **error);
/* Sets `pipeline`, `host` and `plan`. */
bool setup_plan(struct setup *setup, graft_error **error);
/* Frees the pipeline, the host and the plan. What the flags hold lasts until the program ends. */
void setup_clear(struct setup *setup);

/* pipeline-flags.c */

/* Declares the flags, which the context will read into `flags`. */
void pipeline_flags_add(GOptionContext *context, struct pipeline_flags *flags);
/* The pipeline that they describe, which the caller frees. NULL with an error. */
graft_pipeline *pipeline_flags_load(const struct pipeline_flags *flags, graft_error **error);

/* compare-flags.c */

/* Declares the flags, which the context will read into `flags`. */
void compare_flags_add(GOptionContext *context, struct compare_flags *flags);
/* The name of one that was given and that serves only a comparison, or NULL. */
const char *compare_flags_first_given(const struct compare_flags *flags);
/* Reads the tolerances, and checks the runtime's name. */
bool compare_flags_finish(struct compare_flags *flags, const graft_host *host, graft_error **error);

#endif
