#include "decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Far above the error of a double that is less than 1e9. */
#define MARGIN 1e-5
/* A double holds the product of a float and 10 to this power exactly. */
enum { LARGEST_EXACT_POWER = 12 };

char *format_unsigned(char *text, uint64_t number)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    while (first < end)
        *text++ = *first++;
    *text = '\0';
    return text;
}

char *format_signed(char *text, int64_t number)
{
    *text = '-';
    return format_unsigned(text + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* A positive number, rounded to `precision` digits. */
struct decimal {
    uint64_t digits; /* it has one more if it was rounded up to a power of ten */
    int precision;
    int exponent; /* of the first digit, before the rounding */
};

/* Finds with doubles what printf and strtof would, for a positive, normal number. False where that is too close to
 * call. */
static bool find_shortest(float number, struct decimal *found)
{
    int power_of_two;
    bool is_power_of_two = frexpf(number, &power_of_two) == 0.5F;
    int exponent = (int)floor((power_of_two - 1) * (M_LN2 / M_LN10));
    double scale = pow(10, FLT_DIG - 1 - exponent);
    if (number * scale >= 1e6)
        scale = pow(10, FLT_DIG - 1 - ++exponent);
    double half_gap = ldexp(0.5, power_of_two - FLT_MANT_DIG);
    for (int precision = FLT_DIG; precision <= FLT_DECIMAL_DIG; precision++) {
        double scaled = number * scale, rounded = rint(scaled), error = fabs(rounded - scaled);
        double allowed = half_gap * scale * (is_power_of_two && rounded < scaled ? 0.5 : 1);
        if (error < half_gap * scale + MARGIN) {
            bool is_exact = exponent < FLT_DIG && precision - 1 - exponent <= LARGEST_EXACT_POWER;
            *found = (struct decimal){(uint64_t)rounded, precision, exponent};
            return error < allowed - MARGIN && (is_exact || error < 0.5 - MARGIN);
        }
        scale *= 10;
    }
    return false;
}

static char *format_decimal(char *text, struct decimal decimal)
{
    char digits[24];
    int count = (int)(format_unsigned(digits, decimal.digits) - digits);
    int exponent = decimal.exponent + count - decimal.precision;
    while (digits[count - 1] == '0')
        count--;
    bool is_scientific = exponent < -4 || exponent >= decimal.precision;
    int point = is_scientific ? 1 : exponent + 1;
    for (int i = point > 0 ? 0 : point - 1; i < count || i < point; i++) {
        if (i == point)
            *text++ = '.';
        *text++ = (char)(i >= 0 && i < count ? digits[i] : '0');
    }
    *text = '\0';
    if (!is_scientific)
        return text;
    text = stpcpy(text, exponent < 0 ? "e-" : "e+");
    return format_unsigned(stpcpy(text, abs(exponent) < 10 ? "0" : ""), (uint64_t)abs(exponent));
}

char *format_real(char *text, double number, bool is_double)
{
    if (number == 0)
        return stpcpy(text, signbit(number) ? "-0" : "0");
    /* onnx.parser rejects a subnormal number unless it is exact. */
    if (fabs(number) < (is_double ? DBL_MIN : FLT_MIN))
        return text + snprintf(text, NUMBER_ROOM, "%.*g", MOST_EXACT_DIGITS, number);
    struct decimal decimal;
    if (!is_double && isfinite(number) && find_shortest(fabsf((float)number), &decimal)) {
        *text = '-';
        return format_decimal(text + (number < 0), decimal);
    }
    for (int digits = is_double ? DBL_DIG : FLT_DIG;; digits++) {
        int length = snprintf(text, NUMBER_ROOM, "%.*g", digits, number);
        if (isnan(number) || (is_double ? strtod(text, NULL) : strtof(text, NULL)) == number)
            return text + length;
    }
}
