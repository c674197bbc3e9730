/* Which nodes of a statically quantized graph run on codes.
 *
 * A runtime fuses DequantizeLinear on each input, the op, and QuantizeLinear on its result. So the chosen layers get
 * those, and so do the ops with an integer kernel that lead from one convolution to a later layer. Anywhere else a
 * quantizer would only cost time and precision. */
#ifndef PASSES_QUANTIZER_PLACEMENT_H
#define PASSES_QUANTIZER_PLACEMENT_H

#include "layer.h"

typedef struct {
    GHashTable *integer;  /* the nodes that read codes */
    GHashTable *coded;    /* the values that such nodes give as codes, to all of their readers */
    GHashTable *wanted;   /* the values that lead to a layer's codes */
    GPtrArray *quantized; /* the coded values and the inputs of those nodes, in order, each once */
} placement;

/* For the layers of the graph whose form is static. */
placement place_codes(const graft_graph *graph);
void placement_clear(placement *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(placement, placement_clear)

/* Whether the node only copies codes, which requires one scale on both sides. */
bool moves_codes(const graft_node *node);
/* How many of the node's first inputs are its data. */
int data_input_count(const graft_node *node);
/* The node's result, after a Relu or a Clip from 0 that a runtime leaves to the quantizer. */
const graft_value *activated_result(const graft_node *node);

/* The range of uint8 codes that is noted on a value. */
struct data_grid {
    float scale;
    uint8_t zero_point;
};
bool read_data_grid(const graft_value *value, struct data_grid *grid);

#endif
