/* What a Pad adds to each axis. */
#ifndef PASSES_PADS_H
#define PASSES_PADS_H

#include <graft/attr.h>

typedef struct padding {
    int64_t before[GRAFT_MAX_RANK], after[GRAFT_MAX_RANK];
} padding;

/* For an input of this rank. False if the node crops, or adds more than 32 bits can count. */
bool read_padding(const graft_node *pad, int rank, padding *added);

#endif
