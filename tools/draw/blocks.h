/* Blocks of steps, which an overview shows as one box each. */
#ifndef GRAFT_TOOLS_DRAW_BLOCKS_H
#define GRAFT_TOOLS_DRAW_BLOCKS_H

#include "tools/draw/steps.h"

enum { MOST_BOXES = 60 };

struct block {
    GPtrArray *steps;         /* those of a repeat copy by copy */
    GArray *copies;           /* of a repeat: the guint at which each copy ends among the steps. Else empty */
    char *first, *last;       /* the names of the modules that it starts and ends with, or "" */
    guint size, layers, hash; /* as of a step, summed */
    const struct frame *frame;
    bool is_final; /* it is not to be opened */
    int index;     /* in its outline */
    int readers;   /* among other parts, while those are searched for a cycle */
};

/* Around the parts of the first copy of a repeat, or around those of a body. */
struct frame {
    const struct frame *parent;
    struct block *repeat; /* or NULL */
    const graft_graph *body;
    size_t prefix; /* the length of the module that all its blocks lie in */
};

/* The blocks that fit a screen, mostly each after those that it reads. */
struct outline {
    GPtrArray *blocks, *frames;
    bool arrows[MOST_BOXES][MOST_BOXES]; /* from a block to a reader */
};

/* blocks.c. Each list owns its blocks. */

/* A block of no steps, which the caller frees, and an empty list. */
struct block *block_new(const char *name);
void block_free(void *data);
GPtrArray *block_list_new(void);
void block_add(struct block *block, struct step *step);
/* How many of its steps, from the first on, make one copy. */
guint block_period(const struct block *block);
/* The length of the module that all steps of one copy lie in. */
size_t block_prefix(const struct block *block);
/* The parts of one copy, with each repeat among them as one. */
GPtrArray *block_split(const struct block *block);
/* Merges neighbours in the list, small and closely tied ones first, until at most `count` are left. */
void merge_blocks(GPtrArray *blocks, guint count);

/* outline.c. The steps must outlive the outline, which the caller frees. */
struct outline *outline_new(const struct steps *steps);
void outline_free(struct outline *outline);

#endif
