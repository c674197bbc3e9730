#include "core/host/io/mapping.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* The handler can take no lock, so an entry is never freed. One without bytes is used again. */
struct mapping {
    char *_Atomic bytes;
    atomic_size_t size;
    atomic_bool has_faulted;
    struct mapping *next;
};

static struct mapping *_Atomic mappings;
static GMutex lock; /* for adding to them */
static struct sigaction earlier_action;

static bool replace_with_zeros(const void *address)
{
    for (struct mapping *mapping = mappings; mapping; mapping = mapping->next) {
        char *bytes = mapping->bytes;
        if (!bytes || (uintptr_t)address - (uintptr_t)bytes >= mapping->size)
            continue;
        mapping->has_faulted = true;
        return mmap(bytes, mapping->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}

static void handle_fault(int number, siginfo_t *fault, void *context)
{
    if (fault->si_code == BUS_ADRERR && replace_with_zeros(fault->si_addr))
        return;
    if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, fault, context);
        return;
    }
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

static struct mapping *unused_entry(void)
{
    for (struct mapping *mapping = mappings; mapping; mapping = mapping->next)
        if (!mapping->bytes)
            return mapping;
    if (!mappings)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                  &earlier_action);
    struct mapping *mapping = g_new0(struct mapping, 1);
    mapping->next = mappings;
    mappings = mapping;
    return mapping;
}

struct mapping *mapping_new(int descriptor, uint64_t offset, size_t size, int protection)
{
    char *bytes = mmap(NULL, size, protection, MAP_PRIVATE, descriptor, (off_t)offset);
    if (bytes == MAP_FAILED)
        return NULL;
    g_mutex_lock(&lock);
    struct mapping *mapping = unused_entry();
    mapping->has_faulted = false;
    mapping->size = size;
    mapping->bytes = bytes;
    g_mutex_unlock(&lock);
    return mapping;
}

void mapping_free(struct mapping *mapping)
{
    if (!mapping)
        return;
    size_t size = mapping->size;
    munmap(atomic_exchange(&mapping->bytes, NULL), size);
}

void mapping_detach(struct mapping *mapping)
{
    size_t size = mapping->size;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, mapping->bytes, size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)mapping->bytes) == MAP_FAILED)
        munmap(copy, size);
}

const char *mapping_bytes(const struct mapping *mapping)
{
    return mapping->bytes;
}

bool mapping_has_faulted(const struct mapping *mapping)
{
    return mapping && mapping->has_faulted;
}
