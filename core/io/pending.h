/* A file that is being written, and takes its name only when it is whole. */
#ifndef GRAFT_CORE_PENDING_H
#define GRAFT_CORE_PENDING_H

#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>

struct pending_file {
    char *path;
    char *temporary; /* NULL while the file has no name at all */
    int descriptor;
    bool replaces;
    struct stat replaced;
};

/* NULL, or why it failed; close the file either way. It gets the permissions of the file that it replaces, or else of
 * the one that `companion` replaces. */
const char *pending_open(struct pending_file *file, const char *path, const struct pending_file *companion);
/* These two set errno when they fail. */
bool pending_publish(struct pending_file *file);
bool sync_folder_of(const char *path);
/* Leaves nothing of a file that was not published. */
void pending_close(struct pending_file *file);

/* Puts off the signals that ask a program to end, for as long as ending would leave a file behind. */
struct held_signals {
    bool holding;
    sigset_t held;
};
void signals_hold(struct held_signals *signals);
bool signals_arrived(const struct held_signals *signals);
void signals_release(struct held_signals *signals);

#endif
