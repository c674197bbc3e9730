/* The innermost loop of the matrix product, in the widest vectors that the processor has. */
#ifndef GRAFT_OPS_COMMON_TILE_H
#define GRAFT_OPS_COMMON_TILE_H

#include <graft/base.h>

enum { TILE_ROWS = 8, TILE_COLUMNS = 16, TILE_DEPTH = 256 };

typedef double tile_row[TILE_COLUMNS];
typedef double tile_terms[TILE_DEPTH];

/* c += a b, with the terms in order. It may read and write the whole of a tile, whatever `rows` and `columns` are. */
typedef void tile_adder(int64_t rows, int64_t columns, int64_t depth, tile_terms *a, tile_row *b, tile_row *c);

/* All give the same bits. `holds_floats` promises that each factor is a float: a product is then exact in a double, and
 * a fused multiply-add rounds as a plain addition does. */
tile_adder *fastest_tile_adder(bool holds_floats);

#endif
