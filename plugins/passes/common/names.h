/* Finding what the user has named. A list may be as long as the graph, so names are looked up in tables. */
#ifndef PASSES_COMMON_NAMES_H
#define PASSES_COMMON_NAMES_H

#include <graft/kit/pass.h>

#include <glib.h>

/* graft_graph_input or graft_graph_output. */
typedef const graft_value *port_getter(const graft_graph *graph, int index);

/* From names and aliases to the values of the main graph and its bodies. An outer value hides an inner one. The caller
 * frees the table. */
GHashTable *index_values(const graft_graph *main_graph);
/* The same for its inputs or its outputs. */
GHashTable *index_ports(const graft_graph *graph, port_getter *port);
/* In one of those tables; `what` is "tensor", "input" or "output". Fails the model where it gives NULL. */
const graft_value *find_value(graft_match *match, GHashTable *index, const char *what, const char *name);
/* As graft_fail_unknown, for the keys of a table. */
graft_outcome fail_unknown_key(graft_match *match, const char *what, const char *name, GHashTable *known);

/* The extent that the value declares for an axis, or unknown; and its name, or NULL. */
graft_dim declared_dim(const graft_value *value, int axis);
const char *declared_name(const graft_value *value, int axis);
/* Adds to a set the names that the graph's inputs declare for their axes. */
void add_axis_names(GHashTable *names, const graft_graph *graph);

/* Appends a quoted name to a list for a message. Past a few lines, the list ends in "and more". */
void add_to_list(GString *list, const char *name);

/* The text of an item of a list, or of a value of a map. */
const char *text_of_item(const graft_config *list, int index);
/* A new set of those texts. */
GHashTable *set_of_items(const graft_config *list);
/* The text of a map's key. */
const char *text_of_key(const graft_config *map, int index);

#endif
