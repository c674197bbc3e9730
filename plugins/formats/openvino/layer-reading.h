/* Working out how one layer looks as a node. Nothing is built until that has succeeded, and a miss is sticky. */
#ifndef OPENVINO_READING_H
#define OPENVINO_READING_H

#include "ir.h"

enum { MAX_OPERANDS = 5, MAX_ATTRIBUTES = 10, MAX_LIST = 2 * GRAFT_MAX_RANK };

struct reading {
    graft_model *model;
    const struct ir_model *ir;
    const struct ir_layer *layer;
    struct assumptions assumed[MAX_OPERANDS]; /* by port */
    GPtrArray *tensors;                       /* references that last until the layer is built */
    bool missed;

    uint64_t data_used; /* a bit for each attribute of <data>; one left over means that the layer has no twin */
    struct operand {
        int port;                 /* -1 for none */
        const graft_tensor *made; /* in place of a port */
    } operands[MAX_OPERANDS];
    int operand_count; /* 0 for the layer's inputs as they are */
    graft_attr *attributes[MAX_ATTRIBUTES];
    int attribute_count;
    int output_count;
};

struct list {
    int64_t items[MAX_LIST];
    int count;
};

static inline graft_ints ints_of(const struct list *list)
{
    return (graft_ints){list->items, list->count};
}

/* Returns `condition`. */
bool require(struct reading *r, bool condition);
bool require_inputs(struct reading *r, int least, int most);

/* <data>. An absent list is empty. */
const char *data_text(struct reading *r, const char *name);
bool data_is(struct reading *r, const char *name, const char *text);
bool data_flag(struct reading *r, const char *name, bool fallback);
int64_t data_int(struct reading *r, const char *name);
double data_float(struct reading *r, const char *name);
struct list data_list(struct reading *r, const char *name);

/* What the file says of an input, which is noted as an assumption. A port that does not exist has no type, rank or
 * contents. */
graft_dtype input_dtype(struct reading *r, int port);
int input_rank(struct reading *r, int port);
int64_t input_extent(struct reading *r, int port, int64_t axis); /* -1 if not known */
/* NULL unless it is a constant that graft can read. */
const graft_tensor *constant_of(struct reading *r, const struct ir_port *output);
const graft_tensor *input_constant(struct reading *r, int port);
/* These require a constant. */
struct list input_list(struct reading *r, int port);
int64_t input_int(struct reading *r, int port);
double input_float(struct reading *r, int port);

/* Each appends one operand to the node. */
void take(struct reading *r, int port);
void take_nothing(struct reading *r);
void take_made(struct reading *r, graft_tensor *tensor); /* takes the reference over; NULL is a miss */
void take_list(struct reading *r, const struct list *list);
void take_as_list(struct reading *r, int port); /* as int64, of rank 1 */
void take_reshaped(struct reading *r, int port, const struct list *shape);

void give_int(struct reading *r, const char *name, int64_t number);
void give_float(struct reading *r, const char *name, double number);
void give_string(struct reading *r, const char *name, const char *text);
void give_list(struct reading *r, const char *name, const struct list *list);

#endif
