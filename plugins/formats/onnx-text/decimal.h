/* Numbers as text. */
#ifndef ONNX_TEXT_DECIMAL_H
#define ONNX_TEXT_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_EXACT_DIGITS = 767 }; /* of a double */
enum { NUMBER_ROOM = MOST_EXACT_DIGITS + 16 };

/* Each writes to `text`, which has NUMBER_ROOM, and returns the place of the NUL that it ends with. */

char *format_unsigned(char *text, uint64_t number);
char *format_signed(char *text, int64_t number);
/* As "%g" does, with the lowest precision that reads back as the same float32 or, with `is_double`, float64. */
char *format_real(char *text, double number, bool is_double);

#endif
