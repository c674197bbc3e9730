/* Large buffers in huge pages, which spare page faults and misses in the TLB. */
#ifndef GRAFT_CORE_PAGES_H
#define GRAFT_CORE_PAGES_H

#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

/* Memory, or NULL. From HUGE_PAGE bytes on it is zeroed. */
void *pages_new(size_t size);
/* Takes the same size, and accepts NULL. */
void pages_free(void *pages, size_t size);

#endif
