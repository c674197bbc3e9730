#include "tools/common/costs.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

#include <glib.h>
#include <graft/describe.h>

static const struct {
    const char *key, *name;
} kinds[COSTS] = {
    [COST_WEIGHTS] = {"weight_bytes", "weights"},
    [COST_MULTIPLY_ADDS] = {"multiply_adds", "multiply-adds"},
    [COST_ACTIVATIONS] = {"peak_activation_bytes", "peak activations"},
};

json_t *find_costs(const graft_model *model, const graft_node *const *const *parts)
{
    char *text = graft_costs_json(model, parts);
    json_t *costs = json_loads(text, 0, NULL);
    free(text);
    return costs;
}

const char *cost_name(enum cost cost)
{
    return kinds[cost].name;
}

char *cost_text(const json_t *costs, enum cost cost)
{
    const json_t *figure = json_object_get(costs, kinds[cost].key);
    if (json_is_integer(figure))
        return size_text(json_integer_value(figure));
    return figure ? g_strdup(text_at(figure, "text")) : NULL;
}
