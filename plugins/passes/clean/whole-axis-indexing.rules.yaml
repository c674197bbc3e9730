# Indices 0, 1, ..., n - 1 of an axis of extent n name every element in order, as in x[:] = new.
pass: whole-axis-indexing
summary: Removes a Gather or a scatter whose indices are a Range over the whole axis
promise: exact
heeds_target: true
lazy: true
rules:
  - name: Gather
    match: Gather<axis=axis>(x, Cast?<...>(Range(0, n, 1):shared):shared)
    where: number(n) == shape(x)[axis]
    replace: x
  - name: GatherND
    match: GatherND(x, i=Unsqueeze|Reshape<...>(Range(0, n, 1):shared, ...):shared)
    where: &rows number(n) == shape(x)[0] and shape(i) == [shape(x)[0], 1]
    replace: x
  - name: GatherElements
    match: >-
      GatherElements<axis=axis>(x,
      i=Expand(r=Unsqueeze|Reshape?<...>(Range(0, n, 1):shared, ...):shared, _):shared)
    where:
      - &every number(n) == shape(x)[axis] and shape(i) == shape(x)
      - &along shape(r)[if(axis < 0, axis, axis - rank(x))] == number(n) and size(r) == number(n)
    replace: x
  - name: ScatterND
    match: ScatterND<reduction=how>(x, i=Unsqueeze|Reshape<...>(Range(0, n, 1):shared, ...):shared, new)
    where:
      - *rows
      - &how how == "none" or how in ["add", "mul"] and is_float(x)
    replace: &update if(how == "none", new, if(how == "add", x + new, x * new))
  - name: ScatterElements
    match: >-
      ScatterElements<axis=axis, reduction=how>(x,
      i=Expand(r=Unsqueeze|Reshape?<...>(Range(0, n, 1):shared, ...):shared, _):shared, new)
    where: [*every, *along, *how]
    replace: *update
