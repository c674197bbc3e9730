/* The layers of the file that is about to be written, and how a node is turned into some. */
#ifndef OPENVINO_WRITING_H
#define OPENVINO_WRITING_H

#include "ir.h"

struct port {
    struct layer *layer;
    const struct ir_port *as_read;  /* on a layer that is written back */
    const struct ir_port *ancestor; /* on a new one: whose rt_info it inherits */
    graft_dtype dtype;
    int rank;
    const int64_t *dims;
    GString *names;
    struct port *shape; /* a ShapeOf of it, which the nodes that take part of its shape share */
    bool is_resized;    /* it is written back, but with these dims */
    bool is_boundary;   /* a graph's input or output, whose names must stay apart from other values' */
};

struct layer {
    const struct ir_layer *as_read, *ancestor;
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

struct net {
    const struct ir_graph *as_read;
    GPtrArray *layers;
    GHashTable *ports; /* by value, and by the port that was read */
    struct net *next;
};

/* Owns all of the above. */
struct output {
    const struct ir_model *source; /* NULL if another format read the model */
    bool is_trial;                 /* only asks whether a node can be written */
    GPtrArray *blocks, *layers, *nets;
};

void output_init(struct output *out, const graft_model *model, bool is_trial);
void output_clear(struct output *out);
void *output_alloc(struct output *out, size_t size);
struct net *output_add_net(struct output *out, const struct ir_graph *as_read);

struct writing {
    struct output *out;
    struct net *net;
    const graft_node *node;
    const struct twin *twin;
    const char *refusal; /* the first stands */
    struct layer *chief; /* the twin's own layer, if there is one */
    struct layer *last;  /* gives the node's outputs */
    struct port *alias;  /* or else the node's output is this very port */
};

/* Returns `condition`. */
bool insist(struct writing *w, bool condition, const char *refusal);

/* Layers. A new layer's outputs have the types of the node's, unless they are given others. */
#define PORTS(...) (struct port *const[]){__VA_ARGS__}, (int)G_N_ELEMENTS(((struct port *const[]){__VA_ARGS__}))
struct layer *add_layer(struct writing *w, const char *type, int opset, struct port *const *inputs, int count);
#define ADD_LAYER(w, type, opset, ...) add_layer(w, type, opset, PORTS(__VA_ARGS__))
struct port *add_binary(struct writing *w, const char *type, struct port *a, struct port *b);
void set_output_count(struct writing *w, struct layer *layer, int count);
void set_port_type(struct writing *w, struct port *port, graft_dtype dtype, int rank, const int64_t *dims);
void set_port_type_of(struct writing *w, struct port *port, const graft_value *value);
/* The layer just as it was read; its inputs are left to the caller. */
struct layer *add_as_read(struct writing *w, const struct ir_layer *as_read);

void put_text(struct layer *layer, const char *name, const char *text);
void put_flag(struct layer *layer, const char *name, bool flag);
void put_int(struct layer *layer, const char *name, int64_t number);
void put_float(struct layer *layer, const char *name, double number);
void put_ints(struct layer *layer, const char *name, graft_ints items);

/* Ports. These never return NULL. Constants get their layers on first use. */
struct port *port_of(struct writing *w, const graft_value *value);
struct port *port_as_read(struct writing *w, const struct ir_port *constant);
struct port *input_port(struct writing *w, int index);
struct port *tensor_port(struct writing *w, const graft_tensor *tensor);
struct port *scalar_port(struct writing *w, graft_dtype dtype, double number);
struct port *list_port(struct writing *w, graft_ints items);
/* The input of that name, or the attribute that older opsets have in its place. */
struct port *list_operand(struct writing *w, const char *name);
/* A list that must be known now. */
graft_ints known_ints(struct writing *w, const char *name);
struct port *reshaped_port(struct writing *w, const graft_value *value, graft_ints shape);
/* [C] as [1,C,1,...], for the node's result. */
struct port *channel_port(struct writing *w, const graft_value *vector);

/* Weights */

/* Whether a new tensor must be stored as float16 for the model to stay compressed, and whether it can be. */
bool needs_compression(const struct ir_model *source, const graft_tensor *tensor);
bool is_exactly_float16(const graft_tensor *tensor);
/* Writes the weights file, and gives each Const its offset in it. */
void write_weights(struct output *out, graft_sink *sink);

void print_model(const graft_model *model, const struct output *out, graft_sink *sink);

#endif
