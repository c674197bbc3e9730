#include "channels-last.h"

enum { MOST_STEPS = 10 };

bool follows_transpose(const graft_value *image)
{
    const graft_node *producer = graft_value_producer(image);
    for (int i = 0; i < MOST_STEPS && graft_node_has_trait(producer, GRAFT_OP_ELEMENTWISE); i++) {
        const graft_value *first = graft_node_input(producer, 0);
        producer = graft_value_producer(graft_value_constant(first) ? graft_node_input(producer, 1) : first);
    }
    return graft_node_is(producer, "Transpose");
}
