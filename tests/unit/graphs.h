/* Small graphs for the tests of the rewrite layer, which link no later layer and load no plugin.
 *
 * A graph is written "t Neg a; y Add t b -> y": each node's result, op and operands, then the outputs. The inputs are
 * a, b and c, and "!" before a result keeps its node. The ops are Add, Sub, Neg and Identity, on integers.
 */
#ifndef GRAFT_TESTS_GRAPHS_H
#define GRAFT_TESTS_GRAPHS_H

#include "core/ir/graph/graph.h"

#include <graft/model.h>
#include <graft/pass.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_model, graft_model_free)

/* The fixture of a group of tests, which defines the ops. */
int define_ops(void **state);
int free_ops(void **state);

/* The caller frees what these three return. */
graft_model *parse_graph(const char *text);
char *print_graph(const graft_model *model);
/* A graph without dead nodes, in which many values have several uses. */
char *random_graph(GRand *random);

/* The value of that name, which must exist. */
graft_value *value_named(const graft_model *model, const char *name);
/* A hash of the outputs' names and of their values for fixed inputs. It asserts that the graph is valid: sorted, with
 * unique names and exact use lists. */
uint64_t run_graph(const graft_model *model);

#endif
