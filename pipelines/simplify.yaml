name: simplify
stages:
  - name: simplify
    repeat: true
    passes:
      - dead-code
      - constant-folding
      - shape-folding
      - shape-sharing
      - duplicate-weights
      - common-subexpressions
