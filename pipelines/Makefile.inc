dist_pipeline_DATA += pipelines/none.yaml
dist_pipeline_DATA += pipelines/binary.yaml
dist_pipeline_DATA += pipelines/lower.yaml
dist_pipeline_DATA += pipelines/low-precision.yaml
dist_pipeline_DATA += pipelines/dequantize.yaml
dist_pipeline_DATA += pipelines/qdq.yaml
dist_pipeline_DATA += pipelines/simplify.yaml
dist_pipeline_DATA += pipelines/transformer.yaml
