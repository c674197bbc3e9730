/* Finding what the user has named. Each of the `find` functions fails the model where it gives NULL. */
#ifndef PASSES_EDIT_NAMES_H
#define PASSES_EDIT_NAMES_H

#include "plugins/passes/common/common.h"

#include <glib.h>

typedef const graft_value *port_getter(const graft_graph *graph, int index);

/* By its name or an alias. */
bool is_called(const graft_value *value, const char *name);

/* From names and aliases to the values of the main graph and its bodies. An outer value hides an inner one. */
GHashTable *index_values(const graft_graph *main_graph);
const graft_value *find_value(graft_match *match, GHashTable *index, const char *name);
/* Among the inputs or the outputs of the match's graph; `what` is "input" or "output". */
const graft_value *find_port(graft_match *match, port_getter *port, const char *what, const char *name);
/* As graft_fail_unknown, for the keys of a table. */
graft_outcome fail_unknown_key(graft_match *match, const char *what, const char *name, GHashTable *known);

const char *text_of_item(const graft_config *list, int index);
const char *text_of_key(const graft_config *map, int index);

#endif
