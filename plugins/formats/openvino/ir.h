/* An IR file as it was read: layers, ports and edges over the XML tree. These are the origins of the model's parts. */
#ifndef OPENVINO_IR_H
#define OPENVINO_IR_H

#include "xml.h"

#define IR_DOMAIN "org.openvinotoolkit"
/* Layers without a mapping are in a domain of their own, so that none is taken for the op of the same name. */
#define LAYER_DOMAIN "openvino"
#define KEEP_KEY "graft.keep"
/* OpenVINO names a Result after its output, with this ending. */
#define RESULT_SUFFIX "/sink_port_0"

/* An input or output of a layer, with the type that the file lists for it. */
struct ir_port {
    const struct xml *element;
    struct ir_layer *layer;
    int64_t id;
    graft_dtype dtype;
    int rank; /* GRAFT_UNKNOWN_RANK also for a scalar that is no constant or parameter: the file spells both alike */
    const int64_t *dims; /* -1 where dynamic */

    /* On an input */
    struct ir_port *source;
    int operand; /* its place among the node's inputs; -1 for a constant that the node shows in another form */
    struct assumptions {
        bool dtype, rank;
        uint32_t axes; /* a bit for each */
    } assumed;         /* what the choice of the mapping took from the source port, for inference to confirm */

    /* On an output */
    const char *value_name;
    bool is_read;   /* by some edge */
    bool is_stored; /* the graph has a stored value for it */
};

/* A constant that the reader made for a node's ONNX form, such as int64 axes for int32 ones. */
struct derived_constant {
    int operand;
    const graft_value *value;
    uint64_t hash; /* of small ones, by which an equal constant is known; else 0 */
    const struct derived_constant *next;
};

enum layer_kind { LAYER_OP, LAYER_PARAMETER, LAYER_RESULT, LAYER_CONST, LAYER_DECOMPRESSION };

/* A <layer> element. It is the origin of the node that is made from it. */
struct ir_layer {
    const struct xml *element, *data;
    const struct ir_graph *graph;
    int64_t id;
    const char *name, *type;
    int opset; /* 0 for an extension */
    enum layer_kind kind;
    bool is_kept;
    struct ir_port *inputs, *outputs;
    int input_count, output_count;
    struct ir_graph *bodies;
    const struct derived_constant *derived;
    const char *output_name; /* of a Result of the main graph, if the file says which of its port's names that is */
    uint64_t offset, size;   /* of a Const, in the weights file */
};

/* The main network or a body, with its layers in the file's order. */
struct ir_graph {
    const struct xml *element;
    struct ir_layer *layers;
    int layer_count;
    int64_t last_id;
    bool has_sink;
    struct ir_graph *next; /* among one layer's bodies */
};

/* What is known of the file as a whole. Like all its parts, it lives as long as the model. */
struct ir_model {
    const struct ir_graph *main;
    int64_t version;
    const char *path;
    const graft_file *weights;
    int newest_opset;   /* that any reader of this file must know */
    bool is_compressed; /* most float weights are stored as float16 */
};

/* Checks the file's structure. NULL if the reader has failed. */
struct ir_model *ir_parse(graft_reader *reader);
/* The format's `is_other_kind`: the file is XML with another root than an IR's, and has no weights beside it. */
bool ir_is_other_kind(const char *path, graft_string start);
/* The format's `read`: parses the file and builds the model. */
bool ir_read(graft_reader *reader);
/* The format's `write`: writes the XML file and the weights file, or fails with a list of what IR cannot hold. */
bool ir_write(graft_writer *writer);
/* The format's `is_portable`: the node is an ONNX op without a fault, or a FakeQuantize. */
bool ir_is_portable(const graft_node *node);
/* The format's `hash_unread`: covers port maps, the bounds of inputs, and constants that graft cannot read. */
uint64_t ir_hash_unread(const graft_model *model, graft_part kind, const void *part);
/* The format's `infer`: types the results of an opaque layer, and confirms the mapping of any other. */
void ir_infer(graft_call *call);

/* The model's origin, if this format read it. */
const struct ir_model *ir_source(const graft_model *model);
/* Whether the layer is an Assign or has one in a body, and so must stay though nothing reads it. */
bool ir_is_sink(const struct ir_layer *layer);
/* The hash of a tensor of at most MAX_LIST elements; 0 for a larger one, or for NULL. */
uint64_t derived_hash(const graft_tensor *tensor);

/* How things are spelled */

/* The type as a layer's data spells it, such as "f32"; NULL if IR lacks it. */
const char *element_type_of(graft_dtype dtype);
/* The type as a port spells it, such as "FP32"; NULL if IR lacks it. */
const char *precision_of(graft_dtype dtype);
/* The type of either spelling; GRAFT_UNTYPED for NULL or an unknown name. */
graft_dtype dtype_named(const char *name);

/* Each parser accepts NULL, and spaces around numbers. False unless the text is one integer. */
bool parse_int(const char *text, int64_t *number);
/* False unless the text is one real number. */
bool parse_float(const char *text, double *number);
/* False unless the text is "true" or "false", in any case, or "1" or "0". */
bool parse_bool(const char *text, bool *flag);
/* The count, or -1 if the text is no list of at most `capacity` integers. */
int parse_ints(const char *text, int64_t *items, int capacity);

/* The axes of a Parameter's shape, such as `3` or `1..8`; one more than the limit at most. Free them. */
char **split_shape(const char *text);

/* Adds the names of a list, which may be NULL, as strings to be freed. */
void split_names(const char *text, GPtrArray *names);
/* Adds a name to a list; false if the list cannot hold it. */
bool join_name(GString *names, const char *name);

/* The name of the weights file, without a folder. Free it. */
char *weights_name(const char *path);
enum { SUFFIX_SPELLINGS = 8 };
/* Gives a suffix of three letters one of its spellings in upper and lower case; 0 is all lower. */
void set_suffix_case(char *path, int spelling);

#endif
