/* A model as the graph that Graphviz lays out, for the .dot format and for `graft draw`. What Graphviz calls a node is
 * a vertex here, since it may stand for a model's node, input or output. */
#ifndef GRAFT_TOOLS_DRAW_DRAWING_H
#define GRAFT_TOOLS_DRAW_DRAWING_H

#include <glib.h>
#include <graft/graph.h>

enum { MOST_LINES = 6 }; /* of one kind in a vertex */

enum mark { MARK_NONE, MARK_ADDED, MARK_CHANGED, MARK_REMOVED };
enum direction { UP, DOWN };

#define BETWEEN_FACTS "  ·  "

struct vertex {
    guint id;
    bool is_node; /* else an input or an output */
    bool is_hidden, is_centre;
    enum mark mark;
    GPtrArray *lines;    /* the first is the title */
    guint notes;         /* how many of the last lines tell of a change */
    GPtrArray *edges[2]; /* by direction; those that lead down are the vertex's own */
};

struct edge {
    struct vertex *ends[2]; /* by direction */
    int operand;            /* -1 where it needs no saying */
    enum mark mark;
    bool is_cut;       /* its ends tell of it in words */
    bool is_invisible; /* it only puts one vertex below another */
    bool leads_back;   /* it has no say in the rows */
};

/* The vertices of one graph, or of one frame in an overview. */
struct cluster {
    guint id;
    char *title; /* NULL for the main graph */
    GPtrArray *vertices;
    GPtrArray *inner; /* the clusters that are drawn within it */
    bool is_inner;
    enum mark mark;
};

struct drawing {
    bool is_overview;   /* it is scaled to fit a screen, and a vertex has two rows: its first two lines, and the rest */
    GPtrArray *heading; /* lines */
    GPtrArray *clusters;
    GPtrArray *vertices;
    GHashTable *named; /* from the name of a node or a value to a GPtrArray of vertices */
    char *earlier;     /* the path of the model that the marks refer to, or NULL */
};

/* What a drawing shows of an earlier model. */
struct changes {
    const graft_model *earlier;
    GHashTable *counterparts;    /* between the two models' graphs, graph inputs and nodes, in both directions */
    GHashTable *notes;           /* from a node or an input that has changed to a GStrv that says how */
    const struct json_t *report; /* of the differences */
};

/* drawing.c */

/* `changes` may be NULL, and is borrowed for the call. The models must outlive the drawing, which the caller frees. */
struct drawing *drawing_new(const graft_model *model, const struct changes *changes);
/* A drawing to be filled in with the next three. It owns what they add. */
struct drawing *drawing_new_empty(const struct changes *changes);
/* Takes the title. Both it and `outer` may be NULL. */
struct cluster *drawing_add_cluster(struct drawing *drawing, struct cluster *outer, char *title);
struct vertex *drawing_add_vertex(struct drawing *drawing, struct cluster *cluster, const char *title);
struct edge *drawing_add_edge(struct vertex *from, struct vertex *to);
/* Whether one of its own vertices is not hidden. */
bool cluster_is_shown(const struct cluster *cluster);
/* Frees the drawing with its clusters, vertices and edges. */
void drawing_free(struct drawing *drawing);

/* crop.c. Hides what is more than `radius` edges up or down from all of these vertices. Returns how many remain. */
guint drawing_crop(struct drawing *drawing, const GPtrArray *centres, int radius);

/* layout.c. Cuts the longest edges, as far as Graphviz would be slow with them. Returns how many are left to draw. */
guint drawing_cut_long_edges(struct drawing *drawing);

/* dot.c. What is not hidden, in Graphviz's language. The caller frees it. */
GString *drawing_dot(const struct drawing *drawing);

#endif
