/* What failures have in common. A feature is a statement about an instance, in the words of a rule's conditions where
 * those have one, such as "rank(x) > 2". */
#ifndef GRAFT_TOOLS_CHECK_FEATURES_H
#define GRAFT_TOOLS_CHECK_FEATURES_H

#include "tools/check/trial.h"

#include <jansson.h>

/* A new list of the interned features of a failure: the instance's, and those of the inputs of its finding, which
 * should have been shrunk and may be NULL. */
GPtrArray *failure_features(const graft_pass *pass, const struct instance *instance, const graft_finding *finding);
/* A new JSON array of the few features that best tell the failures, each a list from failure_features, from the
 * instances that held. Each item has "feature", and "failures" for how many have it. */
json_t *describe_common_features(const graft_pass *pass, const GPtrArray *failures, const GPtrArray *held);

#endif
