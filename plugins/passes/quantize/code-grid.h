/* The levels of a FakeQuantize as integer codes. */
#ifndef PASSES_QUANTIZE_CODE_GRID_H
#define PASSES_QUANTIZE_CODE_GRID_H

#include <graft/kit/pass.h>

/* One pair of limits: value = (code - zero_point) * scale. */
typedef struct code_grid {
    graft_dtype dtype;
    kit_limits codes;                      /* the first and the last */
    const graft_value *scale, *zero_point; /* constants in double */
    bool has_whole_zero_point;             /* and within the range of `dtype` */
} code_grid;

/* Stages the grid of one side. The codes have 8 or 16 bits, and are signed if that makes the zero point of the node's
 * output 0. Refuses more levels than that, and limits that are not constant or lie too close together. */
kit_refusal read_code_grid(graft_patch *patch, const graft_node *fq, kit_limit_side side, code_grid *grid);
/* For a node whose inputs are all constant. Refuses data or input limits that are not finite: NaN has no code. */
kit_refusal check_finite_weights(graft_patch *patch, const graft_node *fq);
/* Stages the node's result as the codes of its output grid. It is a constant if all the inputs are. */
const graft_value *quantize_to_codes(graft_patch *patch, const graft_node *fq, const code_grid *output);

#endif
