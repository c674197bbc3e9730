/* A model as boxes and arrows, for the .dot format and for `graft draw`. */
#ifndef GRAFT_PICTURE_H
#define GRAFT_PICTURE_H

#include <glib.h>
#include <graft/graph.h>

enum { MOST_LINES = 6 }; /* of one kind in a box */

enum mark { MARK_NONE, MARK_ADDED, MARK_CHANGED, MARK_REMOVED };
enum direction { UP, DOWN };

struct box {
    guint id;
    bool is_node; /* else an input or an output */
    bool is_hidden, is_centre;
    enum mark mark;
    GPtrArray *lines;     /* the first is the title */
    guint notes;          /* how many of the last lines tell of a change */
    GPtrArray *arrows[2]; /* by direction; those that lead down are the box's own */
};

struct arrow {
    struct box *ends[2]; /* by direction */
    int operand;         /* -1 where it needs no saying */
    enum mark mark;
    bool is_cut; /* its ends tell of it in words */
};

/* One graph's boxes. */
struct frame {
    char *title; /* NULL for the main graph */
    GPtrArray *boxes;
};

struct picture {
    GPtrArray *frames;
    GPtrArray *boxes;
    GHashTable *named; /* from the name of a node or a value to a GPtrArray of boxes */
    char *earlier;     /* the path of the model that the marks refer to, or NULL */
};

/* What a picture shows of an earlier model. */
struct history {
    const graft_model *earlier;
    GHashTable *twins; /* between the two models' graphs, graph inputs and nodes, in both directions */
    GHashTable *notes; /* from a node or an input that has changed to a GStrv that says how */
};

/* picture.c. `history` may be NULL. The models must outlive the picture. */
struct picture *picture_new(const graft_model *model, const struct history *history);
void picture_free(struct picture *picture);
/* Hides what is more than `radius` arrows up or down from all of these boxes. Returns how many boxes remain. */
guint picture_crop(struct picture *picture, const GPtrArray *centres, int radius);

/* layout.c. Cuts the longest arrows, as far as Graphviz would be slow with them. Returns how many are left to draw. */
guint picture_cut_long_arrows(struct picture *picture);

/* print.c. The caller frees it. */
GString *picture_dot(const struct picture *picture);

#endif
