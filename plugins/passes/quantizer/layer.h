/* Layers: the nodes whose weights can be quantized. Each is seen as a matrix of K inputs and N output channels. */
#ifndef PASSES_QUANTIZER_LAYER_H
#define PASSES_QUANTIZER_LAYER_H

#include "notes.h"

/* The passes that only leave notes are steps of a conversion too, so that --exact leaves them out with it. */
#define QUANTIZER_STEP                                                                                                 \
    .promise = GRAFT_PROMISE_CHANGES_MODEL,                                                                            \
    .flags = GRAFT_PASS_ONCE | GRAFT_PASS_CONVERTS | GRAFT_PASS_HEEDS_TARGET | GRAFT_PASS_NEEDS_PORTABLE_OPS

enum { SMALLEST_BLOCK = 16, BLOCK_OF_8_BITS = 128, HIGHEST_INT8 = 127, HIGHEST_UINT4 = 15, UINT8_STEPS = 255 };

enum form {
    FORM_WEIGHTS, /* only the weights are codes */
    FORM_DYNAMIC, /* the data too, in a range that is found at run time */
    FORM_STATIC,  /* the data too, in a range from calibration */
};

/* Codes of 4 bits are unsigned and have zero points. Those of 8 bits are signed and symmetric. */
struct format {
    enum form form;
    int bits;
    int64_t block; /* how many inputs share a scale; 0 for all of an output channel's */
    int highest;   /* code */
};

struct layer {
    const graft_node *node;
    enum { CONVOLUTION, PRODUCT, TABLE } kind;
    const graft_value *data;    /* for a table, the indices */
    const graft_value *weights; /* the constant, which it may read through a Cast, and a product through a Transpose */
    const graft_value *bias;    /* a constant for each output channel, or NULL */
    const graft_value *addend;  /* any other third input of a Gemm, which no kernel takes; or NULL */
    const graft_value *result;
    graft_dtype dtype;       /* that it computes in */
    int64_t inputs, outputs; /* K and N; a table has an output channel for each of its rows */
    int64_t groups, window;  /* of a convolution, whose K is a group's channels times the window; else 1 */
    bool has_row_per_output; /* the weights are stored as [N, K], and not as [K, N] */
    struct format format;    /* all zero unless it has been chosen */
};

/* Whether the node is a Conv, MatMul or Gemm, or a Gather from a stored float matrix. */
bool is_candidate(const graft_node *node);
/* Fills `layer`, or says why no integer kernel takes the node. */
kit_refusal read_layer(const graft_node *node, struct layer *layer);
/* Likewise, for a layer that choose-layers has given a format. */
bool read_chosen_layer(const graft_node *node, struct layer *layer);
/* Those of the graph, in order. The caller frees the array. */
GArray *list_chosen_layers(const graft_graph *graph);
/* Likewise, of all graphs. */
GArray *list_all_chosen_layers(const graft_model *model);
#define FOR_EACH_LAYER(each, array)                                                                                    \
    for (struct layer *each = (struct layer *)(array)->data, *end = each ? each + (array)->len : NULL; each != end;    \
         each++)

/* A node for each use of the weights, or NULL for a graph's output. The caller frees the list. */
GPtrArray *list_weight_readers(const graft_value *weights);
#define STORED_TWICE "a node that stays float reads its weights, which would be stored twice"
/* How many floats any node has in constants of two or more axes. */
int64_t count_weights(const graft_node *node);

/* The bias of a MatMul, which is in the Add that follows it; or NULL. */
const graft_value *added_bias(const struct layer *layer);

/* Notes the layer's format. */
void note_format(const struct layer *layer);
/* Takes the format and the codes away, so that the layer stays float. */
void leave_float(const graft_value *result, const char *reason);

/* Whether the target's sums of 8-bit products may saturate. */
bool may_saturate(const graft_match *match);
/* Whether it finds its integer kernels as this runtime does: "onnxruntime" or "openvino". A device may do neither. */
bool has_kernels_of(const graft_match *match, const char *runtime);
/* Whether the layer's kernel takes only codes that no other product reads. */
bool needs_own_codes(const graft_match *match, const struct layer *layer);

/* The largest power of two, from SMALLEST_BLOCK to `most`, that divides the layer's K; 0 if there is none. */
int64_t fitting_block(const struct layer *layer, int64_t most);
/* How many channels the data has. */
int64_t input_channels(const struct layer *layer);
/* The channel of the data that input `k` of output channel `n` reads. */
static inline int64_t channel_of(const struct layer *layer, int64_t n, int64_t k)
{
    return (n / (layer->outputs / layer->groups) * layer->inputs + k) / layer->window;
}

#endif
