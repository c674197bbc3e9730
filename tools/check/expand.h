/* Drawing instances from a pattern. */
#ifndef GRAFT_TOOLS_CHECK_EXPAND_H
#define GRAFT_TOOLS_CHECK_EXPAND_H

#include "tools/check/instance.h"
#include "tools/check/random.h"

/* What the nodes of one instance have in common. */
struct profile {
    int64_t opset;
    struct form base; /* the type from which those of the leaves are derived */
    /* The shapes of the first leaves that are data, if they are not to be drawn. */
    struct form forced[2];
    int forced_count;
};

/* A profile with an opset that is often beside a change to one of the pattern's ops. `pattern` is the root that
 * graft_pattern_json gives. */
struct profile draw_profile(struct generator *generator, const json_t *pattern);
/* A new valid instance whose outputs are the root's, or NULL if this draw gave none. Values have the names that the
 * pattern binds. `has_defaults` says that the rule wants unmentioned attributes at their defaults. The forced shapes
 * that it takes are subtracted from the profile's count. */
struct instance *expand_pattern(struct generator *generator, const json_t *pattern, bool has_defaults,
                                struct profile *profile);
/* An op of the pattern that no plugin defines, or NULL. */
const char *first_unknown_op(const struct generator *generator, const json_t *pattern);

/* The newest opset of the standard domain that is defined. */
int64_t newest_opset(const struct generator *generator);
/* An opset of the standard domain, from the oldest that models have to the newest that is defined. */
int64_t draw_opset(struct generator *generator);
/* An op of the standard domain that has a kernel, is not random, and has all these traits. */
const char *draw_op(struct generator *generator, uint32_t traits);

#endif
