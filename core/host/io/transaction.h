/* Replacing a file and its sidecars, all or none, whenever the process ends and whoever else writes there.
 *
 * A file is written without a name. The rest happens under a lock, in a hidden work folder beside the main file:
 *
 *   .lock   the lock, and the log of what the commit adds and removes
 *   .new    the new main file. Renaming it is the commit; while it is here, recovery rolls back
 *   NAME    each new sidecar
 *   .old/   the earlier files, if a new sidecar takes a name that the earlier main file reads. The main file goes
 *           first and returns last, so that it never meets the other's sidecar
 *
 * Whoever takes the lock first finishes or undoes what the last holder left.
 */
#ifndef GRAFT_CORE_TRANSACTION_H
#define GRAFT_CORE_TRANSACTION_H

#include "core/host/io/signals.h"

#include <glib.h>
#include <graft/base.h>
#include <sys/types.h>

struct new_file {
    char *path;     /* that it will have */
    char *staged;   /* its path in the work folder */
    bool is_staged; /* else it has no name yet */
    bool is_synced;
    int descriptor; /* open for writing, until the commit */
};

struct transaction {
    char *path, *work_folder;
    GPtrArray *files;   /* of struct new_file, the main one first */
    GPtrArray *retired; /* paths to remove after the commit */
    bool moves_aside;   /* see .old/ above */
    bool syncs;         /* each step is on disk before the next */
    int lock;           /* -1 until it is held */
    struct held_signals signals;
};

/* For the main file at `path`. Touches no file. */
void transaction_init(struct transaction *transaction, const char *path);
/* Rolls back unless the commit has succeeded, and releases the lock and the signals. */
void transaction_clear(struct transaction *transaction);

/* Sets "PATH: cannot write: CAUSE", naming `file` too if that is another path, and returns false. */
bool transaction_fail(const struct transaction *transaction, const char *file, const char *cause, graft_error **error);

/* Clears up after a process that was killed. Does nothing if one is at work. */
bool transaction_recover(struct transaction *transaction, graft_error **error);
/* Where a killed process has left the earlier files of `path`, or NULL. The caller frees it. */
char *transaction_find_backup(const char *path);

/* Adds an empty file, the main one first. Where the file system needs a name for it, this takes the lock. */
struct new_file *transaction_create(struct transaction *transaction, const char *path, mode_t mode,
                                    graft_error **error);
/* If the transaction syncs, or replaces a file, waits until the files are on disk. It may be called again. */
bool transaction_sync(struct transaction *transaction, graft_error **error);
/* Commits a single file that takes a free name and need not be synced, which needs no lock. If this returns false,
 * nothing has happened. */
bool transaction_try_to_link(const struct transaction *transaction);
/* Holds the signals, waits for the lock, and names the files in the work folder. It may be called again. */
bool transaction_stage(struct transaction *transaction, graft_error **error);
/* Gives the staged files their paths. */
bool transaction_commit(struct transaction *transaction, graft_error **error);

#endif
