/* Changes to a whole instance that mutating and shrinking share. None checks that the result is valid. */
#ifndef GRAFT_TOOLS_CHECK_EDIT_H
#define GRAFT_TOOLS_CHECK_EDIT_H

#include "tools/check/site.h"

/* The site of an existing node. Its version is NULL if the op has none in the instance's opset. */
struct site site_of(struct generator *generator, struct instance *instance, struct node *node,
                    const graft_model *model);
/* Whether the leaf is a constant that reads as a shape, axes or the like, and not as data. */
bool is_integer_list(const struct leaf *leaf);

/* Gives one type in place of another to the leaves whose readers allow it, and to conversions. */
void change_dtype(struct generator *generator, struct instance *instance, graft_dtype from, graft_dtype to);
/* Changes that extent in all leaves but integer lists, and if asked that number in those lists. */
void change_extent(struct instance *instance, int64_t from, int64_t to, bool in_lists);
/* Changes the version of the standard domain. Settings move between attributes and inputs as it demands. */
void change_opset(struct generator *generator, struct instance *instance, int64_t opset);
/* Lets the readers of the node's first result read one of its inputs. */
void bypass_node(struct instance *instance, const struct node *node, int input);
/* Puts the nodes and constants of the branch of that name in the place of an If of the main graph, and frees the If.
 * False for any other node. */
bool inline_branch(struct instance *instance, const struct node *node, const char *name);

#endif
