/* Drawings that fit one screen, whatever the model. The caller frees them. */
#ifndef GRAFT_TOOLS_DRAW_OVERVIEW_H
#define GRAFT_TOOLS_DRAW_OVERVIEW_H

#include "tools/draw/drawing.h"

/* overview.c: the model's blocks. With `changes`, those that differ are marked. */
struct drawing *draw_overview(const graft_model *model, const struct changes *changes);
/* kinds.c: each kind of change once. */
struct drawing *draw_kinds_of_change(const graft_model *model, const struct changes *changes);

#endif
