#include "filled.h"

enum { MOST_MOVES = 4 };

/* Each element of their results is one of their first input's. */
#define MOVES KIT_RESHAPE_OPS "|Expand|Tile|Transpose|Slice|Split|Gather"

static bool is_one_fill_with(const graft_value *value, double number)
{
    for (int moves = 0; moves < MOST_MOVES && graft_node_is(graft_value_producer(value), MOVES); moves++)
        value = graft_node_input(graft_value_producer(value), 0);
    const graft_node *producer = graft_value_producer(value);
    if (graft_node_is(producer, "ConstantOfShape") && graft_node_knows(producer, "value")) {
        const graft_tensor *fill = graft_attr_tensor(graft_node_attr(producer, "value"), 0);
        return (fill ? graft_tensor_float(fill, 0) : 0) == number;
    }
    return kit_all_equal_to(value, number);
}

bool is_filled_with(const graft_value *value, double number)
{
    const graft_node *concat = graft_value_producer(value);
    if (!graft_node_is(concat, "Concat"))
        return is_one_fill_with(value, number);
    for (int i = 0; i < graft_node_input_count(concat); i++)
        if (!is_one_fill_with(graft_node_input(concat, i), number))
            return false;
    return true;
}
