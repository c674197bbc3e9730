/* The log of a transaction, and bringing one to its end from that log alone. A transaction that succeeds, one that
 * fails and one that was killed all end in the same way. transaction.h describes the work folder. */
#ifndef GRAFT_CORE_RECOVERY_H
#define GRAFT_CORE_RECOVERY_H

#include "core/host/io/transaction.h"

#define WORK_LOCK ".lock"
#define WORK_NEW ".new"
#define WORK_OLD ".old"

/* Where the file at `path` is kept while it is moved aside. The caller frees it. */
char *backup_path(const char *work_folder, const char *path);
/* A rename that replaces nothing. Sets errno when it fails. */
bool rename_to_free_name(const char *from, const char *to);

/* These need the lock. The first two set errno when they fail. */

/* Notes the staged files and the retired ones. */
bool write_log(const struct transaction *transaction);
/* After this, recovery removes no file outside the work folder. */
bool clear_log(const struct transaction *transaction);
/* Before the commit, removes the new sidecars and puts the earlier files back. After it, removes the retired ones.
 * Then empties the work folder of all but the lock. If it fails or is killed, it can be called again. */
bool recover(const struct transaction *transaction, graft_error **error);

#endif
