# ReduceMean over the two spatial axes of an image is GlobalAveragePool, which has an integer kernel.
pass: mean-to-pool
summary: Writes the mean over an image's height and width as GlobalAveragePool
heeds_target: true
match: ReduceMean<axes=axes, keepdims=keeps, ...>(x)
where:
  - rank(x) == 4 and type(x) == float
  - size(axes) == 2 and axes[0] % 4 + axes[1] % 4 == 5
  - proven(shape(x)[2] > 0) and proven(shape(x)[3] > 0)
replace: if(keeps == 1, GlobalAveragePool(x), Flatten(GlobalAveragePool(x)))
