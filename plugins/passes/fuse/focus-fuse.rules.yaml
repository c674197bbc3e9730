# The Focus layer of YOLOv5 and YOLOX stacks the four pixels of each 2x2 block as channels, for a convolution. That is
# one convolution of the image, with twice the kernel, strides and padding. Needs even extents, and small weights, since
# they are copied if they are shared.
pass: focus-fuse
summary: Moves the four Slices and the Concat of a Focus layer into its Conv
heeds_target: true
lazy: true
match: >-
  Conv<pads=p, kernel_shape=_>(blocks=Concat<axis=1>(
  Slice<starts=[0, 0], ends=_, axes=[2, 3], steps=[2, 2]>(x), Slice<starts=[1, 0], ends=_, axes=[2, 3], steps=[2, 2]>(x),
  Slice<starts=[0, 1], ends=_, axes=[2, 3], steps=[2, 2]>(x), Slice<starts=[1, 1], ends=_, axes=[2, 3], steps=[2, 2]>(x)),
  w:const, b?)
where:
  - rank(x) == 4 and shape(x)[2] == 2 * shape(blocks)[2] and shape(x)[3] == 2 * shape(blocks)[3]
  - size(w) > 0 and size(w) <= 65536
  - s = shape(w)
  - by_pixel = Transpose<perm=[0, 3, 4, 2, 5, 1]>(Reshape(w, [s[0], 2, 2, -1, s[2], s[3]]))
  - kernel = Reshape(by_pixel, [s[0], -1, 2 * s[2], 2 * s[3]])
replace: Conv<strides=[2, 2], pads=if(has(p), [2 * p[0], 2 * p[1], 2 * p[2], 2 * p[3]], _)>(x, kernel, b)
