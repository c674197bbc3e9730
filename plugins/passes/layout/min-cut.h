/* The cheapest way to part a network's vertices in two, by Dinic's algorithm. */
#ifndef PASSES_LAYOUT_MIN_CUT_H
#define PASSES_LAYOUT_MIN_CUT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The two vertices that every network has. */
enum { NETWORK_SOURCE, NETWORK_SINK };
#define UNCUTTABLE (INT64_MAX / 4)

typedef struct network network;

network *network_new(void);
void network_free(network *net);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(network, network_free)

int network_add_vertex(network *net);
/* Costs `capacity` if `from` ends on the source's side and `to` on the sink's. */
void network_add_edge(network *net, int from, int to, int64_t capacity);
/* Returns the cost of the cheapest cut. Of several, it takes the one with the fewest vertices on the source's side. */
int64_t network_cut(network *net);
/* After that. */
bool network_is_with_source(const network *net, int vertex);

#endif
