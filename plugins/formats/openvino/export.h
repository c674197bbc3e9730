/* The rules of the conversion to ONNX that YAML cannot say, since they read port maps or have any number of results. */
#ifndef OPENVINO_EXPORT_H
#define OPENVINO_EXPORT_H

#include "ir.h"

#include <graft/kit/pass.h>
#include <graft/plugin.h>

/* Gives a pipeline's entry with the key `openvino-layers` the pass that has these rules. */
extern const graft_provider export_provider;

/* export-bodies.c: an If becomes ONNX's If, a Loop its Loop, and a TensorIterator a Scan. */
graft_outcome export_if(graft_match *match, graft_patch *patch);
graft_outcome export_loop(graft_match *match, graft_patch *patch);
graft_outcome export_iterator(graft_match *match, graft_patch *patch);

#endif
