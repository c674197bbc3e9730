name: simplify
stages:
  - name: simplify
    repeat: true
    passes:
      - inline-functions
      - dead-code
      - no-op-layout
      - constant-folding
      - group-convolution
      - constant-if
      - short-loop
      - sequence-ops
      - no-op-arithmetic
      - no-op-operands
      - shape-folding
      - shape-sharing
      - duplicate-weights
      - common-subexpressions
