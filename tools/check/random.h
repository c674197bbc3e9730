/* Seeded choices of numbers, types and shapes. */
#ifndef GRAFT_TOOLS_CHECK_RANDOM_H
#define GRAFT_TOOLS_CHECK_RANDOM_H

#include "tools/check/elements.h"

#include <graft/pass.h>
#include <jansson.h>

/* What all drawing for one pass needs. */
struct generator {
    const graft_host *host;
    const json_t *ops; /* as graft_ops_json gives them */
    GRand *random;
    GArray *thresholds;    /* of double: the numbers that the pass is known to compare with */
    graft_promise promise; /* which decides how extreme constants may be */
};

/* The rest of the generator must be set. */
void generator_seed(struct generator *generator, guint32 seed);
/* Frees what that made. */
void generator_clear(struct generator *generator);
/* Adds the numbers in a pattern, or in a reason for declining, to the thresholds. */
void generator_learn(struct generator *generator, const char *text);

/* A number from `least` to `most`, both included; `least` if there is none. */
int draw_between(struct generator *generator, int64_t least, int64_t most);
/* An index below `count`, or 0. */
int draw_index(struct generator *generator, size_t count);
/* True so many times in a hundred. */
bool draw_chance(struct generator *generator, int percent);
/* One of the arguments, which are of that type. */
#define DRAW_ONE_OF(generator, type, ...)                                                                              \
    ((type const[]){__VA_ARGS__}[draw_index(generator, sizeof((type const[]){__VA_ARGS__}) / sizeof(type))])
/* An item of the list, or NULL if it is empty. */
void *draw_item(struct generator *generator, const GPtrArray *list);

/* An element type of this JSON list, or with NULL any. Common ones come most often. GRAFT_UNTYPED if none holds
 * numbers. */
graft_dtype draw_dtype(struct generator *generator, const json_t *allowed);
/* Whether the list has that type. */
bool is_allowed(const json_t *allowed, graft_dtype dtype);

/* A threshold, or a number beside one; `otherwise` if there are none. */
long double draw_threshold(struct generator *generator, bool is_integer, long double otherwise);
/* Whether constants of this float type may lie at the ends of its range. */
bool allows_extremes(const struct generator *generator, graft_dtype dtype);
/* A magnitude that is as large or as small as that allows. */
long double draw_extreme(struct generator *generator, graft_dtype dtype);
/* A number for a constant or an attribute of that type. */
long double draw_number(struct generator *generator, graft_dtype dtype);
/* A new constant, or NULL if the form is past the limits. */
graft_tensor *draw_constant(struct generator *generator, const struct form *form);

/* Mostly 1 to 3. */
int64_t draw_extent(struct generator *generator);
/* A small shape, whose extents may be all equal or all different. */
struct form draw_shape(struct generator *generator);
/* A shape that broadcasts with this one. */
struct form draw_broadcast(struct generator *generator, const struct form *other);

#endif
