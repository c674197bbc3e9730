/* Finding what the user has named. Each of the `find` functions fails the model where it gives NULL. */
#ifndef PASSES_COMMON_NAMES_H
#define PASSES_COMMON_NAMES_H

#include <graft/kit/pass.h>

#include <glib.h>

/* graft_graph_input or graft_graph_output. */
typedef const graft_value *port_getter(const graft_graph *graph, int index);

/* Whether this is the value's name or one of its aliases. */
bool is_called(const graft_value *value, const char *name);
/* The input or output of that name or alias, or NULL. */
const graft_value *port_called(const graft_graph *graph, port_getter *port, const char *name);

/* From names and aliases to the values of the main graph and its bodies. An outer value hides an inner one. The caller
 * frees the table. */
GHashTable *index_values(const graft_graph *main_graph);
/* The same for its inputs or its outputs. */
GHashTable *index_ports(const graft_graph *graph, port_getter *port);
/* In a table from index_values. */
const graft_value *find_value(graft_match *match, GHashTable *index, const char *name);
/* Among the inputs or the outputs of the match's graph; `what` is "input" or "output". */
const graft_value *find_port(graft_match *match, port_getter *port, const char *what, const char *name);
/* As graft_fail_unknown, for the keys of a table. */
graft_outcome fail_unknown_key(graft_match *match, const char *what, const char *name, GHashTable *known);

/* The extent that the value declares for an axis, or unknown; and its name, or NULL. */
graft_dim declared_dim(const graft_value *value, int axis);
const char *declared_name(const graft_value *value, int axis);

/* Appends a quoted name to a list for a message. Past a few lines, the list ends in "and more". */
void add_to_list(GString *list, const char *name);

/* The text of an item of a list, or of a value of a map. */
const char *text_of_item(const graft_config *list, int index);
/* The text of a map's key. */
const char *text_of_key(const graft_config *map, int index);

#endif
