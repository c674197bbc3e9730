name: simplify
stages:
  - name: simplify
    repeat: true
    passes:
      - dead-code
      - no-op-layout
      - constant-folding
      - group-convolution
      - no-op-arithmetic
      - no-op-operands
      - shape-folding
      - shape-sharing
      - duplicate-weights
      - common-subexpressions
