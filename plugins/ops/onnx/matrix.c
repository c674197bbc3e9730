/* Matrix products and determinants. */
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <math.h>

/* Which input is the second factor. */
enum { PLAIN_B = 1, QLINEAR_B = 3 };

static void require_inner_extents(graft_call *call, graft_dim a, graft_dim b)
{
    kit_expect_equal(call, "inner extents", a, b);
    graft_call_require(call, GRAFT_DIMS_EQUAL, a, b);
}

static void infer_product(graft_call *call, int b)
{
    graft_dim dims[GRAFT_MAX_RANK], b_dims[GRAFT_MAX_RANK];
    int a_rank = kit_copy_input_dims(call, 0, dims), b_rank = kit_copy_input_dims(call, b, b_dims);
    if (!kit_expect_rank(call, 0, 1, GRAFT_MAX_RANK) || !kit_expect_rank(call, b, 1, GRAFT_MAX_RANK) || a_rank < 0 ||
        b_rank < 0)
        return;
    require_inner_extents(call, dims[a_rank - 1], b_dims[MAX(b_rank - 2, 0)]);
    int rank = MAX(a_rank - 2, 0);
    if (!kit_broadcast_dims(call, &rank, dims, MAX(b_rank - 2, 0), b_dims))
        return;
    if (a_rank > 1)
        dims[rank++] = kit_input_dim(call, 0, -2);
    if (b_rank > 1)
        dims[rank++] = b_dims[b_rank - 1];
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void infer_matmul(graft_call *call)
{
    infer_product(call, PLAIN_B);
}

static void infer_qlinear_matmul(graft_call *call)
{
    infer_product(call, QLINEAR_B);
}

static graft_ints batch_axes(graft_ints shape)
{
    return (graft_ints){shape.items, MAX(shape.count - 2, 0)};
}

/* y += a b over all batches. The elements are of any wide type. */
static void multiply_batches(graft_call *call, int b_input, graft_dtype wide, factors a, factors b, double *y)
{
    graft_ints a_shape = kit_input_shape(call, 0), b_shape = kit_input_shape(call, b_input),
               batch = graft_call_shape(call, 0);
    if (graft_call_failed(call) || element_count(batch) == 0)
        return;
    product_size size = {.rows = a_shape.count > 1 ? a_shape.items[a_shape.count - 2] : 1,
                         .columns = b_shape.count > 1 ? b_shape.items[b_shape.count - 1] : 1,
                         .depth = a_shape.items[a_shape.count - 1]};
    batch.count = MAX(batch_axes(a_shape).count, batch_axes(b_shape).count);
    if (b_shape.count <= 2) {
        size.rows *= element_count(batch);
        batch.count = 0;
    }
    kit_walk w;
    kit_walk_start(&w, batch);
    int left = kit_walk_add_broadcast(&w, batch_axes(a_shape)), right = kit_walk_add_broadcast(&w, batch_axes(b_shape));
    kit_walk_coalesce(&w);
    int last = --w.rank;
    for (int64_t i = 0, count = element_count(batch); i < count; i += w.shape[last], kit_walk_next(&w)) {
        products line = dense_products(size, factors_from(a, w.at[left] * size.rows * size.depth),
                                       factors_from(b, w.at[right] * size.depth * size.columns),
                                       y + i * size.rows * size.columns, w.shape[last]);
        line.steps.a *= w.strides[left][last];
        line.steps.b *= w.strides[right][last];
        add_wide_products(call, wide, &line);
    }
}

static void compute_matmul(graft_call *call)
{
    graft_dtype wide = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    factors a = input_factors(call, 0), b = input_factors(call, 1);
    multiply_batches(call, PLAIN_B, wide, a, b, zeroed_output(call, 0, wide));
}

/* Sums of eight-bit products are exact in double. */
static const double *centred_product(graft_call *call, int b_input, int b_zero_point)
{
    const double *a = centred_input(call, 0, 2, -2), *b = centred_input(call, b_input, b_zero_point, -1);
    double *sums = scratch_tensor(call, graft_call_shape(call, 0));
    multiply_batches(call, b_input, GRAFT_FLOAT64, double_factors(a), double_factors(b), sums);
    return sums;
}

static void compute_matmul_integer(graft_call *call)
{
    store_integer_sums(call, centred_product(call, PLAIN_B, 3));
}

static void compute_qlinear_matmul(graft_call *call)
{
    bool has_vector = kit_input_rank(call, 0) == 1 || kit_input_rank(call, QLINEAR_B) == 1;
    if (has_vector && (element_count(kit_input_shape(call, 1)) != 1 || element_count(kit_input_shape(call, 4)) != 1))
        graft_call_uncovered(call, "several scales in a product with a vector");
    store_requantized(call, centred_product(call, QLINEAR_B, 5), graft_call_shape(call, 0), -2, -1);
}

static void infer_gemm(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    int a_flipped = graft_node_int(node, "transA") != 0, b_flipped = graft_node_int(node, "transB") != 0;
    if (!kit_expect_rank(call, 0, 2, 2) || !kit_expect_rank(call, 1, 2, 2))
        return;
    require_inner_extents(call, kit_input_dim(call, 0, !a_flipped), kit_input_dim(call, 1, b_flipped));
    graft_dim dims[] = {kit_input_dim(call, 0, a_flipped), kit_input_dim(call, 1, !b_flipped)};
    if (kit_expect_broadcasts_to(call, 2, 2, dims))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, 2, dims);
}

static void compute_gemm(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    graft_dtype wide = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    double alpha = graft_node_float(node, "alpha"), beta = kit_input(call, 2) ? graft_node_float(node, "beta") : 0;
    if (wide != GRAFT_FLOAT64 && (alpha != 1 || (beta != 0 && beta != 1)))
        graft_call_uncovered(call, "scaling integers by alpha or beta");
    factors a = input_factors(call, 0), b = input_factors(call, 1);
    const void *c = beta != 0 ? kit_read_broadcast(call, 2, wide) : NULL;
    void *y = zeroed_output(call, 0, wide);
    if (!y)
        return;

    bool a_flipped = graft_node_int(node, "transA") != 0, b_flipped = graft_node_int(node, "transB") != 0;
    graft_ints shape = graft_call_shape(call, 0);
    product_size size = {shape.items[0], shape.items[1], kit_input_shape(call, 0).items[!a_flipped]};
    products product = dense_products(size, a, b, y, 1);
    if (a_flipped)
        product.a = (matrix){a, 1, size.rows};
    if (b_flipped)
        product.b = (matrix){b, 1, size.depth};
    add_wide_products(call, wide, &product);
    for (int64_t i = 0; i < size.rows * size.columns; i++) {
        if (wide == GRAFT_FLOAT64)
            ((double *)y)[i] = alpha * ((double *)y)[i] + (c ? beta * ((const double *)c)[i] : 0);
        else if (c)
            ((uint64_t *)y)[i] += ((const uint64_t *)c)[i];
    }
}

static void infer_det(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (!kit_expect_rank(call, 0, 2, GRAFT_MAX_RANK) || rank < 0)
        return;
    kit_expect_equal(call, "sides", dims[rank - 2], dims[rank - 1]);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank - 2, dims);
}

/* Gaussian elimination with partial pivoting, in place. */
static double determinant(double *m, int64_t n)
{
    double result = 1;
    for (int64_t k = 0; k < n; k++) {
        double *row = m + k * n, *best = row;
        for (double *other = row + n; other < m + n * n; other += n)
            if (fabs(other[k]) > fabs(best[k]) || isnan(other[k]))
                best = other;
        for (int64_t j = k; j < n; j++) {
            double displaced = row[j];
            row[j] = best[j];
            best[j] = displaced;
        }
        result *= best == row ? row[k] : -row[k];
        for (double *other = row + n; row[k] != 0 && other < m + n * n; other += n) {
            double factor = other[k] / row[k];
            for (int64_t j = k + 1; j < n; j++)
                other[j] -= factor * row[j];
        }
    }
    return result;
}

static void compute_det(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0);
    double *x = spread_input(call, 0, shape, -1), *y = real_output(call, 0);
    int64_t side = shape.items[shape.count - 1];
    if (!y || !graft_call_charge(call, (double)element_count(shape) * (double)side / 2))
        return;
    for (int64_t i = 0, count = element_count(batch_axes(shape)); i < count; i++)
        y[i] = determinant(x + i * side * side, side);
}

/* The products that ONNX Runtime's optimiser writes. They have inference, but no kernels. */

/* The dims of an operand of FusedMatMul, with its matrices transposed if that attribute says so. */
static int factor_dims(graft_call *call, int input, const char *transposes, graft_dim *dims)
{
    int rank = kit_copy_input_dims(call, input, dims);
    if (rank >= 2 && graft_node_int(graft_call_node(call), transposes)) {
        dims[rank - 2] = kit_input_dim(call, input, -1);
        dims[rank - 1] = kit_input_dim(call, input, -2);
    }
    return rank;
}

static void infer_fused_matmul(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    graft_dim a[GRAFT_MAX_RANK], b[GRAFT_MAX_RANK];
    int a_rank = factor_dims(call, 0, "transA", a), b_rank = factor_dims(call, 1, "transB", b);
    if (a_rank < 2 || b_rank < 2)
        return;
    int rank = MAX(a_rank, b_rank), batch_rank = a_rank - 2;
    if (graft_node_int(node, "transBatchA") || graft_node_int(node, "transBatchB")) {
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, NULL);
        return;
    }
    graft_dim rows = a[a_rank - 2];
    if (!kit_broadcast_dims(call, &batch_rank, a, b_rank - 2, b))
        return;
    a[rank - 2] = rows;
    a[rank - 1] = b[b_rank - 1];
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, a);
}

#define FUSED_MATMUL                                                                                                   \
    "1 (A: T, B: T) <alpha: float = 1, transA: int = 0, transB: int = 0, transBatchA: int = 0, "                       \
    "transBatchB: int = 0> -> (Y: T) T = float16|float|double|bfloat16"

#define FUSED_GEMM                                                                                                     \
    "1 (A: T, B: T, C?: T) <activation?: string, activation_alpha?: float, activation_beta?: float, "                  \
    "activation_gamma?: float, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0> -> (Y: T) "        \
    "T = float16|float|double"

#define DYNAMIC_QUANTIZE_MATMUL                                                                                        \
    "1 (A: float, B: Q, b_scale: float, b_zero_point?: Q, bias?: float) -> (Y: float) Q = int8|uint8"

#define MATMUL_INTEGER_TO_FLOAT                                                                                        \
    "1 (A: P, B: Q, a_scale: float, b_scale: float, a_zero_point?: P, b_zero_point?: Q, "                              \
    "bias?: float) -> (Y: float) P = int8|uint8, Q = int8|uint8"

// clang-format off
FAMILY(matrix,
    OP(MatMul,        GRAFT_OP_WEIGHTED_SUM, infer_matmul,         compute_matmul, .map_axes = map_matmul,
       .count_multiply_adds = count_matmul),
    OP(MatMulInteger, 0,                     infer_matmul,         compute_matmul_integer,
       .count_multiply_adds = count_matmul),
    OP(QLinearMatMul, 0,                     infer_qlinear_matmul, compute_qlinear_matmul,
       .count_multiply_adds = count_matmul),
    OP(Gemm,          GRAFT_OP_WEIGHTED_SUM, infer_gemm,           compute_gemm, .map_axes = map_gemm,
       .count_multiply_adds = count_gemm),
    OP(Det,           0,                     infer_det,            compute_det, .map_axes = map_det));

DOMAIN_FAMILY(microsoft_matrix, "com.microsoft", 1,
    KIT_OP("DynamicQuantizeMatMul", DYNAMIC_QUANTIZE_MATMUL, 0, infer_matmul,
           .count_multiply_adds = count_matmul),
    KIT_OP("FusedGemm",             FUSED_GEMM,              0, infer_gemm,
           .count_multiply_adds = count_gemm),
    KIT_OP("FusedMatMul",           FUSED_MATMUL,            0, infer_fused_matmul,
           .count_multiply_adds = count_gemm),
    KIT_OP("MatMulIntegerToFloat",  MATMUL_INTEGER_TO_FLOAT, 0, infer_matmul,
           .count_multiply_adds = count_matmul));
