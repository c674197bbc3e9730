#include "ranges.h"

#include <math.h>

#define OUTLIER 256.0
#define UNKNOWN_EXTENT 4096.0

/* A value that still grows after these sweeps is one that a loop accumulates. */
enum { SWEEPS_BEFORE_WIDENING = 2 };

static const struct range ordinary = {1, OUTLIER, FROM_CONSTANTS, 0};
static const struct range unit = {1, 1, FROM_CONSTANTS, 0};
static const struct range unbounded = {INFINITY, INFINITY, FROM_CONSTANTS, 0};

bool is_too_large(struct range range)
{
    return range.typical > OUTLIER || range.peak > graft_dtype_highest(GRAFT_FLOAT16) || range.flags & RANGE_INVERSE;
}

bool is_too_small(struct range range)
{
    return range.typical > 0 && range.typical < graft_dtype_smallest_normal(GRAFT_FLOAT16);
}

bool is_safe_divisor(struct range range)
{
    return range.origin == FROM_CONSTANTS || range.flags & (RANGE_COUNTED | RANGE_STATISTIC | RANGE_OFFSET);
}

/* Arithmetic on magnitudes. The origin and the flags are those of `a`. */

static struct range sized(struct range a, struct range size)
{
    return (struct range){size.typical, size.peak, a.origin, a.flags};
}

static struct range larger(struct range a, struct range b)
{
    return (struct range){fmax(a.typical, b.typical), fmax(a.peak, b.peak), a.origin, a.flags};
}

static double times(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

static struct range scaled(struct range a, double factor)
{
    return (struct range){times(a.typical, factor), times(a.peak, factor), a.origin, a.flags};
}

/* The outliers of two values are not expected to meet. */
static struct range product(struct range a, struct range b)
{
    double peak = fmax(times(a.peak, b.typical), times(a.typical, b.peak));
    return (struct range){times(a.typical, b.typical), peak, a.origin, a.flags};
}

static struct range power(struct range a, double exponent)
{
    return (struct range){pow(a.typical, exponent), pow(a.peak, exponent), a.origin, a.flags};
}

/* Constants */

struct tally {
    double squares;
    double lowest, highest; /* both start at zero */
    double least;           /* of the magnitudes that are not zero */
    int64_t count;
};

/* Float16 holds infinities and NaN. */
static bool tally_element(double element, void *data)
{
    struct tally *tally = data;
    double magnitude = fabs(element);
    if (!isfinite(element))
        return true;
    tally->count++;
    tally->squares += element * element;
    if (element < tally->lowest)
        tally->lowest = element;
    if (element > tally->highest)
        tally->highest = element;
    if (magnitude < tally->least && magnitude > 0)
        tally->least = magnitude;
    return true;
}

static struct range range_of_tally(const struct tally *tally)
{
    double typical = sqrt(tally->squares / (double)MAX(tally->count, 1));
    struct range range = {typical, fmax(tally->highest, -tally->lowest), FROM_CONSTANTS, 0};
    range.flags |= tally->least < graft_dtype_smallest_normal(GRAFT_FLOAT16) ? RANGE_TINY_PARTS : 0;
    range.flags |= (tally->highest > 0) != (tally->lowest < 0) ? RANGE_ONE_SIGN : 0;
    return range;
}

static struct tally tally_of(const graft_tensor *tensor)
{
    struct tally tally = {.least = INFINITY};
    graft_tensor_all(tensor, tally_element, &tally);
    return tally;
}

static struct range range_of_tensor(const graft_tensor *tensor)
{
    struct tally tally = tally_of(tensor);
    struct range range = range_of_tally(&tally);
    range.flags |= is_code_type(graft_tensor_dtype(tensor)) ? RANGE_QUANTIZED : 0;
    return range;
}

struct range range_of_attrs(const graft_node *node)
{
    struct tally tally = {.least = INFINITY};
    for (int i = 0; graft_node_attr_at(node, i); i++) {
        const graft_attr *attr = graft_node_attr_at(node, i);
        graft_floats numbers = graft_attr_floats(attr);
        for (int64_t k = 0; k < numbers.count; k++)
            tally_element(numbers.items[k], &tally);
        if (graft_attr_tensor(attr, 0))
            graft_tensor_all(graft_attr_tensor(attr, 0), tally_element, &tally);
    }
    return range_of_tally(&tally);
}

/* The table */

static void set_range(GHashTable *ranges, const graft_value *value, struct range range)
{
    g_hash_table_insert(ranges, (void *)value, g_memdup2(&range, sizeof range));
}

struct range range_of(GHashTable *ranges, const graft_value *value)
{
    const struct range *found = g_hash_table_lookup(ranges, value);
    if (found || !value)
        return found ? *found : (struct range){0};
    if (tensor_of(value)) {
        struct range range = range_of_tensor(tensor_of(value));
        set_range(ranges, value, range);
        return range;
    }
    struct range input = graft_value_dtype(value) == GRAFT_BOOL ? unit : ordinary;
    input.origin =
        graft_value_may_be_float(value) || is_code_type(graft_value_dtype(value)) ? FROM_INPUTS : FROM_INTEGERS;
    return input;
}

/* Nodes. Each function takes `all`, the operands as one, and gives the result. */

struct site {
    GHashTable *ranges;
    const graft_node *node;
    enum role role;
};

static struct range operand(const struct site *site, int input)
{
    bool is_data = is_data_operand(site->node, site->role, input);
    return range_of(site->ranges, is_data ? graft_node_input(site->node, input) : NULL);
}

/* A flag that says what a value is made of must hold for every operand but the constants. Exact values that are
 * computed from integers or codes count as such, whereas an activation that a mask multiplies stays an activation. */
static struct range all_operands(const struct site *site)
{
    struct range all = {0};
    unsigned every = ~0U, every_variable = ~0U, some = 0;
    for (int i = 0; i < graft_node_input_count(site->node); i++) {
        if (!is_data_operand(site->node, site->role, i))
            continue;
        struct range range = operand(site, i);
        all = larger(all, range);
        all.origin = MAX(all.origin, range.origin);
        every &= range.flags;
        every_variable &= range.origin == FROM_CONSTANTS ? ~0U : range.flags;
        some |= range.flags;
    }
    if (all.origin != FROM_CONSTANTS)
        all.flags = every_variable & (RANGE_COUNTED | RANGE_STATISTIC | RANGE_OFFSET | RANGE_INVERSE);
    if (site->role == ROLE_MOVE)
        all.flags |= (some & (RANGE_TINY_PARTS | RANGE_QUANTIZED | RANGE_BEST)) | (every & RANGE_ONE_SIGN);
    else if (all.origin != FROM_LAYERS)
        all.flags |= some & (RANGE_QUANTIZED | RANGE_COUNTED);
    return all;
}

static struct range with_flags(struct range range, unsigned flags)
{
    range.flags = flags;
    return range;
}

static double extent_or_guess(graft_dim dim)
{
    return graft_dim_is_static(dim) ? (double)dim.size : UNKNOWN_EXTENT;
}

/* How many terms go into each element of the result. */
static double count_terms(const struct site *site)
{
    const graft_value *x = graft_node_input(site->node, 0), *weights = graft_node_input(site->node, 1);
    if (graft_node_is(site->node, "Conv|ConvTranspose"))
        return extent_or_guess(graft_dim_div(graft_value_count(weights), graft_value_dim(weights, 0)));
    if (site->role == ROLE_LAYER || graft_node_is(site->node, "MatMul|Gemm"))
        return extent_or_guess(graft_value_dim(x, -1));
    if (site->role == ROLE_RUNNING_SUM || graft_node_is(site->node, "Einsum"))
        return extent_or_guess(graft_value_count(x));
    return extent_or_guess(graft_dim_div(graft_value_count(x), graft_value_count(graft_node_output(site->node, 0))));
}

/* Terms of both signs cancel, and the room for outliers takes what is left. A box filter, or a product of activations
 * over a whole image, is a sum like any other. */
static struct range after_layer(const struct site *site, struct range all)
{
    struct range x = operand(site, 0), weights = operand(site, 1), result = product(x, weights);
    bool has_weights = x.origin == FROM_CONSTANTS || weights.origin == FROM_CONSTANTS;
    bool has_one_sign = (x.flags | weights.flags) & RANGE_ONE_SIGN;
    double terms = count_terms(site);
    if (has_one_sign || (!has_weights && terms > UNKNOWN_EXTENT))
        result = scaled(result, terms);
    if (graft_node_is(site->node, "Gemm") && graft_node_knows(site->node, "alpha"))
        result = scaled(result, fabs(graft_node_float(site->node, "alpha")));
    if (has_weights && isinf(result.typical))
        result = ordinary;
    if (!is_too_small(scaled(result, sqrt(terms))))
        result = larger(result, ordinary);
    for (int i = 2; i < graft_node_input_count(site->node); i++)
        result = larger(result, operand(site, i));
    bool is_exact = all.origin == FROM_CONSTANTS || (all.origin == FROM_INTEGERS && has_one_sign);
    result.origin = is_exact ? all.origin : FROM_LAYERS;
    return with_flags(result, is_exact ? all.flags & RANGE_COUNTED : 0);
}

static bool has_offset(const struct site *site)
{
    for (int i = 0; i < graft_node_input_count(site->node); i++)
        if (graft_tensor_count(tensor_of(graft_node_input(site->node, i))) == 1 && operand(site, i).peak >= 1 / OUTLIER)
            return true;
    return false;
}

static struct range after_addition(const struct site *site, struct range all)
{
    all.typical = 0;
    for (int i = 0; i < graft_node_input_count(site->node); i++)
        all.typical = hypot(all.typical, operand(site, i).typical);
    all.peak = fmax(all.peak, all.typical);
    return with_flags(all, (all.flags & ~(unsigned)RANGE_OFFSET) | (has_offset(site) ? RANGE_OFFSET : 0));
}

/* A sum over its count, or a value over its norm, is ordinary. A mask over either is still a mask. */
static struct range normalized(struct range all, struct range x, double divisor)
{
    struct range quotient = isinf(divisor) ? ordinary : larger(scaled(x, 1 / fmax(divisor, 1)), ordinary);
    return with_flags(sized(all, quotient), all.flags & (RANGE_COUNTED | RANGE_STATISTIC));
}

/* The magnitudes of an inverse are those of the statistic that it inverts. */
static struct range after_product(const struct site *site, struct range all)
{
    struct range a = operand(site, 0), b = operand(site, 1);
    if (all.flags & RANGE_INVERSE)
        return sized(all, a.flags & RANGE_INVERSE ? a : b);
    if (a.flags & RANGE_INVERSE)
        return normalized(all, b, a.typical);
    if (b.flags & RANGE_INVERSE)
        return normalized(all, a, b.typical);
    return sized(all, product(a, b));
}

static struct range quotient(struct range all, struct range x, struct range divisor)
{
    if (!is_safe_divisor(divisor))
        return with_flags(sized(all, unbounded), 0);
    if (x.origin == FROM_CONSTANTS && divisor.flags & RANGE_STATISTIC)
        return with_flags(sized(all, divisor), RANGE_INVERSE);
    return normalized(all, x, divisor.typical);
}

static struct range after_division(const struct site *site, struct range all)
{
    const graft_tensor *constant = tensor_of(graft_node_input(site->node, 1));
    if (!constant)
        return quotient(all, operand(site, 0), operand(site, 1));
    double least = tally_of(constant).least;
    return sized(all, scaled(operand(site, 0), isinf(least) ? 1 : 1 / least));
}

static struct range after_power(const struct site *site, struct range all)
{
    double exponent = exponent_of(site->node);
    if (exponent < 0)
        return quotient(all, unit, power(all, -exponent));
    return power(all, exponent);
}

/* Reads a limit of a Clip, whichever way the opset gives it. */
static double limit_of(const graft_node *clip, const char *name, double absent)
{
    return graft_node_has(clip, name) && graft_node_knows(clip, name) ? graft_node_float(clip, name) : absent;
}

/* A limit beyond zero, such as an upper one of 1e9, makes nothing larger. */
static struct range after_clamp(const struct site *site, struct range all)
{
    const graft_node *node = site->node;
    double low = -INFINITY, high = INFINITY;
    struct range result = {0};
    if (graft_node_is(node, "Clip")) {
        low = limit_of(node, "min", low);
        high = limit_of(node, "max", high);
    }
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_tensor *known = graft_value_known(graft_node_input(node, i));
        if (graft_tensor_count(known) != 1 || (i == 0 && graft_node_is(node, "Clip")))
            result = larger(result, operand(site, i));
        else if (graft_node_is(node, "Max"))
            low = fmax(low, graft_tensor_float(known, 0));
        else if (graft_node_is(node, "Min"))
            high = fmin(high, graft_tensor_float(known, 0));
    }
    double least = fmax(fmax(low, -high), 0), most = fmax(fabs(low), fabs(high));
    result = sized(all, larger(result, scaled(unit, least)));
    result.typical = fmin(result.typical, most);
    result.peak = fmin(result.peak, most);
    return with_flags(result, (all.flags & ~(unsigned)RANGE_OFFSET) | (least >= 1 / OUTLIER ? RANGE_OFFSET : 0));
}

static struct range after_reduction(const struct site *site, struct range all)
{
    if (site->role == ROLE_SUM_OF_SQUARES)
        all = power(all, 2);
    if (site->role != ROLE_MEAN && site->role != ROLE_EXTREME)
        all = scaled(all, count_terms(site));
    if (graft_node_is(site->node, "ReduceL2"))
        all = power(all, 0.5);
    bool counts = all.origin == FROM_INTEGERS && site->role != ROLE_MEAN && site->role != ROLE_EXTREME;
    unsigned flags = counts ? RANGE_COUNTED : all.flags & RANGE_COUNTED;
    return with_flags(all, site->role == ROLE_RUNNING_SUM ? flags : flags | RANGE_STATISTIC);
}

static struct range after_cast(const struct site *site, struct range all)
{
    graft_dtype from = graft_value_dtype(graft_node_input(site->node, 0));
    all.flags |= graft_dtype_is_integer(from) && !is_code_type(from) ? RANGE_COUNTED : 0;
    all.flags |= operand(site, 0).flags & (RANGE_TINY_PARTS | RANGE_ONE_SIGN | RANGE_QUANTIZED | RANGE_BEST);
    return all;
}

static struct range after_move(const struct site *site, struct range all)
{
    /* What is picked from constants at run time is no constant. */
    if (graft_node_is(site->node, "Gather|GatherElements|GatherND|Where") && all.origin == FROM_CONSTANTS)
        all.origin = FROM_INTEGERS;
    struct range fill = range_of_attrs(site->node);
    all.flags |= fill.flags & RANGE_TINY_PARTS;
    return larger(all, fill);
}

static struct range after_normalization(const struct site *site, struct range all)
{
    struct range scale = operand(site, 1), result = sized(all, ordinary);
    return with_flags(scale.origin == FROM_CONSTANTS ? larger(result, product(ordinary, scale)) : result, 0);
}

static struct range made_by(enum origin origin, struct range size, unsigned flags)
{
    return (struct range){size.typical, size.peak, origin, flags};
}

static struct range after_plain_op(const struct site *site, struct range all)
{
    if (graft_node_is(site->node, "Range"))
        return made_by(MAX(all.origin, FROM_INTEGERS), all, RANGE_COUNTED);
    /* A large attribute is a factor or a shift, unless it is a threshold. */
    struct range attrs = range_of_attrs(site->node);
    if (is_too_large(attrs) && site->role != ROLE_SELECT)
        all = larger(all, attrs);
    return with_flags(all, all.flags & ~(unsigned)RANGE_OFFSET);
}

static struct range result_of(const struct site *site)
{
    struct range all = all_operands(site);
    switch (site->role) {
    case ROLE_SHAPE:
        return made_by(FROM_INTEGERS, scaled(ordinary, UNKNOWN_EXTENT), 0);
    case ROLE_MOVE:
        return after_move(site, all);
    case ROLE_CAST:
        return after_cast(site, all);
    case ROLE_LAYER:
        return after_layer(site, all);
    case ROLE_TABLE:
        return made_by(FROM_LAYERS, all, 0);
    case ROLE_ATTENTION:
        return made_by(FROM_LAYERS, larger(ordinary, operand(site, 2)), 0);
    case ROLE_ADD:
        return after_addition(site, all);
    case ROLE_MULTIPLY:
        return after_product(site, all);
    case ROLE_DIVIDE:
        return after_division(site, all);
    case ROLE_POWER:
        return after_power(site, all);
    case ROLE_CLAMP:
        return after_clamp(site, all);
    case ROLE_SATURATE:
        return made_by(all.origin, unit, 0);
    case ROLE_ANGLE:
        return made_by(all.origin, graft_node_is(site->node, "Tan") ? unbounded : unit, 0);
    case ROLE_SOFTMAX:
        return made_by(all.origin, graft_node_is(site->node, "Softmax") ? unit : larger(all, ordinary), 0);
    case ROLE_GROW:
        return made_by(all.origin, unbounded, 0);
    case ROLE_LOGARITHM:
        return made_by(all.origin, ordinary, all.flags & RANGE_COUNTED);
    case ROLE_NORMALIZE:
        return after_normalization(site, all);
    case ROLE_SUM:
    case ROLE_SUM_OF_SQUARES:
    case ROLE_MEAN:
    case ROLE_EXTREME:
    case ROLE_RUNNING_SUM:
        return after_reduction(site, all);
    case ROLE_QUANTIZE:
        return made_by(all.origin, ordinary, RANGE_QUANTIZED);
    case ROLE_UNKNOWN:
    case ROLE_FLOAT32_ONLY:
        return made_by(MAX(all.origin, FROM_INPUTS), larger(all, ordinary), all.flags & RANGE_COUNTED);
    default:
        return after_plain_op(site, all);
    }
}

static void estimate_node(GHashTable *ranges, const graft_node *node, enum role role)
{
    struct range result = result_of(&(struct site){ranges, node, role});
    for (int i = 0; i < graft_node_output_count(node); i++) {
        const graft_value *output = graft_node_output(node, i);
        struct range range = result;
        if (graft_value_known(output)) {
            range = range_of_tensor(graft_value_known(output));
            range.flags |= result.flags & RANGE_QUANTIZED;
        } else if (graft_value_dtype(output) == GRAFT_BOOL) {
            range = made_by(result.origin == FROM_LAYERS ? FROM_LAYERS : FROM_INTEGERS, unit, 0);
        } else if (role == ROLE_SELECT && !graft_value_may_be_float(output)) {
            range = made_by(result.origin, ordinary, graft_node_is(node, "TopK|NonMaxSuppression") ? RANGE_BEST : 0);
        }
        if (output)
            set_range(ranges, output, range);
    }
}

/* The target of links holds what any of them brings. It only ever grows, so the sweeps end. Returns whether it did. */
static bool follow_link(GHashTable *ranges, const struct flow_step *link, bool widens)
{
    struct range brought = range_of(ranges, link->from);
    const struct range *old = g_hash_table_lookup(ranges, link->to);
    struct range joined = brought;
    if (old) {
        const unsigned of_any = RANGE_COUNTED | RANGE_INVERSE | RANGE_TINY_PARTS | RANGE_QUANTIZED | RANGE_BEST;
        bool grows = brought.typical > old->typical || brought.peak > old->peak;
        joined = larger(*old, grows && widens ? unbounded : brought);
        joined.origin = MAX(old->origin, brought.origin);
        joined.flags = (old->flags & brought.flags) | ((old->flags | brought.flags) & of_any);
        if (!grows && joined.origin == old->origin && joined.flags == old->flags)
            return false;
    }
    set_range(ranges, link->to, joined);
    return true;
}

GHashTable *estimate_ranges(const GArray *flow)
{
    GHashTable *ranges = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool changed = true;
    for (int sweep = 0; changed; sweep++) {
        changed = false;
        for (guint i = 0; i < flow->len; i++) {
            const struct flow_step *step = &g_array_index(flow, struct flow_step, i);
            if (!step->node)
                changed |= follow_link(ranges, step, sweep >= SWEEPS_BEFORE_WIDENING);
            else if (step->role != ROLE_NESTED)
                estimate_node(ranges, step->node, step->role);
        }
    }
    return ranges;
}
