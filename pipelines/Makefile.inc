dist_pipeline_DATA += pipelines/none.yaml
