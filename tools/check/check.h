/* Checking passes without a model, as docs/checking.md describes it. */
#ifndef GRAFT_TOOLS_CHECK_CHECK_H
#define GRAFT_TOOLS_CHECK_CHECK_H

#include <glib.h>
#include <graft/pipeline.h>
#include <jansson.h>

struct check_settings {
    int instances; /* that a pass of one rule must hold on */
    int seed;
    int samples; /* of the instances that held, for the report */
    int jobs;
    char *save_folder;       /* for the cases of failures; NULL for none */
    char *const *case_paths; /* further files of cases to vary; ends with NULL */
    const char *pipeline;    /* the file that defines the passes which no plugin does; or NULL */
    char *const *parameters; /* of that file, as --param gave them; or NULL */
    bool prints;             /* each pass's outcome on stdout, as soon as it is known */
};

/* Checks each enabled pass of the plan, in a process of its own. Returns a new report with "held", "refuted",
 * "unchecked", "skipped" and "passes". A file of cases that cannot be read or written is an error, and gives NULL. */
json_t *check_plan(const graft_host *host, const graft_plan *plan, const struct check_settings *settings,
                   graft_error **error);

/* print.c */

/* Prints one of the report's passes, with its notes and cases. */
void print_checked_pass(const json_t *entry);
/* Prints the report's counts. */
void print_check_summary(const json_t *report);

#endif
