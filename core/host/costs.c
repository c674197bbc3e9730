#include "core/host/costs.h"

#include "core/host/pipeline/plan.h"
#include "core/ir/cost/cost.h"
#include "core/ir/infer/infer.h"

#include <graft/describe.h>
#include <math.h>

/* An axis that the file does not name is called "input[2]". */
static struct basis *basis_of_inputs(const graft_model *model)
{
    model_infer((graft_model *)model);
    struct basis *basis = basis_new();
    for (guint i = 0; i < model->main->inputs->len; i++) {
        const graft_value *input = model->main->inputs->pdata[i];
        for (int axis = 0; axis < graft_value_rank(input); axis++) {
            graft_dim dim = graft_value_dim(input, axis);
            if (graft_dim_form_of(dim) != GRAFT_DIM_INPUT)
                continue;
            g_autofree char *place = g_strdup_printf("%s[%d]", input->name, axis);
            basis_name(basis, dim, *graft_dim_text(dim) == '?' ? place : graft_dim_text(dim));
        }
    }
    return basis;
}

static json_t *describe_figure(struct basis *basis, const struct maximum *figure, const char *unit)
{
    double number;
    bool is_number = maximum_is_number(basis, figure, &number) && number < 0x1p63;
    g_autofree char *formula = maximum_formula(basis, figure), *text = maximum_text(basis, figure, unit);
    return json_pack("{so so sb so}", "value", is_number ? json_integer((json_int_t)ceil(number)) : json_null(),
                     "formula", text_to_json(formula), "exact", !figure->is_lower_bound, "text", text_to_json(text));
}

static json_t *describe_work(struct basis *basis, int64_t weight_bytes, const struct amount *multiply_adds)
{
    g_autofree struct maximum *figure = g_new0(struct maximum, 1);
    maximum_include(basis, figure, multiply_adds, 0);
    return json_pack("{sI so}", "weight_bytes", (json_int_t)weight_bytes, "multiply_adds",
                     describe_figure(basis, figure, ""));
}

json_t *describe_costs(const graft_model *model)
{
    struct basis *basis = basis_of_inputs(model);
    struct amount multiply_adds = {0};
    FOR_EACH_NODE(node, model->main)
        add_multiply_adds(basis, &multiply_adds, node);
    json_t *costs = describe_work(basis, model_weight_bytes(model), &multiply_adds);
    basis_free(basis);

    basis = basis_of_inputs(model);
    g_autofree struct maximum *peak = g_new0(struct maximum, 1);
    find_peak_memory(basis, peak, model);
    json_object_set_new(costs, "peak_activation_bytes", describe_figure(basis, peak, "B"));
    basis_free(basis);
    return costs;
}

static json_t *describe_part(const graft_model *model, const graft_node *const *nodes, size_t count)
{
    struct basis *basis = basis_of_inputs(model);
    struct amount multiply_adds = {0};
    for (size_t i = 0; i < count; i++)
        add_multiply_adds(basis, &multiply_adds, nodes[i]);
    json_t *costs = describe_work(basis, nodes_weight_bytes(nodes, count), &multiply_adds);
    basis_free(basis);
    return costs;
}

char *graft_costs_json(const graft_model *model, const graft_node *const *nodes, size_t count)
{
    json_auto_t *costs = nodes ? describe_part(model, nodes, count) : describe_costs(model);
    return json_dumps(costs, JSON_COMPACT);
}
