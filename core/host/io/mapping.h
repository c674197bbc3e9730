/* Mapping a file that another program may truncate. Reading a lost page would end the process with SIGBUS. Here it
 * gives zeros, and the mapping remembers the fault, so that the work can fail with a message. */
#ifndef GRAFT_CORE_MAPPING_H
#define GRAFT_CORE_MAPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Maps `size` bytes privately, from a multiple of the page size on, or sets errno and returns NULL. The first call
 * installs a handler for SIGBUS, which passes on every fault outside these mappings. */
struct mapping *mapping_new(int descriptor, uint64_t offset, size_t size, int protection);
/* Accepts NULL. */
void mapping_free(struct mapping *mapping);
/* Puts a copy of the bytes at their address. They stay mapped if memory is short. */
void mapping_detach(struct mapping *mapping);

/* They stay at this address until the mapping is freed. */
const char *mapping_bytes(const struct mapping *mapping);
/* Whether a read has met a page that the file could not give. Accepts NULL. */
bool mapping_has_faulted(const struct mapping *mapping);

#endif
