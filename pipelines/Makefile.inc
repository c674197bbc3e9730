dist_pipeline_DATA += pipelines/none.yaml
dist_pipeline_DATA += pipelines/binary.yaml
