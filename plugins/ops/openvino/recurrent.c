/* The recurrent layers over a whole sequence. Unlike ONNX's, they have the batch first and need every operand. */
#include "openvino.h"

/* X is [batch, steps, features], and each state [batch, directions, hidden]. */
static void infer_sequence(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    bool is_bidirectional = kit_chosen_attribute(call, "direction", "bidirectional|forward|reverse") == 0;
    graft_dim directions = graft_dim_of(is_bidirectional ? 2 : 1), batch = kit_input_dim(call, 0, 0);
    graft_dim hidden = graft_dim_of(kit_positive_attribute(call, "hidden_size"));
    if (!kit_expect_rank(call, 0, 3, 3))
        return;
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, KIT_DIMS(batch, directions, kit_input_dim(call, 0, 1), hidden));
    for (int i = 1; i < graft_node_output_count(node); i++)
        graft_call_set_shape(call, i, GRAFT_UNTYPED, KIT_DIMS(batch, directions, hidden));
}

/* The last inputs are W, R and B. */
static graft_dim count_sequence(graft_call *call)
{
    return count_steps(call, graft_node_input_count(graft_call_node(call)) - 3);
}

#define SEQUENCE_ROW(type, state, attributes, last_state)                                                              \
    KIT_OP(type,                                                                                                       \
           "1 (X: T, H: T, " state "lengths: int32|int64, W: T, R: T, B: T) "                                          \
           "<hidden_size: int, direction: string, clip: float = 0.0" attributes "> -> (Y: T, Ho: T" last_state         \
           ") T = " FLOATS,                                                                                            \
           0, infer_sequence, .count_multiply_adds = count_sequence)

OPENVINO_TABLE(recurrent_ops, SEQUENCE_ROW("LSTMSequence", "C: T, ", "", ", Co: T"),
               SEQUENCE_ROW("GRUSequence", "", ", linear_before_reset: int = 0", ""),
               SEQUENCE_ROW("RNNSequence", "", ", activation: string = \"Tanh\"", ""));
