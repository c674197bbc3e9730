/* An XML file as a tree that lives as long as the model, so that whatever graft does not interpret is written back. */
#ifndef OPENVINO_XML_H
#define OPENVINO_XML_H

#include <glib.h>
#include <graft/format.h>

struct xml {
    const char *name;
    const char **attributes; /* names and values in turn; ends with NULL */
    const char *text;        /* NULL if there is only white space */
    struct xml *child, *next;
    int line, column;
};

/* The root of the reader's file; NULL if the reader has failed. */
const struct xml *xml_parse(graft_reader *reader);
/* The name of the root element, from the first bytes of a file; NULL if they show none. The caller frees it. */
char *xml_root_name(graft_string start);
/* Fails the reader at the element, and returns false. */
#define xml_fail(reader, element, ...) graft_reader_fail_at(reader, (element)->line, (element)->column, __VA_ARGS__)

/* The attribute's value, or NULL. This and the next three accept a NULL element. */
const char *xml_attribute(const struct xml *element, const char *name);
/* The first child of that name, or NULL. */
const struct xml *xml_child(const struct xml *element, const char *name);
/* The next sibling of the same name, or NULL. */
const struct xml *xml_next(const struct xml *element);
/* The number of children of that name. */
int xml_count(const struct xml *element, const char *child_name);

#define FOR_EACH_CHILD(each, element, name)                                                                            \
    for (const struct xml *each = xml_child(element, name); each; each = xml_next(each))

/* Words for what in the text no XML 1.0 file may hold, however it is escaped; NULL if there is nothing. */
const char *xml_cannot_hold(const char *text);

/* Appends the indentation of a line at that depth. */
void xml_indent(GString *out, int depth);
/* Appends ` name="value"`, with the value escaped. */
void xml_put_attribute(GString *out, const char *name, const char *value);
/* Appends all attributes of the element, which may be NULL, but for the named ones. The list ends with NULL. */
void xml_put_attributes(GString *out, const struct xml *element, const char *const *except);
/* Appends an indented line of markup, which is not escaped. */
void xml_put_line(GString *out, int depth, const char *markup);
/* Appends the element and everything in it. */
void xml_put_element(GString *out, int depth, const struct xml *element);

/* A copy that lasts as long as the model. */
const char *copy_text(graft_model *model, const char *text);

#endif
