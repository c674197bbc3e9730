#include "core/host/io/signals.h"

#include <glib.h>

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

void signals_hold(struct held_signals *signals)
{
    if (signals->holding)
        return;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(&signals->held);
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
        struct sigaction action;
        sigaction(ending_signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN && !sigismember(&blocked, ending_signals[i]))
            sigaddset(&signals->held, ending_signals[i]);
    }
    signals->holding = pthread_sigmask(SIG_BLOCK, &signals->held, NULL) == 0;
}

bool signals_arrived(const struct held_signals *signals)
{
    sigset_t waiting;
    if (!signals->holding || sigpending(&waiting) != 0)
        return false;
    sigandset(&waiting, &waiting, &signals->held);
    return !sigisemptyset(&waiting);
}

void signals_release(struct held_signals *signals)
{
    if (signals->holding)
        pthread_sigmask(SIG_UNBLOCK, &signals->held, NULL);
    signals->holding = false;
}
