# max(x, 0) + c * min(x, 0) = PRelu(x, c), for a constant c that does not enlarge x. One number gives a LeakyRelu.
pass: prelu-fuse
summary: Recognises PRelu
heeds_target: true
lazy: true
rules:
  - name: negated
    match: Add(Relu(x) | Max(x, 0), Mul(c:const, Relu(Neg(x)))) | Sub(Relu(x) | Max(x, 0), Mul(c:const, Min(x, 0)))
    where: [&fits "is_float(x) and type(x) != double and fits(c, x)", slope = -c]
    # OpenVINO may lay a slope of rank 1 along the channels.
    replace: &prelu >-
      if(size(c) == 1, LeakyRelu<alpha=number(slope)>(x),
      PRelu(x, if(rank(c) == 1 and rank(x) > 2, Unsqueeze<axes=[0]>(slope), slope)))
  - name: plain
    match: >-
      Sub(Relu(x) | Max(x, 0), Mul(c:const, Relu(Neg(x)))) | Add(Relu(x) | Max(x, 0), Mul(c:const, Min(x, 0))) |
      Where(Greater|GreaterOrEqual(x, 0), x, Mul(x, c:const)) | Where(Less|LessOrEqual(x, 0), Mul(x, c:const), x) |
      Add(Relu(x), Mul(Mul(Sub(x, Abs(x)), c:const), 0.5))
    where: [*fits, slope = c]
    replace: *prelu
  - name: maximum
    match: Max(x, Mul(x, c:const))
    where: [*fits, c > 0 and c < 1, slope = c]
    replace: *prelu
