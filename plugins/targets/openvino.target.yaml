name: openvino
summary: OpenVINO on the CPU, from ONNX or from IR
version: "2026.5.1"
functions: true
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
