/* The names of a graph's inputs, for the flags that name them. There may be as many flags as inputs. */
#ifndef GRAFT_TOOLS_SAMPLES_INPUT_NAMES_H
#define GRAFT_TOOLS_SAMPLES_INPUT_NAMES_H

#include <glib.h>
#include <graft/graph.h>

typedef struct {
    GHashTable *places; /* from an input's name to its index */
    GHashTable *aliases, *axes;
} input_names;

/* The graph lends the names. Without one, there are none. */
input_names input_names_of(const graft_graph *graph);
void input_names_clear(input_names *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(input_names, input_names_clear)

/* What stands before the last `sign`; NULL if there is none. The caller frees it. */
char *name_of_entry(const char *entry, char sign);
/* The index of the input that NAME=PATH names, or -1. Sets `path` to the rest, or else to the whole. */
int named_input(const input_names *names, const char *argument, const char **path);

/* Whether the argument of a flag names something of this graph. */
typedef bool entry_test(const input_names *names, const char *entry);
entry_test feed_names_input;  /* --input */
entry_test entry_names_input; /* --shape and --range */
entry_test entry_names_axis;  /* --dim */
entry_test shape_names_input; /* --input-shape, which takes an alias too */

#endif
