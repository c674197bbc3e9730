/* All that a bundled pass includes: the plugin ABI, and the helpers that passes share. */
#ifndef PASSES_COMMON_H
#define PASSES_COMMON_H

#include <graft/plugin.h>

#include "broadcast.h"
#include "elements.h"
#include "extents.h"
#include "linear.h"
#include "nodes.h"
#include "reshape.h"
#include "values.h"

#endif
