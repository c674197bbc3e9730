/* Writing the text syntax. A file says exactly what the model computes, or is refused. A listing, which the setting
 * "elide" asks for, is for reading: it shows any model, shortens constants, and is safe on a terminal. */
#ifndef ONNX_TEXT_PRINTER_H
#define ONNX_TEXT_PRINTER_H

#include "syntax.h"

struct printer {
    graft_writer *writer;
    graft_sink *sink;
    bool is_listing;
    int64_t elide;
    int64_t ir_version;
    int depth;
    GString *comment; /* for the end of the current line */
    bool failed;
};

void print(struct printer *printer, const char *text);
void print_line_break(struct printer *printer);
void print_comment(struct printer *printer, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Fails a file, and does nothing to a listing. */
void printer_cannot_say(struct printer *printer, const char *format, ...) GRAFT_PRINTF(2, 3);

bool is_identifier(const char *name);
void print_bytes(struct printer *printer, graft_string bytes);
void print_string(struct printer *printer, const char *text);
void print_name(struct printer *printer, const char *name);
/* Always with a point or an exponent, which tell it from an integer. */
void print_float(struct printer *printer, double number);

/* Whether the syntax has words for all that is known of the type. */
bool is_spellable_type(const graft_type *type);
void print_type(struct printer *printer, const graft_type *type);
void print_tensor_type(struct printer *printer, const graft_tensor *tensor);
void print_tensor_data(struct printer *printer, const graft_tensor *tensor);

#endif
