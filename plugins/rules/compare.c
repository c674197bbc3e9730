/* Comparisons. Each is true, false or unknown. */
#include "plugins/rules/evaluate.h"

static bool holds(enum form form, double a, double b)
{
    switch (form) {
    case FORM_EQUAL:
        return a == b;
    case FORM_UNEQUAL:
        return a != b;
    case FORM_AT_MOST:
        return a <= b;
    case FORM_AT_LEAST:
        return a >= b;
    case FORM_LESS:
        return a < b;
    default:
        return a > b;
    }
}

static enum form mirrored(enum form form)
{
    static const enum form mirrors[FORM_IN] = {
        [FORM_EQUAL] = FORM_EQUAL,      [FORM_UNEQUAL] = FORM_UNEQUAL, [FORM_AT_MOST] = FORM_AT_LEAST,
        [FORM_AT_LEAST] = FORM_AT_MOST, [FORM_LESS] = FORM_GREATER,    [FORM_GREATER] = FORM_LESS};
    return mirrors[form];
}

static struct datum proven(bool yes, bool no)
{
    return yes || no ? TRUTH(yes) : UNKNOWN;
}

static struct datum compare_dims(enum form form, graft_dim a, graft_dim b)
{
    if (form == FORM_EQUAL)
        return proven(graft_dim_equal(a, b), graft_dim_differ(a, b));
    if (form == FORM_UNEQUAL)
        return proven(graft_dim_differ(a, b), graft_dim_equal(a, b));
    if (form == FORM_AT_LEAST || form == FORM_GREATER)
        return compare_dims(mirrored(form), b, a);
    bool at_most = graft_dim_at_most(a, b), at_least = graft_dim_at_most(b, a), differ = graft_dim_differ(a, b);
    return form == FORM_AT_MOST ? proven(at_most, at_least && differ) : proven(at_most && differ, at_least);
}

/* 0.1 is meant to equal what a model can store of it. */
static double rounded_to(graft_dtype dtype, double number)
{
    double element[2];
    if (graft_dtype_is_float(dtype) && graft_dtype_convert(GRAFT_FLOAT64, &number, dtype, element, 1))
        graft_dtype_convert(dtype, element, GRAFT_FLOAT64, &number, 1);
    return number;
}

static struct datum compare_numbers(enum form form, struct datum a, struct datum b)
{
    if (a.sort == SORT_INTEGER && b.sort == SORT_INTEGER)
        return compare_dims(form, a.integer, b.integer);
    if (!is_fixed_number(a) || !is_fixed_number(b))
        return UNKNOWN;
    graft_dtype dtype =
        graft_attr_floats(a.attr).count || graft_attr_floats(b.attr).count ? GRAFT_FLOAT32 : GRAFT_FLOAT64;
    return TRUTH(holds(form, rounded_to(dtype, as_real(a)), rounded_to(dtype, as_real(b))));
}

struct bound {
    enum form form;
    double number;
};

static bool is_within(double element, void *data)
{
    const struct bound *bound = data;
    return holds(bound->form, element, bound->number);
}

static struct datum compare_elements(enum form form, const graft_value *value, struct datum number)
{
    const graft_tensor *tensor = graft_value_known(value);
    if (!tensor || !is_fixed_number(number))
        return UNKNOWN;
    struct bound bound = {form, rounded_to(graft_tensor_dtype(tensor), as_real(number))};
    return TRUTH(graft_tensor_all(tensor, is_within, &bound));
}

static struct datum compare_values(struct run *run, const struct expr *where, enum form form, struct datum a,
                                   struct datum b)
{
    static const char *const ops[FORM_IN] = {[FORM_EQUAL] = "Equal",         [FORM_UNEQUAL] = "Equal",
                                             [FORM_AT_MOST] = "LessOrEqual", [FORM_AT_LEAST] = "GreaterOrEqual",
                                             [FORM_LESS] = "Less",           [FORM_GREATER] = "Greater"};
    if (a.value == b.value && (form == FORM_EQUAL || form == FORM_UNEQUAL))
        return TRUTH(form == FORM_EQUAL);
    if (!graft_value_constant(a.value) || !graft_value_constant(b.value))
        return UNKNOWN;
    struct datum each = build_plain(run, where, ops[form], (struct datum[]){a, b}, 2);
    return compare_elements(FORM_EQUAL, each.value, of_integer(form != FORM_UNEQUAL));
}

static struct datum relate(struct run *run, const struct expr *where, enum form form, struct datum a, struct datum b);

/* Only what is flat is compared, which bounds the time. */
static struct datum compare_lists(struct run *run, const struct expr *where, bool wants_equal, struct datum a,
                                  struct datum b)
{
    bool known = true, equal = a.count == b.count;
    for (int i = 0; equal && i < a.count; i++) {
        if (a.items[i].sort == SORT_LIST)
            return reject(run, where, "a flat list", a.items[i]);
        struct datum same = relate(run, where, FORM_EQUAL, a.items[i], b.items[i]);
        known &= same.sort == SORT_TRUTH;
        equal = same.sort != SORT_TRUTH || same.truth;
    }
    return equal && !known ? UNKNOWN : TRUTH(equal == wants_equal);
}

static struct datum relate(struct run *run, const struct expr *where, enum form form, struct datum a, struct datum b)
{
    bool is_equality = form == FORM_EQUAL || form == FORM_UNEQUAL;
    if (a.sort < b.sort)
        return relate(run, where, mirrored(form), b, a);
    if (a.sort == SORT_UNKNOWN || b.sort == SORT_UNKNOWN)
        return UNKNOWN;
    if (b.sort == SORT_NOTHING)
        return is_equality ? TRUTH((a.sort == SORT_NOTHING) == (form == FORM_EQUAL)) : UNKNOWN;
    if (is_number(a) && is_number(b))
        return compare_numbers(form, a, b);
    if (a.sort == SORT_VALUE && is_number(b))
        return compare_elements(form, a.value, b);
    if (a.sort == SORT_VALUE && b.sort == SORT_VALUE)
        return compare_values(run, where, form, a, b);
    if (a.sort == SORT_VALUE && b.sort == SORT_LIST)
        return relate(run, where, form, items_of(run, a.value), b);
    if (a.sort == SORT_LIST && is_number(b)) {
        struct datum all = TRUTH(true);
        for (int i = 0; i < a.count && (all.truth || all.sort != SORT_TRUTH); i++) {
            struct datum one = a.items[i].sort == SORT_LIST ? reject(run, where, "a flat list", a.items[i])
                                                            : relate(run, where, form, a.items[i], b);
            all = one.truth ? all : one;
        }
        return all;
    }
    if (is_equality && a.sort == SORT_LIST && b.sort == SORT_LIST)
        return compare_lists(run, where, form == FORM_EQUAL, a, b);
    if (is_equality && a.sort == SORT_TEXT && b.sort == SORT_TEXT)
        return TRUTH(g_str_equal(a.text, b.text) == (form == FORM_EQUAL));
    return reject(run, where, "two things that can be compared so", a);
}

struct datum compare(struct run *run, const struct expr *where, struct datum a, struct datum b)
{
    if (where->form != FORM_IN)
        return relate(run, where, where->form, a, b);
    if (b.sort != SORT_LIST)
        return b.sort == SORT_UNKNOWN ? b : reject(run, where, "a list", b);
    struct datum found = TRUTH(false);
    for (int i = 0; i < b.count && !found.truth; i++) {
        struct datum same = relate(run, where, FORM_EQUAL, a, b.items[i]);
        found = same.sort == SORT_TRUTH && !same.truth ? found : same;
    }
    return found;
}
