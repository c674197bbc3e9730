#include "core/host/verify/feed.h"

#include "core/base/tensor/tensor.h"

#include <math.h>

enum { MOST_LANDMARKS = 8, SHRUNK_ABOVE = 12 };

struct noise {
    struct feed_style style;
    graft_dtype dtype;
    uint64_t seed;
    double landmarks[MOST_LANDMARKS]; /* the region's scalars: bounds and thresholds worth crossing */
    int landmark_count;
};

static uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

static double float_at(const struct noise *noise, uint64_t bits)
{
    double unit = ((double)(bits >> 40) + 0.5) / (1 << 23) - 1; /* in (-1, 1) */
    unsigned choice = bits & 15;
    if (noise->style.round == 2)
        return fabs(unit) * 2 + 0.125;
    if (noise->style.round == 0 && choice == 0 && !noise->style.avoids_ties)
        return 0;
    if (noise->style.round == 0)
        return unit * (choice < 4 ? 3 : 1.25);
    if (choice < 2 && noise->landmark_count)
        return copysign(1 + fabs(unit), unit) * noise->landmarks[(bits >> 4) % (unsigned)noise->landmark_count];
    if (choice < 5)
        return unit * 0.05;
    return unit * (choice < 12 || graft_dtype_bits(noise->dtype) < 32 ? 4 : 24);
}

static double integer_at(const struct noise *noise, uint64_t bits)
{
    double lowest = MAX(graft_dtype_lowest(noise->dtype), -128), highest = MIN(graft_dtype_highest(noise->dtype), 255);
    if (noise->style.integers != ANY_INTEGERS) {
        lowest = noise->style.integers == POSITIVE_INTEGERS;
        highest = MIN(highest, noise->style.integers == POSITIVE_INTEGERS ? 9 : 1);
    }
    return lowest + (double)((bits >> 8) % (uint64_t)(highest - lowest + 1));
}

static bool read_noise(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    enum { BLOCK = 512 };
    const struct noise *noise = data;
    bool is_float = graft_dtype_is_float(noise->dtype);
    double numbers[BLOCK], own[BLOCK];
    for (int64_t done = 0; done < count; done += BLOCK) {
        int64_t length = MIN(count - done, BLOCK);
        for (int64_t i = 0; i < length; i++) {
            uint64_t bits = scramble(noise->seed + (uint64_t)(first + done + i));
            if (is_float)
                numbers[i] = float_at(noise, bits);
            else if (noise->dtype == GRAFT_BOOL)
                numbers[i] = (double)((bits ^ (unsigned)noise->style.round) & 1);
            else
                numbers[i] = integer_at(noise, bits);
        }
        graft_dtype_convert(GRAFT_FLOAT64, numbers, noise->dtype, own, length);
        graft_dtype_convert(noise->dtype, own, as, (char *)buffer + (size_t)done * graft_dtype_size(as), length);
    }
    return true;
}

static const struct tensor_source noise_source = {.read = read_noise, .destroy = g_free};

static void find_landmarks(struct noise *noise, const struct region *region)
{
    for (guint i = 0; i < region->nodes->len; i++)
        for (int k = 0; k < graft_node_input_count(region->nodes->pdata[i]); k++) {
            const graft_tensor *constant = graft_value_constant(graft_node_input(region->nodes->pdata[i], k));
            double size = graft_tensor_count(constant) == 1 ? fabs(graft_tensor_float(constant, 0)) : 0;
            if (graft_dtype_is_float(graft_tensor_dtype(constant)) && size > 4 && size < 1e4 &&
                noise->landmark_count < MOST_LANDMARKS)
                noise->landmarks[noise->landmark_count++] = size;
        }
}

static graft_dim size_of_symbol(const struct feed *feed, graft_dim symbol, bool may_choose)
{
    static const int sizes[2][6] = {{2, 3, 5, 7, 4, 6}, {3, 4, 2, 5, 7, 1}};
    void *size = g_hash_table_lookup(feed->sizes, symbol.expr);
    if (!size && may_choose) {
        int own = sizes[feed->style.round % 2][g_hash_table_size(feed->sizes) % G_N_ELEMENTS(sizes[0])];
        bool is_unit = (int)g_hash_table_size(feed->sizes) + 1 == feed->style.unit_symbol;
        int usual = feed->style.common_size ? feed->style.common_size : own;
        size = GINT_TO_POINTER(is_unit ? 1 : usual);
        g_hash_table_insert(feed->sizes, (void *)symbol.expr, size);
    }
    return size ? graft_dim_of(GPOINTER_TO_INT(size)) : graft_dim_unknown();
}

static graft_dim combine(graft_dim_form form, graft_dim a, graft_dim b)
{
    switch (form) {
    case GRAFT_DIM_SUM:
        return graft_dim_add(a, b);
    case GRAFT_DIM_PRODUCT:
        return graft_dim_mul(a, b);
    case GRAFT_DIM_QUOTIENT:
        return graft_dim_div(a, b);
    case GRAFT_DIM_MIN:
        return graft_dim_min(a, b);
    case GRAFT_DIM_MAX:
        return graft_dim_max(a, b);
    default: /* sizes that do not broadcast are sizes at which the model does not run */
        if (graft_dim_is(a, 1))
            return b;
        return graft_dim_is(b, 1) || graft_dim_equal(a, b) ? a : graft_dim_unknown();
    }
}

static graft_dim size_of(const struct feed *feed, graft_dim dim, bool may_choose)
{
    graft_dim_form form = graft_dim_form_of(dim);
    if (form == GRAFT_DIM_INPUT || form == GRAFT_DIM_DERIVED)
        return size_of_symbol(feed, dim, may_choose);
    graft_dim size = dim;
    for (int i = 0; i < graft_dim_operand_count(dim); i++) {
        graft_dim operand = size_of(feed, graft_dim_operand(dim, i), may_choose);
        size = i ? combine(form, size, operand) : operand;
    }
    return size;
}

/* Equal extents stay equal, and odd ones odd. */
static int64_t shrunk_extent(struct feed *feed, int64_t extent, int axis, int rank)
{
    enum shrinking shrinking = feed->style.shrinking;
    bool shrinks = shrinking == SHRINK_TRAILING_AXES ? axis >= 2 : shrinking == SHRINK_LEADING_AXES && axis < rank - 1;
    if (!shrinks || extent <= SHRUNK_ABOVE)
        return extent;
    feed->shrunk = true;
    return 8 + extent % 4;
}

static graft_tensor *tensor_of_items(struct feed *feed, const graft_value *value, graft_ints shape)
{
    int64_t items[GRAFT_MAX_ITEMS];
    for (int64_t i = 0; i < shape_count(shape); i++) {
        graft_dim item = size_of(feed, graft_value_item(value, i), true);
        if (item.expr)
            return NULL;
        items[i] = item.size;
    }
    return graft_tensor_new(graft_value_dtype(value), shape, GRAFT_INT64, items);
}

static const char *add_tensor(struct feed *feed, const graft_value *value, struct noise noise)
{
    int64_t extents[GRAFT_MAX_RANK];
    graft_ints shape = {extents, graft_value_rank(value)};
    noise.dtype = graft_value_dtype(value);
    bool is_integer = graft_dtype_is_integer(noise.dtype);
    if (shape.count < 0 || !noise.dtype)
        return "the type or rank of an input is not known";
    if (!is_integer && !graft_dtype_is_float(noise.dtype) && noise.dtype != GRAFT_BOOL)
        return "an input does not hold numbers";
    for (int axis = 0; axis < shape.count; axis++) {
        graft_dim size = size_of(feed, graft_value_dim(value, axis), true);
        if (size.expr || size.size < 0)
            return "no sizes were found that suit the dynamic axes";
        extents[axis] = value->items ? size.size : shrunk_extent(feed, size.size, axis, (int)shape.count);
    }
    graft_tensor *tensor = graft_tensor_retain(graft_value_known(value));
    if (!tensor && value->items)
        tensor = tensor_of_items(feed, value, shape);
    feed->has_integers |= is_integer && !tensor;
    if (!tensor)
        tensor = tensor_new_lazy(noise.dtype, shape, &noise_source, g_memdup2(&noise, sizeof noise));
    if (!tensor)
        return "an input is too large";
    feed->elements += graft_tensor_count(tensor);
    g_ptr_array_add(feed->tensors, tensor);
    return NULL;
}

static void release_tensor(void *tensor)
{
    graft_tensor_release(tensor);
}

const char *feed_init(struct feed *feed, const struct region *region, struct feed_style style)
{
    *feed = (struct feed){.style = style,
                          .sizes = g_hash_table_new(NULL, NULL),
                          .tensors = g_ptr_array_new_with_free_func(release_tensor)};
    struct noise noise = {.style = style};
    find_landmarks(&noise, region);
    const char *refusal = NULL;
    for (guint i = 0; i < region->inputs->len && !refusal; i++) {
        noise.seed = scramble(i + 1 + ((uint64_t)style.sample << 32)) + scramble(style.seed);
        if (region->given && region->given->pdata[i])
            g_ptr_array_add(feed->tensors, graft_tensor_retain(region->given->pdata[i]));
        else
            refusal = add_tensor(feed, region->inputs->pdata[i], noise);
    }
    return refusal;
}

void feed_clear(struct feed *feed)
{
    g_hash_table_unref(feed->sizes);
    g_ptr_array_unref(feed->tensors);
}

bool feed_agrees(const struct feed *feed, const graft_value *value, const graft_tensor *tensor)
{
    graft_ints shape = graft_tensor_shape(tensor);
    for (int axis = 0; !feed->shrunk && axis < MIN(shape.count, graft_value_rank(value)); axis++)
        if (graft_dim_differ(size_of(feed, graft_value_dim(value, axis), false), graft_dim_of(shape.items[axis])))
            return false;
    return true;
}
