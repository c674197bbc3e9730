dist_plugin_DATA = %D%/default.target.yaml %D%/onnxruntime.target.yaml %D%/onnxruntime-vnni.target.yaml
dist_plugin_DATA += %D%/openvino.target.yaml %D%/onnxruntime.ops.yaml %D%/openvino.ops.yaml

loweringdir = $(plugindir)/lowerings
dist_lowering_DATA = %D%/lowerings/activations.rules.yaml %D%/lowerings/arithmetic.rules.yaml
dist_lowering_DATA += %D%/lowerings/indexing.rules.yaml %D%/lowerings/layers.rules.yaml
dist_lowering_DATA += %D%/lowerings/layout.rules.yaml %D%/lowerings/logic.rules.yaml %D%/lowerings/reductions.rules.yaml
