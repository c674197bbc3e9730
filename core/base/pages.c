#include "core/base/pages.h"

#include <glib.h>
#include <sys/mman.h>

/* For less, the heap is quicker, since it uses its pages again. */
enum { SMALLEST_MAPPING = HUGE_PAGE / 2 };

/* The kernel aligns a mapping of whole huge pages. */
static size_t rounded(size_t size)
{
    return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

void *pages_new(size_t size)
{
    if (size < SMALLEST_MAPPING)
        return g_try_malloc(size);
    void *pages = mmap(NULL, rounded(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, rounded(size), MADV_HUGEPAGE);
    return pages;
}

void pages_free(void *pages, size_t size)
{
    if (size < SMALLEST_MAPPING)
        g_free(pages);
    else if (pages)
        munmap(pages, rounded(size));
}
