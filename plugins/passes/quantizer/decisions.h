/* Where a graph turns numbers into something discrete: an index, a mask or a size. No rounding is small there. */
#ifndef PASSES_QUANTIZER_DECISIONS_H
#define PASSES_QUANTIZER_DECISIONS_H

#include "layer.h"

/* From each candidate of the graph or its bodies that must stay float for the sake of its readers, to the reason. The
 * caller frees the table. */
GHashTable *find_exposed_layers(const graft_graph *graph);

/* The values on which the error of the main graph is measured: the float outputs that chosen layers affect, and in
 * place of whatever follows a decision, the numbers that it is made on. The caller frees the list. */
GPtrArray *list_measured_values(const graft_graph *graph);

#endif
