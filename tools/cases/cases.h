/* Running files of text cases, as docs/text-cases.md defines them. */
#ifndef GRAFT_TOOLS_CASES_CASES_H
#define GRAFT_TOOLS_CASES_CASES_H

#include <glib.h>
#include <graft/host.h>
#include <jansson.h>

struct suite_settings {
    gboolean update;      /* replace each wrong expected graph with the result, and count the case as passed */
    char *save_folder;    /* for each case's model, before and after; NULL for none */
    bool prints_failures; /* on stdout, as they occur */
};

/* Runs the files in a list that ends with NULL. Returns a new report with "passed", "failed" and "cases".
 * A case that fails is no error. A file that cannot be read or written is, and gives NULL. */
json_t *run_case_files(const graft_host *host, char *const *paths, const struct suite_settings *settings,
                       graft_error **error);

/* What a case gives its passes. */
struct case_input {
    char *text;  /* the whole model */
    char **sets; /* each as PASS.OPTION=VALUE */
    bool trusts_dim_names;
    bool is_rewritten; /* as the case expects */
};

/* A new list of those of the file's cases that run the pass, with only its options. NULL with an error. */
GPtrArray *read_case_inputs(const char *path, const char *pass, graft_error **error);

#endif
