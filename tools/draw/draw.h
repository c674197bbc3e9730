/* A drawing of a model, or of how it differs from another. */
#ifndef GRAFT_TOOLS_DRAW_DRAW_H
#define GRAFT_TOOLS_DRAW_DRAW_H

#include <glib.h>
#include <graft/host.h>

struct draw_settings {
    char *output;            /* the suffix chooses the format; NULL for DOT on stdout */
    char *against;           /* the path of an earlier model, whose differences are coloured, or NULL */
    char **around;           /* the names of nodes and values to show the surroundings of; ends with NULL, or is NULL */
    gboolean changes;        /* show the surroundings of each difference */
    int radius;              /* of those surroundings, in edges */
    gboolean overview, full; /* with neither, a large rendering is an overview */
};

/* Fails unless the path has the suffix of a format that can be drawn. NULL passes. */
bool check_drawing_path(const char *path, graft_error **error);
/* Draws the model at `path`. The output must have passed check_drawing_path. */
bool draw_file(const graft_host *host, const char *path, const struct draw_settings *settings, graft_error **error);

#endif
