/* The part of ONNX Runtime's C interface that graft calls, as lists that declare nothing by themselves. library.h makes
 * declarations of them, and tests/oracle/test_runtime_headers.py holds them against the real header. */
#ifndef GRAFT_ONNXRUNTIME_API_H
#define GRAFT_ONNXRUNTIME_API_H

/* Each is a place in the table of functions, which only grows, with the result, the name and the parameters. */
#define ORT_FUNCTIONS(X)                                                                                               \
    X(2, const char *, GetErrorMessage, const OrtStatus *)                                                             \
    X(3, OrtStatus *, CreateEnv, OrtLoggingLevel, const char *, OrtEnv **)                                             \
    X(6, OrtStatus *, DisableTelemetryEvents, const OrtEnv *)                                                          \
    X(7, OrtStatus *, CreateSession, const OrtEnv *, const char *, const OrtSessionOptions *, OrtSession **)           \
    X(8, OrtStatus *, CreateSessionFromArray, const OrtEnv *, const void *, size_t, const OrtSessionOptions *,         \
      OrtSession **)                                                                                                   \
    X(9, OrtStatus *, Run, OrtSession *, const OrtRunOptions *, const char *const *, const OrtValue *const *, size_t,  \
      const char *const *, size_t, OrtValue **)                                                                        \
    X(10, OrtStatus *, CreateSessionOptions, OrtSessionOptions **)                                                     \
    X(19, OrtStatus *, DisableCpuMemArena, OrtSessionOptions *)                                                        \
    X(22, OrtStatus *, SetSessionLogSeverityLevel, OrtSessionOptions *, int)                                           \
    X(23, OrtStatus *, SetSessionGraphOptimizationLevel, OrtSessionOptions *, GraphOptimizationLevel)                  \
    X(24, OrtStatus *, SetIntraOpNumThreads, OrtSessionOptions *, int)                                                 \
    X(48, OrtStatus *, CreateTensorAsOrtValue, OrtAllocator *, const int64_t *, size_t, ONNXTensorElementDataType,     \
      OrtValue **)                                                                                                     \
    X(51, OrtStatus *, GetTensorMutableData, OrtValue *, void **)                                                      \
    X(53, OrtStatus *, GetStringTensorDataLength, const OrtValue *, size_t *)                                          \
    X(54, OrtStatus *, GetStringTensorContent, const OrtValue *, void *, size_t, size_t *, size_t)                     \
    X(60, OrtStatus *, GetTensorElementType, const OrtTensorTypeAndShapeInfo *, ONNXTensorElementDataType *)           \
    X(61, OrtStatus *, GetDimensionsCount, const OrtTensorTypeAndShapeInfo *, size_t *)                                \
    X(62, OrtStatus *, GetDimensions, const OrtTensorTypeAndShapeInfo *, int64_t *, size_t)                            \
    X(64, OrtStatus *, GetTensorShapeElementCount, const OrtTensorTypeAndShapeInfo *, size_t *)                        \
    X(65, OrtStatus *, GetTensorTypeAndShape, const OrtValue *, OrtTensorTypeAndShapeInfo **)                          \
    X(67, OrtStatus *, GetValueType, const OrtValue *, ONNXType *)                                                     \
    X(78, OrtStatus *, GetAllocatorWithDefaultOptions, OrtAllocator **)                                                \
    X(80, OrtStatus *, GetValue, const OrtValue *, int, OrtAllocator *, OrtValue **)                                   \
    X(81, OrtStatus *, GetValueCount, const OrtValue *, size_t *)                                                      \
    X(82, OrtStatus *, CreateValue, const OrtValue *const *, size_t, ONNXType, OrtValue **)                            \
    X(93, void, ReleaseStatus, OrtStatus *)                                                                            \
    X(95, void, ReleaseSession, OrtSession *)                                                                          \
    X(96, void, ReleaseValue, OrtValue *)                                                                              \
    X(99, void, ReleaseTensorTypeAndShapeInfo, OrtTensorTypeAndShapeInfo *)                                            \
    X(100, void, ReleaseSessionOptions, OrtSessionOptions *)                                                           \
    X(130, OrtStatus *, AddSessionConfigEntry, OrtSessionOptions *, const char *, const char *)                        \
    X(192, OrtStatus *, HasValue, const OrtValue *, int *)                                                             \
    X(252, OrtStatus *, GetResizedStringTensorElementBuffer, OrtValue *, size_t, size_t, char **)

/* Likewise, the table that OrtGetApiBase gives. */
#define ORT_BASE_FUNCTIONS(X)                                                                                          \
    X(0, const OrtApi *, GetApi, uint32_t)                                                                             \
    X(1, const char *, GetVersionString, void)

#define ORT_CONSTANTS(X)                                                                                               \
    X(ORT_LOGGING_LEVEL_FATAL, 4)                                                                                      \
    X(ORT_DISABLE_ALL, 0)                                                                                              \
    X(ORT_ENABLE_ALL, 99)                                                                                              \
    X(ONNX_TYPE_TENSOR, 1)                                                                                             \
    X(ONNX_TYPE_SEQUENCE, 2)

/* graft's type, and the end of the name and the number of ONNX Runtime's. The last three are not ONNX's numbers. */
#define ORT_ELEMENT_TYPES(X)                                                                                           \
    X(GRAFT_FLOAT32, FLOAT, 1)                                                                                         \
    X(GRAFT_UINT8, UINT8, 2)                                                                                           \
    X(GRAFT_INT8, INT8, 3)                                                                                             \
    X(GRAFT_UINT16, UINT16, 4)                                                                                         \
    X(GRAFT_INT16, INT16, 5)                                                                                           \
    X(GRAFT_INT32, INT32, 6)                                                                                           \
    X(GRAFT_INT64, INT64, 7)                                                                                           \
    X(GRAFT_STRING, STRING, 8)                                                                                         \
    X(GRAFT_BOOL, BOOL, 9)                                                                                             \
    X(GRAFT_FLOAT16, FLOAT16, 10)                                                                                      \
    X(GRAFT_FLOAT64, DOUBLE, 11)                                                                                       \
    X(GRAFT_UINT32, UINT32, 12)                                                                                        \
    X(GRAFT_UINT64, UINT64, 13)                                                                                        \
    X(GRAFT_COMPLEX64, COMPLEX64, 14)                                                                                  \
    X(GRAFT_COMPLEX128, COMPLEX128, 15)                                                                                \
    X(GRAFT_BFLOAT16, BFLOAT16, 16)                                                                                    \
    X(GRAFT_FLOAT8E4M3FN, FLOAT8E4M3FN, 17)                                                                            \
    X(GRAFT_FLOAT8E4M3FNUZ, FLOAT8E4M3FNUZ, 18)                                                                        \
    X(GRAFT_FLOAT8E5M2, FLOAT8E5M2, 19)                                                                                \
    X(GRAFT_FLOAT8E5M2FNUZ, FLOAT8E5M2FNUZ, 20)                                                                        \
    X(GRAFT_UINT4, UINT4, 21)                                                                                          \
    X(GRAFT_INT4, INT4, 22)                                                                                            \
    X(GRAFT_FLOAT4E2M1, FLOAT4E2M1, 23)                                                                                \
    X(GRAFT_UINT2, UINT2, 24)                                                                                          \
    X(GRAFT_INT2, INT2, 25)                                                                                            \
    X(GRAFT_FLOAT8E8M0, FLOAT8E8M0, 26)

#endif
