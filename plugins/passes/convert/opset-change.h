/* Moving a model to another version of ONNX's operator set. A node whose definition differs there is copied, which
 * respells it and refuses what that version cannot say. changes.c has the ops whose meaning changed too, and an op that
 * the version lacks is decomposed. A function that cannot be converted as it stands is inlined, since its calls know
 * types, ranks and parameters. The runtime fails the model if any node is left. */
#ifndef PASSES_CONVERT_OPSET_CHANGE_H
#define PASSES_CONVERT_OPSET_CHANGE_H

#include <graft/kit/pass.h>

/* Below 11 most ops lose their negative axes and indices. Past 27, changes.c does not know what changed. */
enum { OLDEST_TARGET = 11, NEWEST_TARGET = 27 };

/* For a whole-graph rule, at the main graph. The two rules below must follow it. */
graft_outcome change_import(graft_match *match, graft_patch *patch, int64_t version);
/* A whole-graph rule. */
graft_outcome respell_faulty(graft_match *match, graft_patch *patch);
/* A rule for every node. */
graft_outcome convert_node(graft_match *match, graft_patch *patch);

#endif
