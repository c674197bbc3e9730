/* Finding every way in which a pattern fits a node. */
#ifndef GRAFT_CORE_MATCHER_H
#define GRAFT_CORE_MATCHER_H

#include "core/ir/graph/graph.h"
#include "core/rewrite/match/pattern.h"

struct binding {
    const graft_value *value;
    const graft_node *node;
    const graft_attr *attr;
    int rest_from; /* for `name...`: the first of the node's inputs that it stands for */
    bool bound, is_rest;
};

struct matched {
    const graft_node *node;
    bool shared;
};

struct matcher {
    const struct pattern *pattern;
    bool default_attrs; /* GRAFT_RULE_DEFAULT_ATTRIBUTES */
    bool explains;
    bool looks_ahead; /* sees the graph as the patch that is being committed would leave it, but for other users */
    /* Called for each complete match. Returns true to end the search. */
    bool (*found)(void *data);
    void *data;

    struct binding root, bindings[MOST_NAMES];
    struct matched matched[MOST_TERMS]; /* the root comes first */
    int matched_count;
    int steps_left;
    int progress, miss_progress;
    char *miss; /* if it explains: why the attempt that came furthest failed. The caller frees it. */
};

/* A quick test, by the ops of the root and of its operands' producers, that most attempts fail. It gives no reason. */
bool matcher_may_match(const struct pattern *pattern, const graft_node *root);
/* Returns whether `found` ended the search. */
bool matcher_run(struct matcher *matcher, const graft_node *root);

#endif
