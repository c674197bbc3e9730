/* The part of OpenVINO's C interface that graft calls, as lists that declare nothing by themselves. library.h makes
 * declarations of them, and tests/oracle/test_runtime_headers.py holds them against the real headers. */
#ifndef GRAFT_OPENVINO_API_H
#define GRAFT_OPENVINO_API_H

/* Each is the result, the name after "ov_", and the parameters. */
#define OV_FUNCTIONS(X)                                                                                                \
    X(const char *, get_last_err_msg, void)                                                                            \
    X(void, free, const char *)                                                                                        \
    X(ov_status_e, get_openvino_version, ov_version_t *)                                                               \
    X(ov_status_e, core_create, ov_core_t **)                                                                          \
    X(ov_status_e, core_read_model, const ov_core_t *, const char *, const char *, ov_model_t **)                      \
    X(ov_status_e, core_read_model_from_memory_buffer, const ov_core_t *, const char *, size_t, const ov_tensor_t *,   \
      ov_model_t **)                                                                                                   \
    X(ov_status_e, core_compile_model, const ov_core_t *, const ov_model_t *, const char *, size_t,                    \
      ov_compiled_model_t **, ...)                                                                                     \
    X(void, model_free, ov_model_t *)                                                                                  \
    X(ov_status_e, compiled_model_input_by_name, const ov_compiled_model_t *, const char *, ov_output_const_port_t **) \
    X(ov_status_e, compiled_model_input_by_index, const ov_compiled_model_t *, size_t, ov_output_const_port_t **)      \
    X(ov_status_e, compiled_model_output_by_name, const ov_compiled_model_t *, const char *,                           \
      ov_output_const_port_t **)                                                                                       \
    X(ov_status_e, compiled_model_output_by_index, const ov_compiled_model_t *, size_t, ov_output_const_port_t **)     \
    X(ov_status_e, compiled_model_create_infer_request, const ov_compiled_model_t *, ov_infer_request_t **)            \
    X(void, compiled_model_free, ov_compiled_model_t *)                                                                \
    X(void, output_const_port_free, ov_output_const_port_t *)                                                          \
    X(ov_status_e, infer_request_set_tensor_by_const_port, ov_infer_request_t *, const ov_output_const_port_t *,       \
      const ov_tensor_t *)                                                                                             \
    X(ov_status_e, infer_request_infer, ov_infer_request_t *)                                                          \
    X(ov_status_e, infer_request_get_tensor_by_const_port, const ov_infer_request_t *, const ov_output_const_port_t *, \
      ov_tensor_t **)                                                                                                  \
    X(void, infer_request_free, ov_infer_request_t *)                                                                  \
    X(ov_status_e, tensor_create, ov_element_type_e, ov_shape_t, ov_tensor_t **)                                       \
    X(ov_status_e, tensor_get_element_type, const ov_tensor_t *, ov_element_type_e *)                                  \
    X(ov_status_e, tensor_get_shape, const ov_tensor_t *, ov_shape_t *)                                                \
    X(ov_status_e, tensor_get_size, const ov_tensor_t *, size_t *)                                                     \
    X(ov_status_e, tensor_data, const ov_tensor_t *, void **)                                                          \
    X(void, tensor_free, ov_tensor_t *)                                                                                \
    X(ov_status_e, shape_free, ov_shape_t *)

/* The fields of the two structures that it does not hide. */
#define OV_SHAPE_FIELDS(X) X(int64_t, rank) X(int64_t *, dims)
#define OV_VERSION_FIELDS(X) X(const char *, buildNumber) X(const char *, description)

#define OV_CONSTANTS(X) X(INVALID_C_PARAM, -14)

/* graft's type, and the name and the number of OpenVINO's. */
#define OV_ELEMENT_TYPES(X)                                                                                            \
    X(GRAFT_BOOL, BOOLEAN, 1)                                                                                          \
    X(GRAFT_BFLOAT16, BF16, 2)                                                                                         \
    X(GRAFT_FLOAT16, F16, 3)                                                                                           \
    X(GRAFT_FLOAT32, F32, 4)                                                                                           \
    X(GRAFT_FLOAT64, F64, 5)                                                                                           \
    X(GRAFT_INT4, I4, 6)                                                                                               \
    X(GRAFT_INT8, I8, 7)                                                                                               \
    X(GRAFT_INT16, I16, 8)                                                                                             \
    X(GRAFT_INT32, I32, 9)                                                                                             \
    X(GRAFT_INT64, I64, 10)                                                                                            \
    X(GRAFT_UINT4, U4, 14)                                                                                             \
    X(GRAFT_UINT8, U8, 16)                                                                                             \
    X(GRAFT_UINT16, U16, 17)                                                                                           \
    X(GRAFT_UINT32, U32, 18)                                                                                           \
    X(GRAFT_UINT64, U64, 19)                                                                                           \
    X(GRAFT_NF4, NF4, 20)                                                                                              \
    X(GRAFT_FLOAT8E4M3FN, F8E4M3, 21)                                                                                  \
    X(GRAFT_FLOAT8E5M2, F8E5M3, 22)                                                                                    \
    X(GRAFT_FLOAT4E2M1, F4E2M1, 24)                                                                                    \
    X(GRAFT_FLOAT8E8M0, F8E8M0, 25)

#endif
