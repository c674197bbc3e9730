/* Shapes for operands. Blind draws seldom suit a product or a convolution, so the common ops have their own rules. */
#include "tools/check/site.h"
#include "tools/common/json.h"

#include <graft/op.h>

bool site_is(const struct site *site, const char *ops)
{
    size_t length = strlen(site->node->op);
    for (const char *at = ops; (at = strstr(at, site->node->op)); at += length)
        if ((at == ops || at[-1] == '|') && (!at[length] || at[length] == '|'))
            return true;
    return false;
}

struct form site_anchor(const struct site *site)
{
    struct form form;
    for (int i = 0; i < site->node->input_count; i++)
        if (site_form(site, i, &form))
            return form;
    return site->base;
}

static struct form vector(int64_t extent)
{
    return (struct form){.rank = 1, .extents = {extent}};
}

static struct form scalar(const struct site *site, int index)
{
    (void)site, (void)index;
    return (struct form){0};
}

static struct form per_channel(const struct site *site, int index)
{
    (void)index;
    struct form data = site_anchor(site);
    return vector(form_extent(&data, 1));
}

/* One operand of a matrix product, for the other. */
static struct form factor(const struct site *site, int index)
{
    struct generator *generator = site->generator;
    struct form other;
    if (!site_form(site, !index, &other))
        return site->base;
    int64_t inner = form_extent(&other, index || other.rank < 2 ? -1 : -2);
    int64_t outer = draw_chance(generator, 40) ? inner : draw_extent(generator);
    if (draw_chance(generator, 12))
        return vector(inner);
    struct form form = other;
    form.rank = draw_chance(generator, 50) ? MAX(other.rank - 2, 0) : 0;
    if (draw_chance(generator, 30))
        form = draw_broadcast(generator, &form);
    form_insert_axis(&form, form.rank, index ? inner : outer);
    form_insert_axis(&form, form.rank, index ? outer : inner);
    return form;
}

static struct form gemm_operand(const struct site *site, int index)
{
    struct form a, b;
    bool has_a = site_form(site, 0, &a), has_b = site_form(site, 1, &b);
    bool swaps_a = site_int(site, "transA", 0), swaps_b = site_int(site, "transB", 0);
    if (index == 2 && has_a && has_b) {
        struct form product = {.rank = 2, .extents = {form_extent(&a, swaps_a), form_extent(&b, !swaps_b)}};
        return draw_broadcast(site->generator, &product);
    }
    struct form form = {.rank = 2, .extents = {draw_extent(site->generator), draw_extent(site->generator)}};
    if (index == 0 && has_b)
        form.extents[!swaps_a] = form_extent(&b, swaps_b);
    if (index == 1 && has_a)
        form.extents[swaps_b] = form_extent(&a, !swaps_a);
    return form;
}

static struct form image(const struct site *site, int index)
{
    (void)index;
    struct form form = site->base, weights;
    while (form.rank < 3)
        form_insert_axis(&form, form.rank, draw_between(site->generator, 2, 4));
    if (site_form(site, 1, &weights) && weights.rank > 2) {
        form = weights;
        form.extents[1] *= site_int(site, "group", 1);
    }
    return form;
}

static struct form convolution_operand(const struct site *site, int index)
{
    struct generator *generator = site->generator;
    bool is_transposed = site_is(site, "ConvTranspose");
    int64_t group = CLAMP(site_int(site, "group", 1), 1, MOST_ELEMENTS);
    struct form form = site_anchor(site), weights;
    if (index == 2 && site_form(site, 1, &weights))
        return vector(is_transposed ? form_extent(&weights, 1) * group : form_extent(&weights, 0));
    /* As many features as the image is wide let a scale for one broadcast along the other. */
    int64_t channels = form_extent(&form, 1),
            features = draw_chance(generator, 30) ? form_extent(&form, -1) : draw_between(generator, 1, 3);
    form.extents[0] = is_transposed ? channels : features * group;
    form.extents[1] = is_transposed ? features : channels / group;
    const graft_tensor *kernel = site_setting(site, "kernel_shape");
    bool is_pointwise = draw_chance(generator, 35);
    for (int axis = 2; axis < form.rank; axis++) {
        int64_t drawn = is_pointwise ? 1 : draw_between(generator, 1, MIN(form.extents[axis], 3));
        form.extents[axis] = kernel ? MAX(graft_tensor_int(kernel, axis - 2), 0) : drawn;
    }
    return form;
}

static struct form quantization_parameter(const struct site *site, int index)
{
    struct form form = site_anchor(site), scale;
    if (index == 2 && site_form(site, 1, &scale))
        return scale;
    return draw_chance(site->generator, 60) ? scalar(site, index)
                                            : vector(form_extent(&form, site_int(site, "axis", 1)));
}

static struct form trailing_axes(const struct site *site, int index)
{
    (void)index;
    struct form form = site_anchor(site);
    int64_t axis = site_int(site, "axis", -1);
    for (axis += axis < 0 ? form.rank : 0; axis > 0 && form.rank; axis--)
        form_remove_axis(&form, 0);
    return draw_chance(site->generator, 80) ? form : draw_broadcast(site->generator, &form);
}

static struct form part(const struct site *site, int index)
{
    (void)index;
    struct form form = site_anchor(site);
    int64_t axis = site_int(site, "axis", 0);
    axis += axis < 0 ? form.rank : 0;
    if (axis >= 0 && axis < form.rank && draw_chance(site->generator, 50))
        form.extents[axis] = draw_extent(site->generator);
    return form;
}

/* For an op without a rule, such as a vendor's. Inference rejects what does not suit it. */
static struct form any_related(const struct site *site, int index)
{
    struct form form = site_anchor(site);
    switch (draw_index(site->generator, 8)) {
    case 0:
        return per_channel(site, index);
    case 1:
        return vector(
            form_extent(&form, draw_chance(site->generator, 60) ? -1 : draw_index(site->generator, (size_t)form.rank)));
    case 2:
        return factor(site, 1);
    case 3:
        return index == 1 ? convolution_operand(site, index) : draw_shape(site->generator);
    case 4:
    case 5:
        site_form(site, MAX(index - 1, 0), &form);
        return form;
    default:
        return draw_broadcast(site->generator, &form);
    }
}

static const struct {
    const char *ops;
    int first, last; /* inputs */
    struct form (*draw)(const struct site *site, int index);
} rules[] = {
    {"MatMul|MatMulInteger", 0, 1, factor},
    {"Gemm", 0, 2, gemm_operand},
    {"Conv|ConvInteger|MaxPool|AveragePool|LpPool|GlobalAveragePool|GlobalMaxPool|InstanceNormalization", 0, 0, image},
    {"Conv|ConvTranspose", 1, 2, convolution_operand},
    {"ConvInteger", 1, 1, convolution_operand},
    {"BatchNormalization|InstanceNormalization|GroupNormalization", 1, 4, per_channel},
    {"LayerNormalization|RMSNormalization", 1, 2, trailing_axes},
    {"QuantizeLinear|DequantizeLinear", 1, 2, quantization_parameter},
    {"Clip|Pad|Dropout|Trilu|ConvInteger|MatMulInteger", 1, 3, scalar},
    {"QLinearMatMul|QLinearConv", 1, 2, scalar},
    {"QLinearMatMul|QLinearConv", 4, 7, scalar},
    {"Range", 0, 2, scalar},
    {"Concat", 0, MOST_OPERANDS, part},
};

struct form draw_operand_shape(const struct site *site, int index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].first <= index && index <= rules[i].last && site_is(site, rules[i].ops))
            return rules[i].draw(site, index);
    struct form anchor = site_anchor(site);
    if (!site->node->input_count && draw_chance(site->generator, 75))
        return anchor;
    int64_t traits = number_at(json_object_get(site->generator->ops, site->node->op), "traits");
    if ((traits & GRAFT_OP_ELEMENTWISE) || !site->node->input_count)
        return draw_broadcast(site->generator, &anchor);
    return any_related(site, index);
}
