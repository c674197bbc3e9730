/* A pass with options.
 *   x^n = x * x * ..., by repeated squaring, for a whole n from 2 to `max-exponent`
 *   x^-n = (1 / x)^n, if `negative` is set */
#include <graft/plugin.h>
#include <math.h>

enum { HIGHEST_EXPONENT = 64 };

static const graft_value *power(graft_patch *patch, const graft_value *x, int n)
{
    if (n == 1)
        return x;
    const graft_value *half = power(patch, x, n / 2);
    const graft_value *square = graft_patch_binary(patch, "Mul", half, half);
    return n % 2 ? graft_patch_binary(patch, "Mul", square, x) : square;
}

static graft_outcome unroll(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_tensor *exponent = graft_match_tensor(match, "n");
    if (graft_value_dtype(x) != GRAFT_FLOAT32 && graft_value_dtype(x) != GRAFT_FLOAT64)
        return graft_decline(match, "x is neither float nor double");
    /* An exponent with axes could broadcast x to another shape. */
    if (graft_tensor_shape(exponent).count != 0)
        return graft_decline(match, "the exponent is not a scalar");

    double n = graft_tensor_float(exponent, 0);
    double most = (double)graft_config_int(graft_match_option(match, "max-exponent"));
    if (n != floor(n) || fabs(n) < 2 || fabs(n) > most)
        return graft_decline(match, "the exponent %g is not a whole number from 2 to %g", n, most);
    if (n < 0 && !graft_config_bool(graft_match_option(match, "negative")))
        return graft_decline(match, "the exponent is negative");

    const graft_value *base = n < 0 ? graft_patch_unary(patch, "Reciprocal", x) : x;
    return graft_patch_replace_root(patch, power(patch, base, (int)fabs(n)));
}

/* The runtime has checked the options' types. This refuses a value before any model is read. */
static bool check_options(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *most = graft_config_get(options, "max-exponent");
    return (graft_config_int(most) >= 2 && graft_config_int(most) <= HIGHEST_EXPONENT) ||
           graft_config_fail(most, 0, error, "max-exponent must be from 2 to %d", HIGHEST_EXPONENT);
}

GRAFT_PASS_PLUGIN("unroll-power", .summary = "Turns Pow with a small whole exponent into Muls",
                  .promise = GRAFT_PROMISE_ROUNDING, .rules = GRAFT_RULES(GRAFT_RULE("Pow(x, n:const)", unroll)),
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "max-exponent", .type = GRAFT_OPTION_INT,
                                                        .fallback = "4", .summary = "The largest exponent to unroll"),
                                           GRAFT_OPTION(.name = "negative", .type = GRAFT_OPTION_BOOL,
                                                        .fallback = "false", .summary = "Unroll negative ones too")),
                  .configure = check_options, .run_after = GRAFT_NAMES("constant-folding"))
