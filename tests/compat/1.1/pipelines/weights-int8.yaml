# For decoders: weights and embeddings are stored in 8 bits. With --data the result is more accurate.
name: weights-int8
extends: weights-int4
passes:
  - {pass: choose-layers, options: {bits: 8, block-size: 128}}
