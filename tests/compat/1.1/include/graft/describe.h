/* Signatures, patterns, targets and costs as data, for tools. Each function returns JSON that the caller frees with
 * free(). Element types and attribute kinds are given by their numbers. Later releases may add keys. */
#ifndef GRAFT_DESCRIBE_H
#define GRAFT_DESCRIBE_H

#include <graft/base.h>

/* An object with a key for each op that a plugin defines, by the name that passes use:
 *
 *   op         {"domain", "type", "traits": its GRAFT_OP_ flags, "unofficial_attributes": [name...],
 *               "versions": [version...], oldest first}
 *   version    {"since", "until", "inputs": [operand...], "outputs": [operand...], "attributes": [attribute...]}
 *   operand    {"name", "types": those it may have as a plain tensor, "variable": a number that operands of one type
 *               share, or -1, "optional", "variadic", "was_attribute": whether it is one in another version}
 *   attribute  {"name": as passes call it, "spelling": as files do, "kind", "required"} */
GRAFT_API char *graft_ops_json(const graft_host *host);

/* The root of a pattern, or NULL if the text is none:
 *
 *   term       {"kind": "value", "number", "rest", "call" or "choice", "name": what it binds, or null, "optional",
 *               "constant", "number", "approximate", "ops": [name...], which is empty for any op, "skippable",
 *               "output": an index, or -1 for any, "attributes": [mention...], "other_attributes",
 *               "operands": [term...], which in a choice are the alternatives}
 *   mention    {"attribute", "name": what it binds, or null, "value": [number or string...], or null for any} */
GRAFT_API char *graft_pattern_json(const char *pattern);

/* The targets on the plugin path, each {"name", "path"} with {"summary", "version", "int8_saturates", "checksum"}, or
 * with {"error"} if it cannot be read. */
GRAFT_API char *graft_targets_json(const graft_host *host);

/* What one run of a model costs, as docs/costs.md defines it:
 *
 *   costs      {"weight_bytes", "multiply_adds": figure, "peak_activation_bytes": figure}
 *   figure     {"value": a number, or null if it depends on open axes, "formula", "exact": false for a lower bound,
 *               "text": rounded, for people}
 *
 * `parts` is NULL, or a list of lists of nodes, all of which end with NULL. The costs then have "parts", with
 * {"weight_bytes": of those that they read, "multiply_adds"} for one run of each list's nodes, bodies included. */
GRAFT_API char *graft_costs_json(const graft_model *model, const graft_node *const *const *parts);

#endif
