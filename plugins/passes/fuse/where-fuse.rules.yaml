# a * Cast(c) + b * Cast(Not(c)) = Where(c, a, b), as tf2onnx spells a selection.
#
# On large tensors, ONNX Runtime takes up to five times as long for a Where as for that arithmetic. So the result must be
# small, or the indices into a table, as in the embedding layer of Keras.
pass: where-fuse
summary: Recognises Where of small tensors and of indices
heeds_target: true
lazy: true
rules:
  - name: small
    match: y=Add(Mul(a, Cast<to=_>(c):shared), Mul(b, Cast<to=_>(Not(c):shared):shared))
    where: size(y) <= 1024
    replace: Where(c, a, b)
  - name: indices
    match: Gather(_:const, y=Add(Mul(a, Cast<to=_>(c):shared), Mul(b, Cast<to=_>(Not(c):shared):shared)))
    replace: y = Where(c, a, b)
