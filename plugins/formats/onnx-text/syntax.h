/* What the reader and the writer both know of ONNX's text syntax. */
#ifndef ONNX_TEXT_SYNTAX_H
#define ONNX_TEXT_SYNTAX_H

#include "plugins/formats/onnx-common/conventions.h"

/* Characters that end an op's or an attribute's name, which are not quoted and need not be identifiers. */
#define BARE_NAME_DELIMITERS " \t\r\n\f\v#\"<>()[]{},="

struct header_field {
    const char *key; /* also the name of the model's property */
    bool is_integer;
};

/* Starts with "ir_version", and ends with a NULL key. */
extern const struct header_field header_fields[];

/* NULL, or GRAFT_ATTR_NONE, if there is none. */
const char *attr_kind_name(graft_attr_kind kind);
graft_attr_kind attr_kind_from_name(const char *name);
/* The kind of a list's items, and the list of such items. Each leaves a kind that it does not apply to as it is. */
graft_attr_kind attr_item_kind(graft_attr_kind kind);
graft_attr_kind attr_list_kind(graft_attr_kind kind);

/* NULL, or GRAFT_KIND_UNKNOWN, if there is none. */
const char *container_name(graft_kind kind);
graft_kind container_from_name(const char *name);

bool is_type_word(const char *word);
bool is_float_word(const char *word);

/* The syntax spells a tensor as a row of literals of this type: narrow floats as bit patterns, elements narrower than
 * a byte packed into bytes, a complex number as two reals. GRAFT_UNTYPED if it cannot. */
graft_dtype literal_dtype(graft_dtype dtype);
int64_t literal_count(graft_dtype dtype, int64_t elements);
int elements_per_byte(graft_dtype dtype); /* at least 1 */

bool text_read(graft_reader *reader);
bool text_write(graft_writer *writer);

#endif
