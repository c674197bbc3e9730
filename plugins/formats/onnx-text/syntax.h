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

/* The syntax's word for the kind, or NULL. */
const char *attr_kind_name(graft_attr_kind kind);
/* The kind of that word, or GRAFT_ATTR_NONE. */
graft_attr_kind attr_kind_from_name(const char *name);
/* The kind of a list's items. Any other kind is returned as it is. */
graft_attr_kind attr_item_kind(graft_attr_kind kind);
/* The kind of a list of such items. A kind that has no list is returned as it is. */
graft_attr_kind attr_list_kind(graft_attr_kind kind);

/* The syntax's word for a container, such as "seq", or NULL. */
const char *container_name(graft_kind kind);
/* The container of that word, or GRAFT_KIND_UNKNOWN. */
graft_kind container_from_name(const char *name);

/* Whether a type can start with the word. */
bool is_type_word(const char *word);
/* Whether the word is "inf", "infinity" or "nan", in any case. */
bool is_float_word(const char *word);

/* The syntax spells a tensor as a row of literals of this type: narrow floats as bit patterns, elements narrower than
 * a byte packed into bytes, a complex number as two reals. GRAFT_UNTYPED if it cannot. */
graft_dtype literal_dtype(graft_dtype dtype);
/* How many literals spell that many elements. */
int64_t literal_count(graft_dtype dtype, int64_t elements);
/* How many elements are packed into one byte; 1 for those of a byte or more. */
int elements_per_byte(graft_dtype dtype);

/* Parses the reader's file into its model. The locale must be "C". */
bool text_read(graft_reader *reader);
/* Writes the model as a file or a listing. The locale must be "C". */
bool text_write(graft_writer *writer);

#endif
