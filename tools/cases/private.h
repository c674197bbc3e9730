/* What the files that run text cases share. */
#ifndef GRAFT_TOOLS_CASES_PRIVATE_H
#define GRAFT_TOOLS_CASES_PRIVATE_H

#include "tools/common/lines.h"

#include <glib.h>
#include <graft/host.h>

/* A part of a case file. */
struct excerpt {
    const char *start, *end;
    int line;
};

/* What stands above the first case, or above a case's input. The file owns all texts. */
struct case_settings {
    struct excerpt header;
    const char *passes, *pipeline; /* one of them is NULL */
    const char *target;            /* or NULL */
    int passes_line;
    GPtrArray *sets, *parameters, *keeps, *allowed;
    bool trusts_dim_names;
    const char *no_oracle, *changes_model; /* the reasons given, or NULL */
};

enum case_outcome { CASE_NO_OUTCOME, CASE_EXPECT, CASE_UNCHANGED, CASE_ERROR };

struct text_case {
    const char *name;
    int line;
    struct case_settings settings;
    struct excerpt input, expected;
    enum case_outcome outcome;
    const char *wanted_text; /* in a reason or an error; NULL for none */
};

struct case_file {
    const char *path;
    const char *stem; /* the name without ".case" */
    char *text;       /* with LF line ends and no byte order mark */
    struct line_style style;
    GStringChunk *strings;
    struct case_settings settings;
    GPtrArray *cases; /* of struct text_case */
};

/* read.c */

/* `path` must outlive the file, which the caller frees. NULL with an error that gives the line. */
struct case_file *case_file_load(const char *path, graft_error **error);
/* Frees the file with its cases. */
void case_file_free(struct case_file *file);

/* complete.c */

/* The input as a whole model, with what the case leaves out filled in. The caller frees it. */
char *case_input_text(const struct text_case *text_case);
/* The same for the expected graph. */
char *case_expected_text(const struct text_case *text_case);
/* A message about the case's passes and one of these texts, with the file's line in place of the text's. `graph` is
 * the case's input or its expected graph. The caller frees it. */
char *case_locate(const char *message, const char *path, const struct text_case *text_case, struct excerpt graph);
/* The rest of `model` after the header, name and signature that it shares with `input`. Both are the writer's text. */
const char *case_shorten(const char *model, const char *input);

/* run.c */

struct case_result {
    char *failure; /* NULL if the case passed */
    char *input;   /* the whole model, as the case spells it */
    char *before;  /* the same, as the writer does */
    char *after;   /* NULL unless it was rewritten */
};

/* Applies the case's passes, with verification, and checks the outcome. The caller clears the result. */
struct case_result case_run(const graft_host *host, const struct case_file *file, const struct text_case *text_case);
/* Frees the result's texts. */
void case_result_clear(struct case_result *result);

/* match.c: how the two differ in structure, or NULL. The caller frees it. */
char *find_mismatch(const graft_model *expected, const graft_model *actual);

#endif
