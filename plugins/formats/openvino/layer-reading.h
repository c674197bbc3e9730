/* Working out how one layer looks as a node. Nothing is built until that has succeeded, and one miss fails the whole
 * attempt. */
#ifndef OPENVINO_LAYER_READING_H
#define OPENVINO_LAYER_READING_H

#include "ir.h"

enum { MAX_OPERANDS = 5, MAX_ATTRIBUTES = 10, MAX_LIST = 2 * GRAFT_MAX_RANK };

/* One attempt to fit a layer to a mapping. Its inputs are addressed by their index, called `port`. */
struct reading {
    graft_model *model;
    const struct ir_model *ir;
    const struct ir_layer *layer;
    struct assumptions assumed[MAX_OPERANDS]; /* by port */
    GPtrArray *tensors;                       /* references that last until the layer is built */
    bool missed;

    uint64_t data_used; /* a bit for each attribute of <data>; one left over means that the layer has no mapping */
    struct operand {
        int port;                 /* -1 for none */
        const graft_tensor *made; /* in place of a port */
    } operands[MAX_OPERANDS];
    int operand_count; /* 0 for the layer's inputs as they are */
    graft_attr *attributes[MAX_ATTRIBUTES];
    int attribute_count;
    int output_count;
};

/* A short list of integers, passed by value. */
struct list {
    int64_t items[MAX_LIST];
    int count;
};

/* A view of the list, valid while the list is. */
static inline graft_ints ints_of(const struct list *list)
{
    return (graft_ints){list->items, list->count};
}

/* Marks the attempt as a miss unless `condition` holds, and returns `condition`. */
bool require(struct reading *r, bool condition);
/* Requires that the layer has from `least` to `most` inputs. */
bool require_inputs(struct reading *r, int least, int most);

/* An attribute of the layer's <data>, or NULL. Every data_ function marks the attribute as used. */
const char *data_text(struct reading *r, const char *name);
/* Whether the attribute is present and equals `text`, ignoring case. */
bool data_is(struct reading *r, const char *name, const char *text);
/* The attribute as a boolean, or `fallback` if it is absent. Other text is a miss. */
bool data_flag(struct reading *r, const char *name, bool fallback);
/* The attribute as an integer. If it is absent or malformed, that is a miss. */
int64_t data_int(struct reading *r, const char *name);
/* The attribute as a real number. If it is absent or malformed, that is a miss. */
double data_float(struct reading *r, const char *name);
/* The attribute as a list, which is empty if it is absent. A malformed or overlong one is a miss. */
struct list data_list(struct reading *r, const char *name);

/* The type that the file lists for an input, or GRAFT_UNTYPED if there is no such input. */
graft_dtype listed_dtype(const struct reading *r, int port);
/* The same. This and the next two note what they return as an assumption, for inference to confirm. */
graft_dtype input_dtype(struct reading *r, int port);
/* The rank that the file lists, or GRAFT_UNKNOWN_RANK. */
int input_rank(struct reading *r, int port);
/* The extent that the file lists, or -1. A negative axis counts from the end. */
int64_t input_extent(struct reading *r, int port, int64_t axis);
/* The tensor that an output gives, borrowed until the layer is built. NULL unless it is a constant that graft can read.
 */
const graft_tensor *constant_of(struct reading *r, const struct ir_port *output);
/* As constant_of, for an input. NULL also if the constant has the keep mark. */
const graft_tensor *input_constant(struct reading *r, int port);
/* The elements of a constant scalar or vector of integers. Any other input is a miss. */
struct list input_list(struct reading *r, int port);
/* The one element of a constant of integers. Any other input is a miss. */
int64_t input_int(struct reading *r, int port);
/* The one element of a constant, as a real number. Any other input is a miss. */
double input_float(struct reading *r, int port);

/* Appends the layer's input to the node's operands. */
void take(struct reading *r, int port);
/* Appends an omitted operand. */
void take_nothing(struct reading *r);
/* Appends a new constant, and takes the reference over. NULL is a miss. */
void take_made(struct reading *r, graft_tensor *tensor);
/* Appends the list as a new int64 vector. */
void take_list(struct reading *r, const struct list *list);
/* Appends the input if it is an int64 vector, and else its constant elements as one. */
void take_as_list(struct reading *r, int port);
/* Appends a constant input in another shape. Any other input is a miss. */
void take_reshaped(struct reading *r, int port, const struct list *shape);

/* Gives the node an integer attribute. After a miss, no give_ function does anything. */
void give_int(struct reading *r, const char *name, int64_t number);
/* Gives the node a float attribute. */
void give_float(struct reading *r, const char *name, double number);
/* Gives the node a string attribute, with a copy of the text. */
void give_string(struct reading *r, const char *name, const char *text);
/* Gives the node an attribute that is a list of integers. */
void give_list(struct reading *r, const char *name, const struct list *list);

#endif
