/* The options by which the passes that preprocess an input find it, and its channels. */
#ifndef PASSES_EDIT_CHOSEN_INPUT_H
#define PASSES_EDIT_CHOSEN_INPUT_H

#include "plugins/passes/common/names.h"

#define INPUT_OPTION                                                                                                   \
    GRAFT_OPTION(.name = "input", .type = GRAFT_OPTION_STRING, .summary = "Which input, if the model has several")
#define LAYOUT_OPTION                                                                                                  \
    GRAFT_OPTION(.name = "layout", .type = GRAFT_OPTION_STRING, .fallback = "auto",                                    \
                 .choices = GRAFT_NAMES("auto", "nchw", "nhwc"),                                                       \
                 .summary = "Channels are on axis 1, on the last axis, or on whichever of the two has their number")

/* The input that is named, or else the obvious one. NULL if the model has failed. */
const graft_value *chosen_input(graft_match *match);
/* The axis that has `count` channels. The refusal goes on from "the input 'x'". */
kit_refusal find_channel_axis(graft_match *match, const graft_value *input, int count, int *axis);

#endif
