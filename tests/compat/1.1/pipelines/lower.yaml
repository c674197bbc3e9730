# Replaces ops that a target may lack with Mul, Add and other plain ones.
name: lower
passes:
  - image-scaler
  - instance-norm
  - lrn-bias
  - softmax-temperature
  - batch-norm
  - scale-shift
  - legacy-mul
