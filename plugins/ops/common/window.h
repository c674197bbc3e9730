/* The geometry of a window that slides over an image, for convolution and pooling in any operator set.
 *
 * A position is a place of the window, and a tap is an element of its kernel. Along an axis, tap t at position p reads
 * the image at p * stride + t * dilation - before. A transposed convolution writes there instead, so its image is its
 * result and its positions are its input.
 */
#ifndef GRAFT_OPS_COMMON_WINDOW_H
#define GRAFT_OPS_COMMON_WINDOW_H

#include <graft/op.h>

/* Whether the pads are given, or follow from the extents with an odd element at the end or at the start. */
typedef enum window_padding { PAD_AS_GIVEN, PAD_SAME_UPPER, PAD_SAME_LOWER } window_padding;

/* The window along one spatial axis. */
typedef struct window_axis {
    int64_t kernel, stride, dilation, before, after;
    int64_t image, positions; /* kernels only */
} window_axis;

/* The window along all of them. */
typedef struct window {
    int rank;
    window_padding padding;
    window_axis axes[GRAFT_MAX_RANK];
} window;

/* Fails the call unless kernels, strides and dilations are positive, pads are not negative, and all fit in 31 bits. */
bool window_check(graft_call *call, const window *w);

/* From the first tap to the last, inclusive. */
int64_t window_span(const window_axis *axis);
/* How many positions lie wholly within the padded image. */
graft_dim window_positions(const window *w, int axis, graft_dim image);
/* How far that many positions reach, with no padding taken off. */
graft_dim window_reach(const window_axis *axis, graft_dim positions);
/* Shares padding between both ends of an axis. An odd element goes to the end for PAD_SAME_UPPER, else to the start. */
void window_split_padding(window *w, int axis, int64_t total);

/* The number of taps. Like the next two it saturates, which it can only for an empty tensor. */
int64_t window_tap_count(const window *w);
/* The number of elements of the image. */
int64_t window_image_count(const window *w);
/* The number of positions. */
int64_t window_position_count(const window *w);

/* Sets offsets[tap * count + i] to where that tap of position first + i lies in the image, or to -1 in the padding. */
void window_offsets(const window *w, int64_t first, int64_t count, int64_t *offsets);
/* Lists the offsets of just those taps of one position that lie in the image, ascending, and gives their number. */
int64_t window_offsets_inside(const window *w, int64_t position, int64_t *offsets);
/* How many taps of a position lie in the image or its padding. */
double window_padded_tap_count(const window *w, int64_t position);

#endif
