/* The layers of the file that is about to be written, and how a node is turned into some. */
#ifndef OPENVINO_LAYER_WRITING_H
#define OPENVINO_LAYER_WRITING_H

#include "ir.h"

/* An output of a layer that will be written. */
struct port {
    struct layer *layer;
    const struct ir_port *as_read; /* on a layer that is written back */
    const struct ir_port *origin;  /* on a new one: whose rt_info it inherits */
    graft_dtype dtype;
    int rank;
    const int64_t *dims;
    GString *names;
    struct port *shape; /* a ShapeOf of it, which the nodes that take part of its shape share */
    bool is_resized;    /* it is written back, but with these dims */
    bool is_boundary;   /* a graph's input or output, whose names must stay apart from other values' */
};

/* A layer that will be written: either `as_read`, or a new one, which inherits the rt_info of `origin`. */
struct layer {
    const struct ir_layer *as_read, *origin;
    int64_t id;
    const char *name; /* NULL until one is made up */
    const char *type;
    int opset;
    GString *data; /* the attributes, as XML */
    bool is_kept, is_decompression;
    struct port **inputs, *outputs;
    int input_count, output_count;
    struct net *bodies;
    /* A Const holds either a new tensor or the range that it was read from. */
    graft_tensor *tensor;
    uint64_t offset;
};

/* The main network or a body that will be written. */
struct net {
    const struct ir_graph *as_read;
    GPtrArray *layers;
    GHashTable *ports; /* by value, and by the port that was read */
    struct net *next;

    /* Of a new body */
    const char *tag;                /* what the names of its elements start with, such as "then_" */
    GPtrArray *captures;            /* the outer values that it reads, for each of which it has a Parameter */
    GString *port_map, *back_edges; /* an XML element on each line */
};

/* Owns all of the above. */
struct output {
    const struct ir_model *source; /* NULL if another format read the model */
    bool is_trial;                 /* only asks whether a node can be written */
    GPtrArray *blocks, *layers, *nets;
};

/* Starts an output without layers. Release it with output_clear. */
void output_init(struct output *out, const graft_model *model, bool is_trial);
/* Frees the output's nets, layers and blocks. */
void output_clear(struct output *out);
/* Zeroed memory that lasts until output_clear. */
void *output_alloc(struct output *out, size_t size);
/* A new, empty net. `as_read` is the graph that it was read from, or NULL. */
struct net *output_add_net(struct output *out, const struct ir_graph *as_read);

/* The translation of one node into layers of a net. */
struct writing {
    struct output *out;
    struct net *net;
    struct exporter *exporter; /* NULL in a trial */
    const graft_node *node;
    const struct mapping *mapping;
    const char *refusal;   /* the first stands */
    struct layer *primary; /* the layer that the mapping names, if there is one */
    struct layer *last;    /* gives the node's outputs */
    struct port *alias;    /* or else the node's output is this very port */
};

/* Records `refusal`, which is borrowed, unless `condition` holds or there is an earlier one. Returns `condition`. */
bool refuse_unless(struct writing *w, bool condition, const char *refusal);

/* Expands to the two arguments `inputs` and `count`. */
#define PORTS(...) (struct port *const[]){__VA_ARGS__}, (int)G_N_ELEMENTS(((struct port *const[]){__VA_ARGS__}))
/* Adds a layer with one output, of the type of the node's first, and makes it `w->last`. */
struct layer *add_layer(struct writing *w, const char *type, int opset, struct port *const *inputs, int count);
#define ADD_LAYER(w, type, opset, ...) add_layer(w, type, opset, PORTS(__VA_ARGS__))
/* Adds a layer of opset 1 that broadcasts as NumPy does, and returns its output. */
struct port *add_binary(struct writing *w, const char *type, struct port *a, struct port *b);
/* Adds a layer whose result is not the node's, and has this element type and rank. */
struct layer *add_inner(struct writing *w, graft_dtype dtype, int rank, const char *type, int opset,
                        struct port *const *inputs, int count);
#define ADD_INNER(w, dtype, rank, type, opset, ...) add_inner(w, dtype, rank, type, opset, PORTS(__VA_ARGS__))
/* As add_binary, for a result that is not the node's. */
struct port *add_inner_binary(struct writing *w, const char *type, struct port *a, struct port *b);
/* Adds a Parameter of this type, and returns its output. */
struct port *add_parameter_port(struct writing *w, graft_dtype dtype, int rank, const int64_t *dims);
/* Replaces the layer's outputs by `count` new ones. On a new layer they have the types of the node's. */
void set_output_count(struct writing *w, struct layer *layer, int count);
/* Gives the port this type, with a copy of `dims`. With NULL, every axis is dynamic. */
void set_port_type(struct writing *w, struct port *port, graft_dtype dtype, int rank, const int64_t *dims);
/* Gives the port the value's type, and refuses an element type that IR lacks. */
void set_port_type_of(struct writing *w, struct port *port, const graft_value *value);
/* The layer just as it was read; its inputs are left to the caller. */
struct layer *add_as_read(struct writing *w, const struct ir_layer *as_read);

/* Appends an attribute to the layer's <data>. */
void put_text(struct layer *layer, const char *name, const char *text);
/* Appends "true" or "false". */
void put_flag(struct layer *layer, const char *name, bool flag);
/* Appends an integer. */
void put_int(struct layer *layer, const char *name, int64_t number);
/* Appends a real number, with the digits that give it back exactly. */
void put_float(struct layer *layer, const char *name, double number);
/* Appends a list with commas. */
void put_ints(struct layer *layer, const char *name, graft_ints items);

/* Appends the shape of a Parameter. An axis that was dynamic and still is keeps its bounds from `was`, which is the
 * Parameter that gave the input, or NULL. */
void put_shape(struct layer *layer, const struct ir_layer *was);

/* The port that gives the value. A constant, and an outer value in a new body, gets its layer on first use. No function
 * for a port returns NULL: where there is none, the node is refused and gets a placeholder. */
struct port *port_of(struct writing *w, const graft_value *value);
/* The port of a constant that is written back as it was read, with its decompression. */
struct port *port_as_read(struct writing *w, const struct ir_port *constant);
/* The port of the node's input. */
struct port *input_port(struct writing *w, int index);
/* The same for an input of one element, as a scalar. */
struct port *scalar_input_port(struct writing *w, int index);
/* Adds a Const for the tensor, which it retains. In a compressed model, that is float16 and a Convert where no bit is
 * lost. */
struct port *tensor_port(struct writing *w, const graft_tensor *tensor);
/* Adds a Const of rank 0. */
struct port *scalar_port(struct writing *w, graft_dtype dtype, double number);
/* Adds a Const that is an int64 vector. */
struct port *list_port(struct writing *w, graft_ints items);
/* Adds a Const of rank 0 for the node's integer attribute. */
struct port *integer_port(struct writing *w, const char *name);
/* Adds a ShapeOf, which gives int64. */
struct port *shape_port(struct writing *w, struct port *data);
/* The extents of `data` on the axes that a vector lists. */
struct port *extents_port(struct writing *w, struct port *data, struct port *axes);
/* The input of that name, or the attribute that older opsets have in its place. */
struct port *list_operand(struct writing *w, const char *name);
/* The node's list of that name. If it is computed at run time, the node is refused and the list is empty. */
graft_ints known_ints(struct writing *w, const char *name);
/* The value in another shape: a new Const for a constant, and else a Reshape layer. */
struct port *reshaped_port(struct writing *w, const graft_value *value, graft_ints shape);
/* A vector of C channels in the shape [1,C,1,...], which has the rank of the node's result. */
struct port *channel_port(struct writing *w, const graft_value *vector);

/* Weights */

/* Whether a new tensor must be stored as float16 for the model to stay compressed. `source` may be NULL. */
bool needs_compression(const struct ir_model *source, const graft_tensor *tensor);
/* Whether float16 holds every element without rounding. */
bool is_exactly_float16(const graft_tensor *tensor);
/* Writes the weights file, and gives each Const its offset in it. */
void write_weights(struct output *out, graft_sink *sink);

/* Writes the XML file. The Consts must have their offsets from write_weights. */
void print_model(const graft_model *model, const struct output *out, graft_sink *sink);

#endif
