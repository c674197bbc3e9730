parameters: {precision: half}
stages:
  - include: simplify
  - name: cameras
    when: {name: camera-*}
    passes:
      - pass: swish
        match: Div(x, Add(Exp(Neg(x)), 1))
        replace: Mul(x, Sigmoid(x))
        expect: rewrites
  - include: transformer
    when: {ops: [Gather, ReduceMean]}
  - name: speech
    when: {metadata: {family: speech}, parameter: {precision: half}}
    passes: [float16]
