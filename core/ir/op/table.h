/* Every operator that the loaded plugins define. It is filled once, and may then be read from any thread. */
#ifndef GRAFT_CORE_OP_TABLE_H
#define GRAFT_CORE_OP_TABLE_H

#include <graft/op.h>

struct op_table;
struct op_version;

/* An empty table. The versions that it gives out last until it is freed. */
struct op_table *op_table_new(void);
void op_table_free(struct op_table *table);
/* Copies the descriptor, whose strings must last. Where two plugins define one op, the first added holds:
 * returns the name of that plugin, or NULL if the op is new. */
const char *op_table_add(struct op_table *table, const char *plugin, const char *domain, int64_t newest,
                         const graft_op *op);

/* The definition of an op as a file spells it, under an import of `version`; NULL if there is none.
 * `mistake` is set, to a lent text, only if the reason is a mistake in the plugin's signature. */
const struct op_version *op_table_resolve(struct op_table *table, const char *domain, const char *type, int64_t version,
                                          const char **mistake);
/* The versions, oldest first, of the op that passes call `name`; NULL if no plugin defines it. */
const struct op_version *op_table_named(struct op_table *table, const char *name, const char **mistake);
/* The version among those that an import of `version` selects, or NULL. */
const struct op_version *op_version_at(const struct op_version *oldest, int64_t version);
/* The names of all ops, sorted. The caller frees the list, but not the names. */
const char **op_table_names(const struct op_table *table);
/* The name of the op with GRAFT_OP_FORWARDS, or NULL. */
const char *op_table_forwarder(const struct op_table *table);

#endif
