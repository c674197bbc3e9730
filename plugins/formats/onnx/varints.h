/* Packed lists of varints, which may be as long as a model's weights. None of these leaves the list resident. */
#ifndef GRAFT_ONNX_VARINTS_H
#define GRAFT_ONNX_VARINTS_H

#include "wire.h"

/* Whether a number in the list goes on past its tenth byte. */
bool has_overlong_varint(const struct wire *wire, graft_string list);

/* Gives each of the numbers as elements of `dtype`: several if that is narrower than a byte, and else `entry_size`
 * bytes. Returns the end of what it wrote. */
uint8_t *decode_entries(struct numbers numbers, graft_dtype dtype, size_t entry_size, uint8_t *elements);

/* A tensor that decodes a checked list where it is read. The caller must hold `*entries`, which is the length of the
 * list, against the shape. */
graft_tensor *varint_tensor(const struct wire *wire, graft_string list, graft_dtype dtype, graft_ints shape,
                            uint64_t *entries);

#endif
