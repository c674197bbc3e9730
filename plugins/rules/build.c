/* Staging what an expression says: constants, attributes and ops. */
#include "plugins/rules/evaluate.h"

#include <graft/kit/values.h>
#include <math.h>

/* A number or a list of numbers, in the form that the patch takes. */
struct numbers {
    int64_t count;
    int64_t *integers; /* NULL if any is real */
    double *reals;
};

static bool read_numbers(struct run *run, const struct expr *where, struct datum datum, struct numbers *numbers)
{
    const struct datum *items = datum.sort == SORT_LIST ? datum.items : &datum;
    numbers->count = datum.sort == SORT_LIST ? datum.count : 1;
    numbers->integers = graft_match_scratch(run->match, numbers->count, sizeof(int64_t));
    numbers->reals = graft_match_scratch(run->match, numbers->count, sizeof(double));
    for (int i = 0; i < numbers->count; i++) {
        if (!is_fixed_number(items[i]))
            reject(run, where, "a number", items[i]);
        numbers->reals[i] = as_real(items[i]);
        if (items[i].sort == SORT_REAL)
            numbers->integers = NULL;
        else if (numbers->integers)
            numbers->integers[i] = items[i].integer.size;
    }
    return !run->stopped;
}

/* The patch gives NULL once it has a reason to decline or fail, and keeps that reason. */
static const graft_value *staged(struct run *run, const graft_value *value)
{
    run->stopped |= !value;
    return value;
}

const graft_value *as_value(struct run *run, const struct expr *where, struct datum datum, graft_dtype dtype)
{
    struct numbers numbers;
    if (datum.sort == SORT_VALUE || datum.sort == SORT_NOTHING || !read_numbers(run, where, datum, &numbers))
        return datum.value;
    graft_ints shape = {&numbers.count, datum.sort == SORT_LIST};
    if (numbers.integers)
        return staged(run, graft_patch_tensor(run->patch, dtype, shape, GRAFT_INT64, numbers.integers));
    for (int i = 0; i < numbers.count && graft_dtype_is_integer(dtype); i++)
        if (numbers.reals[i] != floor(numbers.reals[i]))
            graft_decline(run->match, "%g is not a value of %s", numbers.reals[i], graft_dtype_name(dtype));
    return staged(run, graft_patch_tensor(run->patch, dtype, shape, GRAFT_FLOAT64, numbers.reals));
}

static graft_dtype natural_dtype(struct datum datum)
{
    bool is_real = datum.sort == SORT_REAL;
    for (int i = 0; i < datum.count; i++)
        is_real |= datum.items[i].sort == SORT_REAL;
    return is_real ? GRAFT_FLOAT32 : GRAFT_INT64;
}

/* Values go first, because the numbers among the inputs take their types. */
static graft_draft *start(struct run *run, const struct expr *where, const char *op, const struct datum *inputs,
                          int count, bool *constant)
{
    const graft_value **values = graft_match_scratch(run->match, count, sizeof(void *));
    for (int i = 0; i < count; i++) {
        values[i] = inputs[i].value;
        *constant &= !values[i] || graft_value_constant(values[i]);
    }
    graft_draft *draft = graft_patch_node(run->patch, op, values, count);
    for (int i = 0; i < count; i++)
        if (!values[i])
            graft_draft_set_input(
                draft, i, as_value(run, where, inputs[i], graft_draft_input_dtype(draft, i, natural_dtype(inputs[i]))));
    return draft;
}

static void set_attribute(struct run *run, graft_draft *draft, const struct expr *attr, bool *constant)
{
    struct datum datum = evaluate(run, attr);
    struct numbers numbers;
    bool is_list = datum.sort == SORT_LIST;
    if (datum.sort == SORT_NOTHING || (datum.attr && attr->form == FORM_NAME && !(attr->name->flags & NAME_LOCAL))) {
        graft_draft_set_attr(draft, attr->label, datum.attr);
    } else if (datum.sort == SORT_VALUE) {
        *constant &= graft_value_constant(datum.value) != NULL;
        graft_draft_set_operand(draft, attr->label, datum.value);
    } else if (datum.sort == SORT_TEXT) {
        graft_draft_set_string(draft, attr->label, datum.text);
    } else if (datum.sort == SORT_TRUTH) {
        graft_draft_set_int(draft, attr->label, datum.truth);
    } else if (!read_numbers(run, attr, datum, &numbers)) {
        return;
    } else if (is_list && numbers.integers) {
        graft_draft_set_ints(draft, attr->label, (graft_ints){numbers.integers, numbers.count});
    } else if (is_list) {
        graft_draft_set_floats(draft, attr->label, (graft_floats){numbers.reals, numbers.count});
    } else if (numbers.integers) {
        graft_draft_set_int(draft, attr->label, numbers.integers[0]);
    } else {
        graft_draft_set_float(draft, attr->label, numbers.reals[0]);
    }
}

static bool has_constant_settings(const graft_node *node)
{
    bool constant = true;
    for (int i = 1; i < graft_node_input_count(node); i++)
        constant &= !graft_node_input(node, i) || graft_value_constant(graft_node_input(node, i));
    return constant;
}

void build_op(struct run *run, const struct expr *op, const graft_value *const *outlined, struct datum *outputs,
              int count)
{
    struct datum inputs = evaluate_operands(run, op);
    bool fold = !outlined;
    graft_draft *draft = start(run, op, op->text, inputs.items, inputs.count, &fold);
    if (op->attrs_from) {
        const graft_node *node = graft_match_node(run->match, op->attrs_from->text);
        graft_draft_set_attrs_of(draft, node);
        fold &= has_constant_settings(node); /* an attribute may be one of its inputs */
    }
    for (const struct expr *attr = op->attrs; attr; attr = attr->next)
        set_attribute(run, draft, attr, &fold);
    graft_draft_set_output_count(draft, count);
    if (outlined)
        graft_draft_outline(draft, outlined);
    const graft_value **values = graft_match_scratch(run->match, count, sizeof(void *));
    kit_outputs_or_folds(run->match, run->patch, draft, op->text, fold, values, count);
    for (int i = 0; i < count; i++)
        outputs[i] = of_value(staged(run, values[i]));
}

struct datum build_plain(struct run *run, const struct expr *where, const char *op, const struct datum *inputs,
                         int count)
{
    for (int i = 0; i < count; i++)
        if (inputs[i].sort == SORT_NOTHING)
            return reject(run, where, "an operand", inputs[i]);
    bool fold = true;
    graft_draft *draft = start(run, where, op, inputs, count, &fold);
    return of_value(staged(run, fold ? graft_draft_fold(draft, 0) : graft_draft_output(draft, 0)));
}
