/* What nodes do with rounding. The commit decides rewrites by it, and inference what it may claim. */
#ifndef GRAFT_CORE_ROUNDING_H
#define GRAFT_CORE_ROUNDING_H

#include "core/ir/graph/graph.h"

/* How much a reader magnifies a unit of rounding, in rising order. */
enum sensitivity { SMOOTH, QUANTIZER, THRESHOLD, STEP };

/* That of the node's most sensitive input. The node may be NULL. */
enum sensitivity sensitivity_of(const graft_node *node);
/* That of one input. */
enum sensitivity input_sensitivity(const graft_node *node, int input);

/* Whether round numbers give round numbers. */
bool keeps_ties(const graft_node *node);
/* Whether the node rounds nearly every result, as Exp and a trained layer do. */
bool leaves_no_ties(const graft_node *node);

/* Whether a runtime may get other last digits than `result` from the node's known inputs. Trained weights meet no ties,
 * so what is computed from them does not count. */
bool node_approximates(const graft_node *node, const graft_tensor *result);
/* Sets `is_approximate` for an output that has just been inferred. */
void note_approximation(graft_value *output);
/* Whether the node decides something discrete from an approximate input. */
bool reads_approximation(const graft_node *node);
/* Whether the `results`, folded from known inputs, change with the last digits of an approximate one. */
bool hinges_on_rounding(const graft_node *node, graft_tensor *const *results);

#endif
