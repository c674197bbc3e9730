/* Shape inference, ONNX's and ONNX Runtime's, fails on an operand whose elements it needs and that is external data. */
#include "write.h"

#include <graft/op.h>

/* A longer vector is taken for a table, unless a reader says otherwise. */
enum { LARGEST_SHAPE_VECTOR = 1 << 20 };
enum { FIRST_ONE_HOT_WITH_UNREAD_INDICES = 11 };

bool may_hold_shape(const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    return (dtype == GRAFT_INT64 || dtype == GRAFT_INT32) && graft_tensor_shape(tensor).count <= 1 &&
           graft_tensor_bytes(tensor) <= LARGEST_SHAPE_VECTOR;
}

/* The operands that inference reads, and whose size no rank bounds. */
static bool inference_reads(const graft_node *node, int input)
{
    const char *op = graft_node_op(node);
    if (g_str_equal(op, "OneHot"))
        return input == 0 && graft_node_version(node) < FIRST_ONE_HOT_WITH_UNREAD_INDICES;
    return input == 1 && (g_str_equal(op, "Split") || g_str_equal(op, "SplitToSequence"));
}

/* The value as which a reader passes its input on unchanged, or NULL. */
static const graft_value *passed_on_as(const graft_node *node, int input)
{
    if (graft_node_function(node))
        return graft_graph_input(graft_node_function(node), input);
    return graft_node_has_trait(node, GRAFT_OP_FORWARDS) ? graft_node_output(node, 0) : NULL;
}

bool is_shape_operand(const struct writing *writing, const graft_value *value)
{
    if (writing->placement == PLACE_NONE || !value)
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (void *)value);
    while (waiting->len) {
        value = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
            const graft_node *reader = graft_use_node(use);
            if (reader && inference_reads(reader, graft_use_index(use)))
                return true;
            const graft_value *next = passed_on_as(reader, graft_use_index(use));
            if (next && g_hash_table_add(seen, (void *)next))
                g_ptr_array_add(waiting, (void *)next);
        }
    }
    return false;
}
