# The default: makes the graph smaller, and changes no result by more than rounding.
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
      - reshape-chains
      - transpose-chains
      - layout-chains
      - transpose-cancel
      - reshape-cancel
      - transpose-as-reshape
      - slice-chains
      - rejoin-parts
      - pick-part
      - concat-chains
      - slices-to-split
      - unstack-to-split
      - cast-chains
      - reduce-chains
      - pad-chains
      - clip-chains
      - condition-chains
      - conv-scale-fuse
      - batch-norm-scale-fuse
      - duplicate-weights
      - common-subexpressions
