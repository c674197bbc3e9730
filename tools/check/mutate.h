/* Random changes to an instance. Any may leave it as it was, or make it invalid. */
#ifndef GRAFT_TOOLS_CHECK_MUTATE_H
#define GRAFT_TOOLS_CHECK_MUTATE_H

#include "tools/check/edit.h"

/* mutate.c */

/* Changes an extent, a rank, a constant, a setting, a type, an op or the opset. */
void mutate(struct generator *generator, struct instance *instance);
/* Makes some axes of the inputs dynamic. */
void make_dynamic(struct generator *generator, struct instance *instance);
/* Draws parts of faulty nodes again. Returns whether the instance is then valid. */
bool repair(struct generator *generator, struct instance *instance);

/* surround.c */

/* Changes what is around the nodes: who reads their results, where their operands come from, or the graph that they
 * lie in. */
void surround(struct generator *generator, struct instance *instance);

#endif
