#include "plugins/rules/evaluate.h"

#include <math.h>

/* "FILE:LINE:COLUMN: message". The caller frees it. */
static char *at_place(const struct expr *where, const char *message)
{
    graft_error *error = NULL;
    graft_config_fail(where->place, where->offset, &error, "%s", message);
    char *text = g_strdup(graft_error_message(error));
    graft_error_free(error);
    return text;
}

struct datum reject(struct run *run, const struct expr *where, const char *wanted, struct datum found)
{
    static const char *const sorts[] = {"absent",     "not known",     "a condition",
                                        "an integer", "a real number", "a string",
                                        "a list",     "a value",       "an attribute of another kind"};
    if (run->stopped)
        return NOTHING;
    run->stopped = true;
    if (found.sort == SORT_NOTHING || found.sort == SORT_UNKNOWN || found.integer.expr) {
        graft_decline(run->match, "'%s' needs %s, but that is %s", graft_config_text(where->place), wanted,
                      found.integer.expr ? "known only at run time" : sorts[found.sort]);
        return NOTHING;
    }
    g_autofree char *message = g_strdup_printf("expected %s, not %s", wanted, sorts[found.sort]);
    g_autofree char *placed = at_place(where, message);
    graft_fail(run->match, "%s", placed);
    return NOTHING;
}

struct datum new_list(struct run *run, int64_t count, struct datum **items)
{
    if (count > MOST_ITEMS) {
        graft_decline(run->match, "a list would have more than %d items", MOST_ITEMS);
        run->stopped = true;
    }
    count = run->stopped ? 0 : MAX(count, 0);
    *items = graft_match_scratch(run->match, count, sizeof **items);
    return (struct datum){.sort = SORT_LIST, .items = *items, .count = (int)count};
}

static struct datum attr_item(const graft_attr *attr, int index)
{
    struct datum item = {.sort = SORT_TEXT, .text = graft_attr_string(attr, index).data};
    if (graft_attr_ints(attr).count)
        item = of_integer(graft_attr_ints(attr).items[index]);
    else if (graft_attr_floats(attr).count)
        item = REAL(graft_attr_floats(attr).items[index]);
    item.attr = attr;
    return item;
}

static struct datum of_attr(struct run *run, const graft_attr *attr)
{
    graft_attr_kind kind = graft_attr_kind_of(attr);
    struct datum datum = {.sort = attr ? SORT_OTHER : SORT_NOTHING}, *items;
    if (kind == GRAFT_ATTR_INT || kind == GRAFT_ATTR_FLOAT || kind == GRAFT_ATTR_STRING)
        return attr_item(attr, 0);
    if (kind == GRAFT_ATTR_TENSOR && graft_attr_tensor(attr, 0))
        datum = of_value(graft_patch_constant(run->patch, graft_attr_tensor(attr, 0)));
    if (kind == GRAFT_ATTR_INTS || kind == GRAFT_ATTR_FLOATS || kind == GRAFT_ATTR_STRINGS) {
        datum = new_list(run, graft_attr_count(attr), &items);
        for (int i = 0; i < datum.count; i++)
            items[i] = attr_item(attr, i);
    }
    datum.attr = attr;
    return datum;
}

static struct datum of_name(struct run *run, const struct name *name)
{
    if (name->flags & NAME_LOCAL)
        return run->locals[name->slot];
    if (name->flags & GRAFT_NAME_ATTR)
        return of_attr(run, graft_match_attr(run->match, name->text));
    if (!(name->flags & GRAFT_NAME_LIST))
        return of_value(graft_match_value(run->match, name->text));
    /* An omitted input may lie in the middle. */
    int count = graft_node_input_count(graft_match_node(run->match, name->text));
    while (count && !graft_match_item(run->match, name->text, count - 1))
        count--;
    struct datum *items, list = new_list(run, count, &items);
    for (int i = 0; i < list.count; i++)
        items[i] = of_value(graft_match_item(run->match, name->text, i));
    return list;
}

struct datum evaluate_operands(struct run *run, const struct expr *expr)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct datum));
    for (const struct expr *operand = expr->operands; operand && all->len <= MOST_ITEMS; operand = operand->next) {
        struct datum datum = evaluate(run, operand->form == FORM_SPREAD ? operand->operands : operand);
        if (operand->form != FORM_SPREAD)
            g_array_append_val(all, datum);
        else if (datum.sort == SORT_LIST)
            g_array_append_vals(all, datum.items, (guint)datum.count);
        else
            reject(run, operand, "a list", datum);
    }
    struct datum *items, list = new_list(run, all->len, &items);
    for (int i = 0; i < list.count; i++)
        items[i] = g_array_index(all, struct datum, i);
    return list;
}

static struct datum item_at(struct run *run, const struct expr *where, struct datum list, struct datum index)
{
    if (list.sort == SORT_VALUE)
        list = items_of(run, list.value);
    if (list.sort == SORT_UNKNOWN || index.sort == SORT_UNKNOWN || index.integer.expr)
        return UNKNOWN;
    if (list.sort != SORT_LIST)
        return reject(run, where, "a list", list);
    if (index.sort != SORT_INTEGER)
        return reject(run, where, "an integer", index);
    int64_t at = index.integer.size < 0 ? index.integer.size + list.count : index.integer.size;
    return at >= 0 && at < list.count ? list.items[at] : UNKNOWN;
}

static struct datum integer_arithmetic(enum form form, graft_dim a, graft_dim b)
{
    if (form == FORM_ADD || form == FORM_SUBTRACT)
        return of_dim(form == FORM_ADD ? graft_dim_add(a, b) : graft_dim_sub(a, b));
    if (form == FORM_MULTIPLY)
        return of_dim(graft_dim_mul(a, b));
    graft_dim quotient = graft_dim_div(a, b);
    return of_dim(form == FORM_FLOOR_DIVIDE ? quotient : graft_dim_sub(a, graft_dim_mul(quotient, b)));
}

static double real_arithmetic(enum form form, double x, double y)
{
    if (form == FORM_ADD || form == FORM_SUBTRACT)
        return form == FORM_ADD ? x + y : x - y;
    return form == FORM_MULTIPLY ? x * y : x / y;
}

static struct datum arithmetic(struct run *run, const struct expr *where, enum form form, struct datum a,
                               struct datum b)
{
    static const char *const ops[FORM_NEGATE] = {
        [FORM_ADD] = "Add", [FORM_SUBTRACT] = "Sub", [FORM_MULTIPLY] = "Mul", [FORM_DIVIDE] = "Div"};
    if (ops[form] && (a.sort == SORT_VALUE || b.sort == SORT_VALUE))
        return build_plain(run, where, ops[form], (struct datum[]){a, b}, 2);
    if (a.sort == SORT_UNKNOWN || b.sort == SORT_UNKNOWN)
        return UNKNOWN;
    if (a.sort == SORT_INTEGER && b.sort == SORT_INTEGER && form != FORM_DIVIDE)
        return integer_arithmetic(form, a.integer, b.integer);
    if (!ops[form])
        return reject(run, where, "an integer", a.sort == SORT_INTEGER ? b : a);
    if (!is_number(a) || !is_number(b))
        return reject(run, where, "a number or a value", is_number(a) ? b : a);
    double result = real_arithmetic(form, as_real(a), as_real(b));
    return is_fixed_number(a) && is_fixed_number(b) && isfinite(result) ? REAL(result) : UNKNOWN;
}

/* A truth, or unknown. */
static struct datum evaluate_condition(struct run *run, const struct expr *expr)
{
    struct datum datum = evaluate(run, expr);
    if (datum.sort != SORT_TRUTH && datum.sort != SORT_UNKNOWN)
        reject(run, expr, "a condition", datum);
    return datum.sort == SORT_TRUTH ? datum : UNKNOWN;
}

/* What is not known stays so under `not`: a rule fires only on what is proven. */
static struct datum logic(struct run *run, const struct expr *expr)
{
    struct datum a = evaluate_condition(run, expr->operands);
    if (expr->form == FORM_NOT)
        return a.sort == SORT_TRUTH ? TRUTH(!a.truth) : a;
    bool decisive = expr->form == FORM_OR;
    if (a.sort == SORT_TRUTH && a.truth == decisive)
        return a;
    struct datum b = evaluate_condition(run, expr->operands->next);
    return a.sort == SORT_TRUTH || (b.sort == SORT_TRUTH && b.truth == decisive) ? b : UNKNOWN;
}

static struct datum call_function(struct run *run, const struct expr *call)
{
    const struct function *function = call->function;
    if (!function->apply) {
        struct datum choice = evaluate_condition(run, call->operands);
        const struct expr *first = call->operands->next;
        if (choice.sort != SORT_TRUTH)
            return UNKNOWN;
        return evaluate(run, choice.truth ? first : first->next);
    }
    struct datum arguments = evaluate_operands(run, call);
    for (int i = 0; i < arguments.count; i++) {
        struct datum argument = arguments.items[i];
        char wanted = function->takes[i];
        if (wanted == '?')
            continue;
        if (argument.sort == SORT_UNKNOWN || (wanted != '*' && wanted != 'v' && argument.integer.expr))
            return UNKNOWN;
        if (wanted == 'v' && argument.sort != SORT_VALUE)
            return reject(run, call, "a value", argument);
        if (wanted == 'n' && !is_number(argument))
            return reject(run, call, "a number", argument);
        if (wanted == 'i' && argument.sort != SORT_INTEGER)
            return reject(run, call, "an integer", argument);
    }
    return run->stopped ? NOTHING : function->apply(run, call, arguments.items);
}

static struct datum evaluate_operator(struct run *run, const struct expr *expr)
{
    struct datum a = evaluate(run, expr->operands);
    if (expr->form == FORM_NEGATE)
        return a.sort == SORT_VALUE ? build_plain(run, expr, "Neg", &a, 1)
                                    : arithmetic(run, expr, FORM_SUBTRACT, of_integer(0), a);
    struct datum b = evaluate(run, expr->operands->next);
    if (expr->form == FORM_INDEX)
        return item_at(run, expr, a, b);
    return expr->form <= FORM_IN ? compare(run, expr, a, b) : arithmetic(run, expr, expr->form, a, b);
}

struct datum evaluate(struct run *run, const struct expr *expr)
{
    switch (run->stopped ? FORM_NOTHING : expr->form) {
    case FORM_NOTHING:
        return NOTHING;
    case FORM_INTEGER:
        return of_integer(expr->integer);
    case FORM_REAL:
        return REAL(expr->real);
    case FORM_TEXT:
        return (struct datum){.sort = SORT_TEXT, .text = expr->text};
    case FORM_NAME:
        return of_name(run, expr->name);
    case FORM_OUTPUT:
        return of_value(graft_node_output(graft_match_node(run->match, expr->name->text), (int)expr->integer));
    case FORM_LIST:
        return evaluate_operands(run, expr);
    case FORM_OP: {
        struct datum *outputs = graft_match_scratch(run->match, expr->integer + 1, sizeof *outputs);
        build_op(run, expr, NULL, outputs, (int)expr->integer + 1);
        return outputs[expr->integer];
    }
    case FORM_FUNCTION:
        return call_function(run, expr);
    case FORM_NOT:
    case FORM_OR:
    case FORM_AND:
        return logic(run, expr);
    default:
        return evaluate_operator(run, expr);
    }
}

/* The first part between `and`s that is false, or unknown, as the whole condition is. */
static const struct expr *unmet_part(struct run *run, const struct expr *condition, struct datum whole)
{
    while (condition->form == FORM_AND) {
        struct datum left = evaluate_condition(run, condition->operands);
        condition = left.sort == whole.sort && !left.truth ? condition->operands : condition->operands->next;
    }
    return condition;
}

static void require(struct run *run, const struct expr *condition)
{
    struct datum holds = evaluate_condition(run, condition);
    if (run->stopped || holds.truth)
        return;
    const char *text = graft_config_text(condition->place);
    const char *verdict = holds.sort == SORT_TRUTH ? "does not hold" : "cannot be proven";
    if (condition->form != FORM_AND)
        graft_decline(run->match, "'%s' %s", text, verdict);
    else
        graft_decline(run->match, "'%s' %s, at '%s'", text, verdict, unmet_part(run, condition, holds)->source);
    run->stopped = true;
}

static void replace(struct run *run, const struct expr *where, const graft_value *old, struct datum datum)
{
    if (datum.sort == SORT_NOTHING)
        reject(run, where, "a replacement", datum);
    const graft_value *value = as_value(run, where, datum, graft_value_dtype(old));
    if (old == graft_node_output(graft_match_root(run->match), 0))
        graft_patch_replace_root(run->patch, value);
    else
        graft_patch_replace(run->patch, old, value);
}

static void assign(struct run *run, const struct step *step, bool as_function)
{
    const graft_value *olds[MOST_TARGETS] = {0};
    struct datum results[MOST_TARGETS] = {0};
    int count = 0;
    for (const struct expr *target = step->targets; target; target = target->next, count++) {
        if (!target->name || (target->name->flags & NAME_LOCAL))
            continue;
        olds[count] = evaluate(run, target).value;
        if (as_function && !olds[count])
            reject(run, target, "each result", NOTHING);
    }
    if (count > 1 || (as_function && olds[0]))
        build_op(run, step->value, as_function ? olds : NULL, results, count);
    else
        results[0] = evaluate(run, step->value);
    count = 0;
    for (const struct expr *target = step->targets; target; target = target->next, count++) {
        if (olds[count])
            replace(run, step->value, olds[count], results[count]);
        else if (target->name && (target->name->flags & NAME_LOCAL))
            run->locals[target->name->slot] = results[count];
    }
}

graft_outcome apply_rule(const struct rule *rule, graft_match *match, graft_patch *patch)
{
    struct run run = {match, patch, graft_match_scratch(match, rule->local_count, sizeof(struct datum)), false};
    for (const struct step *step = rule->steps; step && !run.stopped; step = step->next) {
        if (step->targets)
            assign(&run, step, rule->as_function && !step->next);
        else
            require(&run, step->value);
    }
    return run.stopped ? GRAFT_DECLINED : GRAFT_REWRITTEN;
}
