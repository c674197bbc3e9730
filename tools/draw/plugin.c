/* A drawing for Graphviz. It is written and never read. */
#include "tools/draw/drawing.h"

#include <graft/plugin.h>

static bool write_model(graft_writer *writer)
{
    struct drawing *drawing = drawing_new(graft_writer_model(writer), NULL);
    g_autoptr(GString) dot = drawing_dot(drawing);
    drawing_free(drawing);
    graft_sink_write(graft_writer_sink(writer), dot->str, dot->len);
    return true;
}

static const graft_format dot_format = {
    .size = sizeof(graft_format),
    .name = "dot",
    .suffixes = GRAFT_NAMES(".dot", ".gv"),
    .write = write_model,
};

GRAFT_PLUGIN(.name = "dot", .formats = (const graft_format *const[]){&dot_format, NULL})
