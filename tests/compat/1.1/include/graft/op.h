/* Defining operators: signature, inference and reference kernel.
 *
 * Both callbacks read their node with graph.h and attr.h. The runtime has checked it against the signature. A kernel
 * sees a node whose inputs are all constants, after `infer` has run on that same node: shapes are worked out once.
 * The call, and all memory that it hands out, last until the callback returns.
 */
#ifndef GRAFT_OP_H
#define GRAFT_OP_H

#include <graft/attr.h>

typedef struct graft_call graft_call;

enum {
    GRAFT_OP_COMMUTATIVE = 1 << 0,
    GRAFT_OP_RANDOM = 1 << 1,       /* always; see graft_call_mark_random for "in some modes" */
    GRAFT_OP_ELEMENTWISE = 1 << 2,  /* each result depends on the same position of all (broadcast) inputs alone */
    GRAFT_OP_MOVES_DATA = 1 << 3,   /* results are copies of input elements, with no arithmetic */
    GRAFT_OP_QUANTIZATION = 1 << 4, /* tells the backend about precision, so is not folded by default */
    GRAFT_OP_FORWARDS = 1 << 5,     /* the op that the runtime uses to give a value a second name */
    GRAFT_OP_CONSTANT = 1 << 6,     /* holds a constant: `infer` hands it to graft_call_set_tensor */
    GRAFT_OP_BY_RANGE = 1 << 7,     /* one output, and the kernel computes just graft_call_range of it */
    /* Once `infer` accepts the node, no element can make the kernel fail, so a large result may be computed late. */
    GRAFT_OP_NEVER_FAILS = 1 << 8,
    GRAFT_OP_NEVER_FAILS_ON_FLOATS = 1 << 9,
    GRAFT_OP_HAS_KERNEL = 1 << 10, /* set by the runtime */
    /* With BY_RANGE: the range is either at most 64 elements, or a large run of whole steps along the first axis that
     * is longer than 1. */
    GRAFT_OP_BY_SLAB = 1 << 11,

    /* What a unit of rounding in a float input does: see graft_match_discrete_reader. */
    GRAFT_OP_STEP = 1 << 12,         /* the result has many steps, as Floor's; see graft_call_mark_step too */
    GRAFT_OP_THRESHOLD = 1 << 13,    /* it has a few, as a comparison's; or with QUANTIZATION many fine ones */
    GRAFT_OP_KEEPS_TIES = 1 << 14,   /* round numbers give round numbers, as in Add; MOVES_DATA implies it */
    GRAFT_OP_WEIGHTED_SUM = 1 << 15, /* the same, unless one of its first two inputs holds trained weights */
    GRAFT_OP_APPROXIMATES = 1 << 16, /* exact on round numbers, but on others runtimes differ in the last digits */

    GRAFT_OP_BRANCHES = 1 << 17, /* exactly one of its bodies runs, once */
    /* With BY_RANGE: threads may compute ranges of one node at once. The kernel makes no type or dim, and reads inputs
     * as tensors, never by name as attributes. */
    GRAFT_OP_CONCURRENT = 1 << 18,
    /* As in Add and Mul, no float result is larger in magnitude than the product of 1 + |x| over the largest element x
     * of each input. So graft rules out the overflow of a large constant without computing it. */
    GRAFT_OP_BOUNDED = 1 << 19,
};

enum {
    GRAFT_AXES_ONE_NUMBER = 1 << 0, /* `axes_name` holds one axis, and no list */
    GRAFT_AXES_SWAP_OPERANDS =
        1 << 1, /* the last two axes, though fixed, may change places if the first two inputs do */
    GRAFT_AXES_MIXED_GO_LAST = 1 << 2, /* a new order must end with the `mixed` axes */
};

#define GRAFT_ALL_INPUTS UINT32_MAX

/* A map of axes says how a node follows a permutation: if the axes of `inputs` and the settings named here are
 * permuted, those of the results are too. Each set has a bit for each axis. */
typedef struct graft_axis_map {
    uint32_t size; /* sizeof(graft_axis_map) */
    uint32_t flags;
    int32_t rank;
    /* A bit for each input that has these axes, or as in broadcasting the last of them. Bit 31 holds for later ones
     * too. */
    uint32_t inputs;
    uint32_t mixed;   /* along these, a result depends on other positions than its own */
    uint32_t fixed;   /* these must keep their places */
    uint32_t dropped; /* the results lack these. A result may also be a scalar */
    /* Optional: an attribute or input that names axes, and those axes, counted from 0, even if it is absent. */
    int32_t axis_count;
    const char *axes_name;
    int64_t axes[GRAFT_MAX_RANK];
    /* Optional: attributes or inputs that list an item for each axis, or several such lists in a row. An input may be
     * computed, if its length is known. */
    const char *per_axis[4];
} graft_axis_map;

/* `signature` has one line for each version, oldest first. A line holds until the next one's version:
 *
 *   11 (data: T) <axes?: ints, keepdims: int = 1> -> (reduced: T) T = float|double
 *   13 (data: T, axes?: int64) <keepdims: int = 1> -> (reduced: T) T = float|double|bfloat16
 *   30 removed
 *
 * A version that files have but the standard lacks is written `1 unofficial (...`. Only copies of its nodes are made.
 * Operands are `name: TYPE`, `name?: TYPE` (optional; an input may go on with `= default`) or `name...: TYPE` (any
 * number). TYPE is a variable, defined at the end with commas between definitions, or a set such as
 * `float|seq(int64)|optional(seq(bool))|map|any`. Operands that share a variable have one type, unless it is written
 * `~T`. Attributes are `name: KIND` (required), `name?: KIND`, `name: KIND = default`, or `name: KIND == value` for one
 * that this version lacks but behaves as if it had. `old as new: KIND` is read and set under its later name. KIND is
 * int, float, string, tensor, graph, type or sparse, with an `s` for a list. Values are 1, 1e-5, "text" or [0, 1].
 * An attribute that only later versions have counts as fixed at its first default. */
typedef struct graft_op {
    uint32_t size; /* sizeof(graft_op) */
    uint32_t flags;
    const char *type;
    const char *signature;
    void (*infer)(graft_call *call);
    void (*compute)(graft_call *call); /* optional */
    const void *data;
    /* Optional: the name for passes, in place of "domain.Type". Two ops may share a type if their versions differ. */
    const char *known_as;
    /* Optional, for defaults that a signature cannot state, such as a stride of 1 for each axis: whether the node would
     * compute the same with this value of an attribute or an optional input as without it. `value` is the node's own,
     * or a pattern's, which may be of any kind and length. */
    bool (*is_default)(const graft_node *node, const char *name, const graft_attr *value);
    /* Optional; ends with NULL. Attributes that files have and the kernel honours, but the signature lacks. To passes a
     * node with one is as foreign as any, but it can be run, and so a pass that lowers it can be checked. */
    const char *const *unofficial_attributes;
    /* Optional. Fills in the node's map of axes, which starts with the rank of the first input and that input alone.
     * Returns false if the node has none. An op with GRAFT_OP_ELEMENTWISE needs no function. */
    bool (*map_axes)(const graft_node *node, graft_axis_map *map);
    /* These two are optional, are called on a node that `infer` has accepted, and may return unknown.
     * The multiply-adds of the node's convolutions and matrix products, without those of its bodies. With no function
     * there are none, or for GRAFT_OP_WEIGHTED_SUM an unknown number. */
    graft_dim (*count_multiply_adds)(graft_call *call);
    /* How often one of its bodies runs. With no function that is unknown. */
    graft_dim (*count_runs)(graft_call *call, const graft_graph *body);
} graft_op;

/* Several operator sets may add to one domain. Nodes that import a version above `newest` are opaque. */
typedef struct graft_opset {
    uint32_t size; /* sizeof(graft_opset) */
    uint32_t newest;
    const char *domain;
    const graft_op *const *ops; /* ends with NULL */
} graft_opset;

/* For passes: fills in the map of axes, whose `size` the caller sets. False if the node has none, a rank is not known,
 * or a pass may not rely on the node. */
GRAFT_API bool graft_node_map_axes(const graft_node *node, graft_axis_map *map);
/* What the op counts for one run of the node. Unknown if it is opaque, and 0 for the call of a function. */
GRAFT_API graft_dim graft_node_multiply_adds(const graft_node *node);

/* The node, its model, and the `data` of its op. */
GRAFT_API const graft_node *graft_call_node(const graft_call *call);
GRAFT_API const graft_model *graft_call_model(const graft_call *call);
GRAFT_API const void *graft_call_data(const graft_call *call);

/* The node or its data is invalid. The first message stands. */
GRAFT_API void graft_call_fail(graft_call *call, const char *format, ...) GRAFT_PRINTF(2, 3);
/* For kernels: fails with "the kernel does not cover WHAT". The node is valid, so a rewrite to it is not refuted. */
GRAFT_API void graft_call_uncovered(graft_call *call, const char *what);
/* Whether the call has failed, for whatever reason. */
GRAFT_API bool graft_call_failed(const graft_call *call);
/* For kernels: runtimes differ on this result, or on some of its elements. A fold fails with this message. A run of a
 * model goes on, and is then repeated; only in the repeat does this return true. A kernel that knows no right value
 * gives a different one in each, and the run fails if that changes a wanted result. Not for GRAFT_OP_NEVER_FAILS ops,
 * except on their first element. */
GRAFT_API bool graft_call_dispute(graft_call *call, const char *format, ...) GRAFT_PRINTF(2, 3);

/* For kernels that do much more than go over their memory, as a matrix product does: call this before such work. A unit
 * is about a nanosecond, but must follow from the operands alone. Returns false if the call has failed, which passing
 * the budget of a fold does to it. Memory that the call hands out, and the nodes of bodies, are charged already. */
GRAFT_API bool graft_call_charge(graft_call *call, double work);

/* Zeroed memory for `count` items. This and the other functions that give memory return NULL once the call has failed,
 * which running out of memory does to it. */
GRAFT_API void *graft_call_scratch(graft_call *call, int64_t count, size_t item_size);

/* Inference. An output starts with the element type that the signature implies, and an unknown rank. Say only what is
 * proven. Outputs that the node omits are ignored. GRAFT_UNTYPED keeps the element type. */
GRAFT_API void graft_call_set_shape(graft_call *call, int output, graft_dtype dtype, int rank, const graft_dim *dims);
/* For an output that is a container, or has the very type of an input. */
GRAFT_API void graft_call_set_type(graft_call *call, int output, const graft_type *type);
/* Symbolic elements, after the shape. The runtime runs the kernel itself where all inputs are small and known. */
GRAFT_API void graft_call_set_items(graft_call *call, int output, const graft_dim *items, int64_t count);
/* GRAFT_OP_RANDOM for just this node. */
GRAFT_API void graft_call_mark_random(graft_call *call);
/* GRAFT_OP_STEP for just this node and this input, which must be one of the first 8. */
GRAFT_API void graft_call_mark_step(graft_call *call, int input);
/* Every runtime refuses the node unless the two extents are so related. From that, inference may prove axes of the
 * model's inputs equal. */
typedef int32_t graft_dim_relation;
enum {
    GRAFT_DIMS_EQUAL = 1,
    GRAFT_DIMS_BROADCAST = 2, /* they are equal, or one is 1 */
    GRAFT_DIMS_DIVIDE = 3,    /* a is a multiple of b */
};
GRAFT_API void graft_call_require(graft_call *call, graft_dim_relation relation, graft_dim a, graft_dim b);
/* Infers a body for these input types; read the result from its outputs. The last call for a body must hold for every
 * run of it. Symbols made inside the body turn unknown when they are set on this node's outputs. */
GRAFT_API void graft_call_infer_body(graft_call *call, const graft_graph *body, const graft_type *const *inputs);

/* Kernels. All elements of an input, converted; NULL, without failing, if the input is omitted. */
GRAFT_API const void *graft_call_input(graft_call *call, int input, graft_dtype as);
/* The static shape of an output. Where it depends on the data, call graft_call_set_shape first. */
GRAFT_API graft_ints graft_call_shape(graft_call *call, int output);
/* The elements to compute: all of output 0, unless the op is GRAFT_OP_BY_RANGE. */
GRAFT_API void graft_call_range(const graft_call *call, int64_t *first, int64_t *count);
/* A buffer to fill completely with an output (or its range) as `as`; the runtime converts it, and copies strings.
 * NULL, without failing, if the node omits the output. */
GRAFT_API void *graft_call_output(graft_call *call, int output, graft_dtype as);
/* Gives a whole, existing tensor or container as an output. */
GRAFT_API void graft_call_set_tensor(graft_call *call, int output, const graft_tensor *tensor);
/* Runs a body. The caller releases the outputs. */
GRAFT_API bool graft_call_run_body(graft_call *call, const graft_graph *body, const graft_tensor *const *inputs,
                                   graft_tensor **outputs);

#endif
