/* The passes of this plugin. Each has a file of its own, and a place in the list in plugin.c. */
#ifndef PASSES_H
#define PASSES_H

#include <graft/kit/pass.h>

extern const graft_pass add_neg;
extern const graft_pass div_to_mul;

#endif
