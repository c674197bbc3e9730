/* Element conversion, and tensors in memory and lazy. */
#include "core/base/tensor/tensor.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static double decode(graft_dtype dtype, uint16_t code)
{
    double value = 0;
    assert_true(graft_dtype_convert(dtype, &code, GRAFT_FLOAT64, &value, 1));
    return value;
}

static uint64_t encode(graft_dtype dtype, double value)
{
    uint64_t code = 0;
    assert_true(graft_dtype_convert(GRAFT_FLOAT64, &value, dtype, &code, 1));
    return code;
}

/* One double to either side of a midpoint is where rounding twice goes wrong. */
static void every_narrow_float_rounds_once(void **state G_GNUC_UNUSED)
{
    const graft_dtype dtypes[] = {GRAFT_FLOAT16,    GRAFT_BFLOAT16,       GRAFT_FLOAT8E4M3FN, GRAFT_FLOAT8E4M3FNUZ,
                                  GRAFT_FLOAT8E5M2, GRAFT_FLOAT8E5M2FNUZ, GRAFT_FLOAT4E2M1};
    for (size_t i = 0; i < G_N_ELEMENTS(dtypes); i++) {
        graft_dtype dtype = dtypes[i];
        unsigned sign = 1U << (graft_dtype_bits(dtype) - 1);
        for (unsigned code = 0; decode(dtype, code) != graft_dtype_highest(dtype); code++) {
            double low = decode(dtype, code), high = decode(dtype, code + 1), middle = (low + high) / 2;
            assert_true(low < high);
            assert_int_equal(encode(dtype, low), code);
            assert_int_equal(encode(dtype, -high), sign | (code + 1));
            assert_int_equal(encode(dtype, nextafter(middle, 0)), code);
            assert_int_equal(encode(dtype, middle), code + code % 2);
            assert_int_equal(encode(dtype, nextafter(middle, INFINITY)), code + 1);
        }
        assert_true(decode(dtype, encode(dtype, 1) + 1) == 1 + graft_dtype_epsilon(dtype));
    }
}

static void values_past_the_range(void **state G_GNUC_UNUSED)
{
    assert_true(decode(GRAFT_FLOAT16, encode(GRAFT_FLOAT16, 65520)) == INFINITY);
    assert_true(decode(GRAFT_BFLOAT16, encode(GRAFT_BFLOAT16, -1e300)) == -INFINITY);
    assert_int_equal(encode(GRAFT_BFLOAT16, INFINITY), 0x7f80);
    assert_true(isnan(decode(GRAFT_FLOAT16, encode(GRAFT_FLOAT16, NAN))));
    assert_int_equal(encode(GRAFT_FLOAT8E4M3FN, 465), 0x7f);
    assert_int_equal(encode(GRAFT_FLOAT8E4M3FNUZ, -0.0), 0);
    assert_int_equal(encode(GRAFT_FLOAT8E5M2FNUZ, 1e9), 0x80);
    assert_int_equal(encode(GRAFT_FLOAT4E2M1, -100), 0xf);
    assert_int_equal(encode(GRAFT_FLOAT8E8M0, 2.9), 128);
    assert_int_equal(encode(GRAFT_NF4, 0.01), 7);
    assert_int_equal(encode(GRAFT_INT8, -1.9), 0xff);
    assert_int_equal(encode(GRAFT_INT4, -100), 8);
    assert_int_equal(encode(GRAFT_INT32, NAN), 0);
    assert_int_equal(encode(GRAFT_INT64, 1e30), INT64_MAX);
    assert_int_equal(encode(GRAFT_UINT64, -1), 0);
}

static void large_integers_round_once_and_wrap(void **state G_GNUC_UNUSED)
{
    int64_t value = -((INT64_C(1) << 60) + (INT64_C(1) << 36) + 1);
    float real;
    uint8_t byte;
    assert_true(graft_dtype_convert(GRAFT_INT64, &value, GRAFT_FLOAT32, &real, 1));
    assert_true(real == -(0x1p60F + 0x1p37F));
    assert_true(graft_dtype_convert(GRAFT_INT64, &value, GRAFT_UINT8, &byte, 1));
    assert_int_equal(byte, 255);
    assert_false(graft_dtype_convert(GRAFT_COMPLEX64, &value, GRAFT_FLOAT32, &real, 1));
    assert_false(graft_dtype_convert(GRAFT_UINT3, &value, GRAFT_UINT3, &byte, 1));
}

static void long_unaligned_runs_match_single_elements(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 1100 };
    static char source[COUNT * 8 + 1], target[COUNT * 8];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (char)g_rand_int(random);
    for (graft_dtype from = 1; from <= GRAFT_INT2; from++) {
        assert_int_equal(graft_dtype_from_name(graft_dtype_name(from)), from);
        for (graft_dtype to = 1; to <= GRAFT_INT2; to++) {
            if (from == to || !graft_dtype_convert(from, source + 1, to, target, COUNT))
                continue;
            for (size_t i = 0; i < COUNT; i++) {
                char one[8];
                graft_dtype_convert(from, source + 1 + i * graft_dtype_size(from), to, one, 1);
                assert_memory_equal(one, target + i * graft_dtype_size(to), graft_dtype_size(to));
            }
        }
    }
}

/* Element i is i. Counts what is read. */
static bool read_counting(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    *(int64_t *)data += count;
    for (int64_t i = 0; i < count; i++)
        graft_dtype_convert(GRAFT_INT64, &(int64_t){first + i}, as, (char *)buffer + i * graft_dtype_size(as), 1);
    return true;
}

static bool is_below(double element, void *limit)
{
    return element < *(double *)limit;
}

static void lazy_tensors_are_read_no_more_than_needed(void **state G_GNUC_UNUSED)
{
    static const struct tensor_source counting = {.read = read_counting};
    int64_t count = 100000, read = 0;
    graft_ints shape = {&count, 1};
    graft_tensor *lazy = tensor_new_lazy(GRAFT_INT32, shape, &counting, &read);
    assert_false(graft_tensor_all(lazy, is_below, &(double){5}));
    uint64_t sample = graft_tensor_sample_hash(lazy);
    assert_true(read < 200);

    int32_t *elements = g_new(int32_t, count);
    assert_false(graft_tensor_read(lazy, 1, count, GRAFT_INT32, elements));
    assert_true(graft_tensor_read(lazy, 0, count, GRAFT_INT32, elements));
    graft_tensor *copy = graft_tensor_new(GRAFT_INT32, shape, GRAFT_INT32, elements);
    elements[count - 100]++;
    graft_tensor *changed = tensor_new_adopting(GRAFT_INT32, shape, elements);
    assert_true(graft_tensor_equal(lazy, copy));
    assert_false(graft_tensor_equal(lazy, changed));
    assert_int_equal(sample, graft_tensor_sample_hash(copy));
    assert_int_equal(graft_tensor_hash(lazy), graft_tensor_hash(copy));
    read = 0;
    assert_int_not_equal(graft_tensor_hash(lazy), graft_tensor_hash(changed));
    assert_int_equal(read, 0);
    graft_tensor_release(lazy);
    graft_tensor_release(copy);
    graft_tensor_release(changed);
}

static void strings_are_copied_and_shapes_checked(void **state G_GNUC_UNUSED)
{
    char text[] = "a\0b";
    graft_tensor *tensor = graft_tensor_new(GRAFT_STRING, (graft_ints){0}, GRAFT_STRING, &(graft_string){text, 3});
    graft_tensor *list =
        graft_tensor_new_container(GRAFT_KIND_SEQUENCE, GRAFT_STRING, (const graft_tensor *[]){tensor}, 1);
    graft_tensor_release(tensor);
    text[0] = 'x';
    graft_string held;
    assert_true(graft_tensor_read(graft_tensor_part(list, 0), 0, 1, GRAFT_STRING, &held));
    assert_memory_equal(held.data, "a\0b", 4);
    assert_int_equal(graft_tensor_bytes(list), 3);
    graft_tensor_release(list);

    assert_int_equal(shape_count((graft_ints){(int64_t[]){2, -1}, 2}), -1);
    assert_int_equal(shape_count((graft_ints){(int64_t[]){INT64_C(1) << 32, INT64_C(1) << 32}, 2}), -1);
    assert_int_equal(shape_count((graft_ints){(int64_t[]){5, 0}, 2}), 0);
}

static bool fill_with_indices(void *data, int64_t first, int64_t count, void *buffer)
{
    (void)data;
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)buffer)[i] = (int32_t)(first + i);
    return true;
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void a_plugin_fills_its_tensor_by_range(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 300000 };
    int freed = 0;
    const graft_ints shape = {(int64_t[]){COUNT + 5}, 1};
    graft_tensor *tensor = graft_tensor_new_lazy(GRAFT_INT32, shape, fill_with_indices, &freed, count_call);
    g_autofree double *converted = g_new(double, COUNT);
    assert_true(graft_tensor_read(tensor, 5, COUNT, GRAFT_FLOAT64, converted));
    for (int i = 0; i < COUNT; i++)
        assert_true(converted[i] == i + 5);
    assert_false(graft_tensor_read(tensor, 6, COUNT, GRAFT_FLOAT64, converted));
    graft_tensor_release(tensor);
    assert_int_equal(freed, 1);
    assert_null(graft_tensor_new_lazy(GRAFT_STRING, shape, fill_with_indices, &freed, count_call));
    assert_int_equal(freed, 2);
}

static uint64_t sample_hash_of(const float *elements, int64_t count)
{
    graft_tensor *tensor = graft_tensor_new(GRAFT_FLOAT32, (graft_ints){&count, 1}, GRAFT_FLOAT32, elements);
    uint64_t hash = graft_tensor_sample_hash(tensor);
    graft_tensor_release(tensor);
    return hash;
}

static void a_sample_looks_past_zeros(void **state G_GNUC_UNUSED)
{
    assert_int_not_equal(sample_hash_of((float[1000]){[9] = 1}, 1000), sample_hash_of((float[1000]){[9] = 2}, 1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_narrow_float_rounds_once),
        cmocka_unit_test(values_past_the_range),
        cmocka_unit_test(large_integers_round_once_and_wrap),
        cmocka_unit_test(long_unaligned_runs_match_single_elements),
        cmocka_unit_test(lazy_tensors_are_read_no_more_than_needed),
        cmocka_unit_test(a_sample_looks_past_zeros),
        cmocka_unit_test(a_plugin_fills_its_tensor_by_range),
        cmocka_unit_test(strings_are_copied_and_shapes_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
