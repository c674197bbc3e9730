/* The one header that a pass includes: the plugin ABI, and all that the kit has for passes. */
#ifndef GRAFT_KIT_PASS_H
#define GRAFT_KIT_PASS_H

#include <graft/kit/constants.h>
#include <graft/kit/dequantization.h>
#include <graft/kit/fake-quantize.h>
#include <graft/kit/graph.h>
#include <graft/kit/layout.h>
#include <graft/kit/linear.h>
#include <graft/kit/refusal.h>
#include <graft/kit/shapes.h>
#include <graft/kit/ties.h>
#include <graft/kit/values.h>
#include <graft/plugin.h>

#endif
