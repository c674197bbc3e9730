#include "core/host/costs.h"

#include "core/host/pipeline/plan.h"
#include "core/ir/cost/cost.h"

#include <graft/describe.h>
#include <math.h>

static json_t *describe_figure(const struct basis *basis, const struct maximum *figure, const char *unit)
{
    double number;
    bool is_number = maximum_is_number(basis, figure, &number) && number < 0x1p63;
    g_autofree char *formula = maximum_formula(basis, figure), *text = maximum_text(basis, figure, unit);
    return json_pack("{so so sb so}", "value", is_number ? json_integer((json_int_t)ceil(number)) : json_null(),
                     "formula", text_to_json(formula), "exact", maximum_is_exact(basis, figure), "text",
                     text_to_json(text));
}

static json_t *describe_work(const struct basis *basis, int64_t weight_bytes, const struct amount *multiply_adds)
{
    g_autofree struct maximum *figure = g_new0(struct maximum, 1);
    maximum_include(basis, figure, multiply_adds);
    return json_pack("{sI so}", "weight_bytes", (json_int_t)weight_bytes, "multiply_adds",
                     describe_figure(basis, figure, ""));
}

static json_t *describe_part(struct basis *basis, const graft_node *const *nodes)
{
    struct amount multiply_adds = {0};
    for (const graft_node *const *node = nodes; *node; node++)
        add_multiply_adds(basis, &multiply_adds, *node);
    return describe_work(basis, nodes_weight_bytes(nodes), &multiply_adds);
}

json_t *describe_costs(const graft_model *model, const graft_node *const *const *parts)
{
    struct basis *basis = basis_of_model((graft_model *)model);
    struct amount multiply_adds = {0};
    FOR_EACH_NODE(node, model->main)
        add_multiply_adds(basis, &multiply_adds, node);
    json_t *costs = describe_work(basis, model_weight_bytes(model), &multiply_adds);
    json_t *listed = parts ? json_array() : NULL;
    for (; parts && *parts; parts++)
        json_array_append_new(listed, describe_part(basis, *parts));
    g_autofree struct maximum *peak = g_new0(struct maximum, 1);
    find_peak_memory(basis, peak, model);
    json_object_update_new(
        costs, json_pack("{so so*}", "peak_activation_bytes", describe_figure(basis, peak, "B"), "parts", listed));
    basis_free(basis);
    return costs;
}

char *graft_costs_json(const graft_model *model, const graft_node *const *const *parts)
{
    json_auto_t *costs = describe_costs(model, parts);
    return json_dumps(costs, JSON_COMPACT);
}
