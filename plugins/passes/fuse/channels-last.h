/* For fusions that must transpose a channels-last image, because their op wants the channels first. */
#ifndef PASSES_FUSE_CHANNELS_LAST_H
#define PASSES_FUSE_CHANNELS_LAST_H

#include <graft/kit/pass.h>

/* Whether a Transpose made the image, at most a few elementwise ops ago. A new one can then cancel it. */
bool follows_transpose(const graft_value *image);

#endif
