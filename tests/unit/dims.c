/* Dims and types: known normal forms, and random expressions checked against their values. */
#include "core/base/shape/shape.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define N graft_dim_of
#define ADD graft_dim_add
#define SUB graft_dim_sub
#define MUL graft_dim_mul
#define DIV graft_dim_div
#define LEAST graft_dim_min
#define MOST graft_dim_max
#define BROADCAST graft_dim_broadcast
#define assert_text(dim, text) assert_string_equal(graft_dim_text(dim), text)
#define assert_same(a, b) assert_true(graft_dim_equal(a, b))

static struct shapes *shapes;
static graft_dim a, b, c;

static int set_up(void **state G_GNUC_UNUSED)
{
    shapes = shapes_new();
    c = dim_named(shapes, "c");
    b = dim_named(shapes, "b");
    a = dim_named(shapes, "a");
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    shapes_free(shapes);
    return 0;
}

static void polynomials_have_one_form(void **state G_GNUC_UNUSED)
{
    assert_text(ADD(b, ADD(a, b)), "a + 2*b");
    assert_text(MUL(SUB(a, b), ADD(b, a)), "a*a - b*b");
    assert_same(SUB(ADD(a, N(3)), a), N(3));
    assert_same(dim_named(shapes, "a"), a);
    assert_false(graft_dim_equal(dim_new_input(shapes, "a"), a));
    assert_false(graft_dim_equal(graft_dim_unknown(), graft_dim_unknown()));
}

static void quotients_simplify(void **state G_GNUC_UNUSED)
{
    assert_text(DIV(MUL(N(6), MUL(a, b)), MUL(N(2), a)), "3*b");
    assert_text(DIV(MUL(ADD(a, b), MUL(N(64), c)), MUL(N(8), ADD(b, a))), "8*c");
    assert_text(DIV(ADD(DIV(ADD(a, N(1)), N(2)), N(1)), N(2)), "(a + 3)/4");
    assert_text(DIV(ADD(MUL(N(4), a), N(7)), N(2)), "2*a + 3");
    assert_text(DIV(MUL(a, b), MUL(a, c)), "b/c");
    assert_same(DIV(N(-7), N(2)), N(-4));
    assert_true(graft_dim_is_unknown(DIV(a, N(0))));
    assert_true(graft_dim_is_unknown(DIV(N(INT64_MIN), N(-1))));
}

static void choices_simplify(void **state G_GNUC_UNUSED)
{
    assert_same(LEAST(a, ADD(a, b)), a);
    assert_same(LEAST(a, N(INT64_MAX)), a);
    assert_same(MOST(DIV(a, N(2)), a), a);
    assert_text(LEAST(LEAST(N(9), a), N(5)), "min(a, 5)");
    assert_same(BROADCAST(LEAST(a, N(512)), a), a);
    assert_same(BROADCAST(ADD(a, b), LEAST(ADD(a, b), N(512))), ADD(a, b));
    assert_same(BROADCAST(a, BROADCAST(b, a)), BROADCAST(a, b));
    assert_same(BROADCAST(graft_dim_unknown(), N(3)), N(3));
    assert_text(BROADCAST(a, ADD(a, b)), "broadcast(a, a + b)");
}

static void proofs_allow_for_zero(void **state G_GNUC_UNUSED)
{
    assert_false(graft_dim_at_most(N(1), a));
    assert_false(graft_dim_at_most(a, MUL(a, b)));
    assert_false(graft_dim_differ(a, MUL(N(2), a)));
    assert_true(graft_dim_differ(MUL(N(2), a), ADD(MUL(N(2), b), N(1))));
    assert_true(graft_dim_at_most(MUL(N(7), DIV(a, N(7))), a));
}

static void growth_ends_in_unknown(void **state G_GNUC_UNUSED)
{
    graft_dim power = ADD(a, b), nest = a;
    for (int i = 0; i < 100; i++) {
        power = MUL(power, power);
        nest = ADD(LEAST(nest, c), DIV(nest, b));
    }
    assert_true(graft_dim_is_unknown(power));
    assert_true(graft_dim_is_unknown(nest));
    assert_true(graft_dim_is_unknown(MUL(MUL(a, N(INT64_MAX)), N(2))));
}

static void costs_and_depths(void **state G_GNUC_UNUSED)
{
    graft_dim derived = dim_new_derived(shapes, 2);
    graft_dim rising[] = {N(5), a, MUL(ADD(a, b), c), DIV(a, N(2)), derived, graft_dim_unknown()};
    for (size_t i = 1; i < G_N_ELEMENTS(rising); i++)
        assert_true(dim_cost(rising[i - 1]) < dim_cost(rising[i]));
    assert_int_equal(dim_depth(LEAST(a, ADD(derived, b))), 2);
}

static void types_are_interned(void **state G_GNUC_UNUSED)
{
    const graft_type *x = type_tensor(shapes, GRAFT_FLOAT32, 2, (graft_dim[]){a, N(3)});
    const graft_type *y = type_tensor(shapes, GRAFT_FLOAT32, 2, (graft_dim[]){b, N(3)});
    assert_ptr_equal(x, type_tensor(shapes, GRAFT_FLOAT32, 2, graft_type_dims(x)));
    assert_string_equal(graft_type_text(x), "float[a,3]");
    const graft_type *pair = type_with_parts(shapes, GRAFT_KIND_SEQUENCE, NULL, (const graft_type *[]){x, y}, 2);
    assert_string_equal(graft_type_text(pair), "seq(float[?,3])");
    assert_ptr_equal(graft_type_part(pair, 1), y);
    const graft_type *empty = type_with_parts(shapes, GRAFT_KIND_SEQUENCE, x, NULL, 0);
    assert_int_equal(graft_type_part_count(type_either(shapes, pair, empty)), -1);
    assert_null(type_either(shapes, x, pair));
}

/* A point gives a, b and c each one of these sizes. */
static const int64_t sizes[] = {0, 1, 2, 3, 7};
enum { SIZES = G_N_ELEMENTS(sizes), POINTS = SIZES * SIZES * SIZES, POOL = 24, ROUNDS = 500, LARGEST = 1 << 16 };
#define UNDEFINED INT64_MIN

static int64_t apply(graft_dim_form form, int64_t x, int64_t y)
{
    if (x == UNDEFINED || y == UNDEFINED)
        return UNDEFINED;
    switch (form) {
    case GRAFT_DIM_SUM:
        return x + y;
    case GRAFT_DIM_PRODUCT:
        return x * y;
    case GRAFT_DIM_QUOTIENT:
        return y == 0 ? UNDEFINED : x / y - (x % y != 0 && (x < 0) != (y < 0));
    case GRAFT_DIM_MIN:
        return MIN(x, y);
    case GRAFT_DIM_MAX:
        return MAX(x, y);
    default:
        return x < 0 || y < 0 || (x != y && x != 1 && y != 1) ? UNDEFINED : x == 1 ? y : x;
    }
}

static int64_t evaluate(graft_dim dim, int point)
{
    graft_dim_form form = graft_dim_form_of(dim);
    if (form == GRAFT_DIM_NUMBER)
        return dim.size;
    if (form == GRAFT_DIM_INPUT)
        return sizes[point / (dim.expr == a.expr ? 1 : dim.expr == b.expr ? SIZES : SIZES * SIZES) % SIZES];
    int64_t value = evaluate(graft_dim_operand(dim, 0), point);
    for (int i = 1; i < graft_dim_operand_count(dim); i++)
        value = apply(form, value, evaluate(graft_dim_operand(dim, i), point));
    return value;
}

/* A dim, and what the steps that made it give at each point. */
struct sample {
    graft_dim dim;
    int64_t values[POINTS];
};

static struct sample combine(graft_dim_form form, const struct sample *x, const struct sample *y)
{
    static graft_dim (*const operations[])(graft_dim, graft_dim) = {ADD, MUL, DIV, LEAST, MOST, BROADCAST};
    struct sample result = {.dim = operations[form - GRAFT_DIM_SUM](x->dim, y->dim)};
    for (int point = 0; point < POINTS; point++) {
        int64_t value = apply(form, x->values[point], y->values[point]);
        result.values[point] = value < -LARGEST || value > LARGEST ? UNDEFINED : value;
        if (result.values[point] != UNDEFINED && !graft_dim_is_unknown(result.dim))
            assert_int_equal(evaluate(result.dim, point), value);
    }
    return result;
}

static int check_proofs(const struct sample *x, const struct sample *y)
{
    bool at_most = graft_dim_at_most(x->dim, y->dim), differ = graft_dim_differ(x->dim, y->dim);
    for (int point = 0; point < POINTS; point++) {
        if (x->values[point] == UNDEFINED || y->values[point] == UNDEFINED)
            continue;
        assert_true(!at_most || x->values[point] <= y->values[point]);
        assert_true(!differ || x->values[point] != y->values[point]);
    }
    return x->dim.expr && y->dim.expr && (at_most || differ);
}

static void random_expressions_keep_their_values(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int proofs = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct sample pool[POOL];
        graft_dim seeds[] = {a, b, c, N(-1), N(g_rand_int_range(random, 2, 5)), N(g_rand_int_range(random, -4, 9))};
        int count = 0;
        for (; count < (int)G_N_ELEMENTS(seeds); count++) {
            pool[count].dim = seeds[count];
            for (int point = 0; point < POINTS; point++)
                pool[count].values[point] = evaluate(seeds[count], point);
        }
        for (; count < POOL; count++) {
            graft_dim_form form = g_rand_int_range(random, GRAFT_DIM_SUM, GRAFT_DIM_BROADCAST + 1);
            int left = g_rand_int_range(random, 0, count), right = g_rand_int_range(random, 0, count);
            pool[count] = combine(form, &pool[left], &pool[right]);
            for (int other = 0; other < count; other++)
                proofs += check_proofs(&pool[count], &pool[other]) + check_proofs(&pool[other], &pool[count]);
        }
    }
    assert_true(proofs > 10 * ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(polynomials_have_one_form), cmocka_unit_test(quotients_simplify),
        cmocka_unit_test(choices_simplify),          cmocka_unit_test(proofs_allow_for_zero),
        cmocka_unit_test(growth_ends_in_unknown),    cmocka_unit_test(costs_and_depths),
        cmocka_unit_test(types_are_interned),        cmocka_unit_test(random_expressions_keep_their_values),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
