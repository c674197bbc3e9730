/* GPTQ: rounds one input's weights after another, and lets those that are still to come make up for the error.
 *
 * With d = w - rounded(w) and H = mean(x x^T) = U^T U, where U is upper triangular, an output's mean square error is
 *
 *   d^T H d = sum over i of (U[i, i] d[i] + sum over k > i of U[i, k] d[k])^2
 *
 * So from the last input to the first, w[i] + sum over k > i of U[i, k] / U[i, i] d[k] is rounded. Inputs are sorted so
 * that the loudest go first. The scales stay as they are. Needs the Gram matrix from calibrate, and codes in blocks. */
#include "refining.h"

/* How many rows are finished one by one, between two matrix products. */
enum { PANEL = 48 };

static int by_mean_square(const void *a, const void *b, void *mean_squares)
{
    float first = ((const float *)mean_squares)[*(const int *)a],
          second = ((const float *)mean_squares)[*(const int *)b];
    return (first > second) - (first < second);
}

GRAFT_PER_CPU static void add_multiple(float *restrict to, float factor, const float *from, int64_t count)
{
    for (int64_t j = 0; j < count; j++)
        to[j] += factor * from[j];
}

/* The upper triangle of H in that order. Samples are few, so its diagonal is raised to rely less on their correlations:
 * by a share of the median mean square, which no outlier moves, and a tenth as much of each input's own. */
static float *damped_gram(const struct refinement *self, const int *order, float damping)
{
    int64_t size = self->layer.inputs;
    float *h = g_new0(float, (size_t)(size * size));
    float median = fmaxf(self->mean_squares[order[size / 2]], 1e-6F * self->mean_squares[order[size - 1]]);
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = i; j < size; j++)
            h[i * size + j] = self->gram[MIN(order[i], order[j]) * size + MAX(order[i], order[j])];
        h[i * size + i] += damping * (median + h[i * size + i] / 10);
    }
    return h;
}

/* Cholesky, in place. False unless the matrix is positive definite. */
static bool factorize(float *h, int64_t size)
{
    for (int64_t first = 0; first < size; first += PANEL) {
        int64_t end = MIN(first + PANEL, size);
        add_product(h + first * size + first, size, -1, (struct strided){h + first, 1, size}, h + first, size,
                    end - first, size - first, first, false);
        for (int64_t i = first; i < end; i++) {
            float *row = h + i * size;
            for (int64_t k = first; k < i; k++)
                add_multiple(row + i, -h[k * size + i], h + k * size + i, size - i);
            if (!(row[i] > 0) || isinf(row[i]))
                return false;
            float reciprocal = 1 / sqrtf(row[i]);
            for (int64_t j = i; j < size; j++)
                row[j] *= reciprocal;
        }
    }
    return true;
}

/* `errors` comes with the sums over the later inputs, and leaves with d. Returns this input's term of d^T H d. */
GRAFT_PER_CPU static double round_input(struct refinement *self, int64_t input, float pivot, float *restrict errors,
                                        float *restrict terms)
{
    int64_t n = self->layer.outputs, block = input / self->layer.format.block;
    float lowest = (float)lowest_code(&self->layer.format), highest = (float)self->layer.format.highest;
    const float *weights = self->weights + input * n, *scales = self->scales + block * n,
                *zeros = self->zero_points + block * n;
    float *restrict codes = self->codes + input * n;
    for (int64_t j = 0; j < n; j++) {
        float wanted = weights[j] + errors[j] / pivot;
        codes[j] = nearest_within(wanted / scales[j] + zeros[j], lowest, highest);
        float rounded = scales[j] * (codes[j] - zeros[j]);
        errors[j] = weights[j] - rounded;
        terms[j] = pivot * (wanted - rounded);
    }
    return dot(terms, terms, n);
}

static void round_in_turn(struct refinement *self, const int *order, const float *u)
{
    int64_t size = self->layer.inputs, n = self->layer.outputs;
    g_autofree float *errors = g_new0(float, (size_t)(size * n));
    g_autofree float *terms = g_new(float, n);
    self->codes = g_new(float, (size_t)(size * n));
    for (int64_t end = size, first; end > 0; end = first) {
        first = MAX(end - PANEL, 0);
        add_product(errors + first * n, n, 1, (struct strided){u + first * size + end, size, 1}, errors + end * n, n,
                    end - first, n, size - end, false);
        for (int64_t i = end - 1; i >= first; i--) {
            for (int64_t k = i + 1; k < end; k++)
                add_multiple(errors + i * n, u[i * size + k], errors + k * n, n);
            self->noise += round_input(self, order[i], u[i * size + i], errors + i * n, terms);
        }
    }
}

/* A layer whose data was always 0 keeps its codes. */
static void round_layer(struct refinement *self, const void *damping)
{
    g_autofree int *order = g_new(int, self->layer.inputs);
    for (int k = 0; k < self->layer.inputs; k++)
        order[k] = k;
    g_qsort_with_data(order, (int)self->layer.inputs, sizeof *order, by_mean_square, self->mean_squares);
    g_autofree float *h = damped_gram(self, order, *(const float *)damping);
    if (factorize(h, self->layer.inputs))
        round_in_turn(self, order, h);
}

static graft_outcome round_all(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    const float damping = (float)graft_config_float(graft_match_option(match, "damping"));
    return refine_layers(match, "rounding by GPTQ", true, round_layer, &damping);
}

static bool check_options(const graft_config *options, graft_promise *promise G_GNUC_UNUSED, graft_error **error)
{
    const graft_config *damping = graft_config_get(options, "damping");
    return graft_config_float(damping) > 0 || graft_config_fail(damping, 0, error, "the damping must be above 0");
}

GRAFT_PASS_PLUGIN("gptq", .summary = "Rounds weights so that their errors cancel on the samples", QUANTIZER_STEP,
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "damping", .type = GRAFT_OPTION_FLOAT,
                                                        .fallback = "0.1",
                                                        .summary = "The higher, the less it relies on the samples")),
                  .configure = check_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, round_all)),
                  .run_after = GRAFT_NAMES("round-weights", "search-scales"))
