/* Putting off the signals that ask a program to end, for as long as ending would leave a file behind. */
#ifndef GRAFT_CORE_SIGNALS_H
#define GRAFT_CORE_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Start with {0}. */
struct held_signals {
    bool holding;
    sigset_t held;
};

/* Blocks them in this thread, unless they are held already. One that is ignored or blocked is left alone. */
void signals_hold(struct held_signals *signals);
/* Whether one of them waits, so that the work should stop. */
bool signals_arrived(const struct held_signals *signals);
/* Lets those that wait take effect. */
void signals_release(struct held_signals *signals);

#endif
