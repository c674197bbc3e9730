/* Running Graphviz's dot. */
#ifndef GRAFT_TOOLS_DRAW_GRAPHVIZ_H
#define GRAFT_TOOLS_DRAW_GRAPHVIZ_H

#include <glib.h>
#include <graft/base.h>

/* The advice when a drawing is too much. */
#define DRAW_LESS "draw an --overview, or a part with --around NAME or a smaller --radius, or write a .dot file"

/* Renders `source` in one of dot's formats, such as "svg". It makes no file, and dot ends when graft does or when its
 * time is up. NULL on failure, with an error that names `model_path`. The caller releases the result. */
GBytes *run_graphviz(const GString *source, const char *format, const char *model_path, graft_error **error);

#endif
