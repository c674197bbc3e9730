#include "pads.h"

bool read_padding(const graft_node *pad, int rank, padding *added)
{
    graft_ints pads = graft_node_ints(pad, "pads"), axes = graft_node_ints(pad, "axes");
    int64_t count = pads.count / 2;
    *added = (padding){0};
    for (int i = 0; i < count; i++) {
        int64_t axis = i < axes.count ? axes.items[i] : i, before = pads.items[i], after = pads.items[count + i];
        if (axis < -rank || axis >= rank || before < 0 || after < 0 || before > INT32_MAX || after > INT32_MAX)
            return false;
        added->before[(axis + rank) % rank] = before;
        added->after[(axis + rank) % rank] = after;
    }
    return true;
}
