/* The nodes that stand for a quantized layer, in the spellings that runtimes fuse into integer kernels. */
#ifndef PASSES_QUANTIZER_FORMS_H
#define PASSES_QUANTIZER_FORMS_H

#include "placement.h"

/* For one graph. The tables hold what earlier commits have made, so that layers share it. */
struct writer {
    graft_match *match;
    graft_patch *patch;
    placement placed;
    GHashTable *constants[2];     /* by tensor: its constant as it is stored, and transposed */
    GHashTable *quantized[2];     /* by activation: its codes with one scale, and with one for each row */
    GHashTable *dequantized;      /* the set of values that a DequantizeLinear of an activation gives */
    GHashTable *leading_to_codes; /* the set of nodes whose result is quantized later on */
};

/* Each stages the layer's new result. */
const graft_value *stage_table(struct writer *writer, const struct layer *layer);
const graft_value *stage_weights_only(struct writer *writer, const struct layer *layer);
const graft_value *stage_dynamic(struct writer *writer, const struct layer *layer);
/* Whether that gives each row of the data a scale of its own. */
bool scales_each_row(const struct writer *writer, const struct layer *layer);

/* A value that a table holds, unless its patch was dropped. */
const graft_value *still_used(GHashTable *table, const void *key);
/* The codes as they are stored, or as the [K, N] matrix that a product needs. */
const graft_value *stage_codes(struct writer *writer, const struct layer *layer);
/* A copy of a layer's node that reads these weights, which for a product are [K, N], and has no addend. */
graft_draft *copy_with_weights(graft_patch *patch, const struct layer *layer, const graft_value *weights);
/* y + addend, or y for NULL. */
const graft_value *plus(graft_patch *patch, const graft_value *y, const graft_value *addend);

/* static-form.c: stages what becomes of any node in a graph with static layers, and says whether that is anything.
 * `layer` is NULL unless the node is one of those. */
bool stage_static(struct writer *writer, const graft_node *node, const struct layer *layer);

#endif
