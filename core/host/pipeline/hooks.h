/* The commit hooks that every run has. Verification, which comes after them, is in verify.h. */
#ifndef GRAFT_CORE_HOOKS_H
#define GRAFT_CORE_HOOKS_H

#include "core/rewrite/rewrite.h"

/* Declines a patch that the output's format could not write, unless a conversion will follow and has work at that place
 * anyway. `data` is the run. */
enum hook_verdict ask_format(const struct commit *commit, void *data, char **reason);
/* Declines a patch whose new constants have overflowed. It reads them all, so it comes after cheaper hooks. */
enum hook_verdict check_constants(const struct commit *commit, void *data, char **reason);

#endif
