name: openvino
summary: OpenVINO on the CPU, from ONNX or from IR
version: "2026.5.1"
functions: true
int8-kernels: openvino
ops: openvino.ops.yaml

lacks:
  - match: Pad<mode="wrap", ...>(...)
    why: it has no padding that wraps
  - match: Resize<coordinate_transformation_mode=mode, ...>(...)
    where: mode in ["half_pixel_symmetric", "tf_crop_and_resize"]
    why: it lacks this coordinate_transformation_mode
  - match: GridSample<...>(x, _)
    where: rank(x) != 4
    why: it samples only images of two axes
  - match: y=Cast|CastLike|QuantizeLinear|DequantizeLinear<...>(x, ...)
    where:
      - unread = [float8e4m3fnuz, float8e5m2fnuz, int2, uint2]
      - type(x) in unread or type(y) in unread
    why: it does not read this element type

slow:
  - match: HardSigmoid<...>(_)
    why: it fuses the Clip of a line into the layer before it, and not a HardSigmoid
  - match: InstanceNormalization<...>(x=Reshape<...>(_, _):shared, _, _)
    where: rank(x) > 3 and not proven(product(slice(shape(x), 1, rank(x))) <= 131072)
    why: it normalizes the groups of a large image faster with the channels last
  - match: >-
      Conv|MatMul|Gemm<...>(Cast<...>(x):shared | Sub(Cast<...>(x):shared, _):shared,
      Cast<...>(w):shared | Sub(Cast<...>(w):shared, _):shared, ...)
    where: type(x) in [int8, uint8] and type(w) in [int8, uint8]
    why: it finds its integer kernel by the scales before a layer, and runs one that reads bare codes in float

keeps:
  - match: Add(Relu(x), Mul(Mul(Sub(x, Abs(x)), _:const), 0.5))
    why: it knows a PRelu by its 0.5
  - match: >-
      Div(Mul(x, Clip(Add(x, 3), 0, 6)), 6) | Mul(Mul(x, Clip(Add(x, 3), 0, 6)), ~0.16666667) |
      Mul(x, Div(Clip(Add(x, 3), 0, 6), 6) | Mul(Clip(Add(x, 3), 0, 6), ~0.16666667))
    why: it fuses this HardSwish into the layer before it
  - match: Concat<...>(Neg(Slice<...>(x)), Slice<...>(x)) | Concat<...>(Neg(Split<...>(x)[1]), Split<...>(x)[0])
    why: it knows a rotary embedding by the two halves of the tensor that is turned
