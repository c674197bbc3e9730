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

/* Writes the text as it is. */
void print(struct printer *printer, const char *text);
/* Writes the pending comment, ends the line, and indents the next. */
void print_line_break(struct printer *printer);
/* Adds to the comment at the end of a listing's current line. It does nothing to a file. */
void print_comment(struct printer *printer, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Fails a file, and does nothing to a listing. */
void printer_cannot_say(struct printer *printer, const char *format, ...) GRAFT_PRINTF(2, 3);

/* Ends a list of which only `shown` of `count` items were printed with "...". */
void print_ellipsis(struct printer *printer, int64_t shown, int64_t count);

/* Whether the name is a C identifier. */
bool is_identifier(const char *name);
/* Writes a string in quotes. A file is failed unless the bytes are UTF-8 without NULs. */
void print_bytes(struct printer *printer, graft_string bytes);
/* As print_bytes, for a text in the form of onnx_escape_name. */
void print_string(struct printer *printer, const char *text);
/* Writes a name, in quotes unless it is an identifier and no type's name. */
void print_name(struct printer *printer, const char *name);
/* Writes a float32, always with a point or an exponent, which tell it from an integer. */
void print_float(struct printer *printer, double number);

/* Whether the syntax has words for all that is known of the type. */
bool is_spellable_type(const graft_type *type);
/* Writes a type, with "?" for each axis that has neither a size nor a name. */
void print_type(struct printer *printer, const graft_type *type);
/* Writes a tensor's element type and shape. */
void print_tensor_type(struct printer *printer, const graft_tensor *tensor);
/* Writes a tensor's elements in braces. A listing shortens more than `elide` of them. */
void print_tensor_data(struct printer *printer, const graft_tensor *tensor);

/* Writes an attribute's name, in quotes unless it is an identifier. */
void print_attr_name(struct printer *printer, const char *name);
/* Writes an attribute's name, and its value or the parameter that it refers to. */
void print_attr(struct printer *printer, const graft_attr *attr);
/* Writes the node's attributes in angle brackets, if it has any. */
void print_attrs(struct printer *printer, const graft_node *node);
/* Writes what follows a graph's name: its signature, initializers and nodes. */
void print_graph(struct printer *printer, const graft_graph *graph);

#endif
