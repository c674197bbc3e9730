#include "core/loader/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LATER_MAJORS = 8 };

/* dlopen dies of SIGBUS on a library that was cut short. The section table is the last thing in a whole one. */
static const char *find_damage(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return g_strerror(errno);
    ElfW(Ehdr) header;
    struct stat status;
    bool is_elf = fstat(file, &status) == 0 && read(file, &header, sizeof header) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    close(file);
    if (!is_elf)
        return "it is not a shared library";
    if (header.e_ehsize != sizeof header)
        return "it is built for another kind of machine";
    if (header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > (uint64_t)status.st_size)
        return "the file is cut short";
    return NULL;
}

static void fail_without_entry(void *library, graft_error **error)
{
    for (int major = GRAFT_ABI_MAJOR + 1; major <= GRAFT_ABI_MAJOR + LATER_MAJORS; major++) {
        g_autofree char *entry = g_strdup_printf("graft_plugin_v%d", major);
        if (dlsym(library, entry))
            graft_error_set(error, GRAFT_BAD_USAGE, "needs a newer graft: it is made for ABI %d, and this is %d.%d",
                            major, GRAFT_ABI_MAJOR, GRAFT_ABI_MINOR);
    }
    graft_error_set(error, GRAFT_BAD_USAGE, "it is not a graft plugin: it exports no graft_plugin_v%d",
                    GRAFT_ABI_MAJOR);
}

const graft_plugin *library_open(const char *path, graft_error **error)
{
    const char *damage = find_damage(path);
    void *library = damage ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s", damage ? damage : dlerror());
        return NULL;
    }
    const graft_plugin *(*entry)(void) = dlsym(library, "graft_plugin_v" G_STRINGIFY(GRAFT_ABI_MAJOR));
    if (!entry) {
        fail_without_entry(library, error);
        return NULL;
    }
    const graft_plugin *plugin = entry();
    if (!plugin)
        graft_error_set(error, GRAFT_BAD_USAGE, "its entry point returns no descriptor");
    return plugin;
}

char *library_installed_folder(void)
{
    static const char anchor = 0;
    Dl_info self;
    if (!dladdr(&anchor, &self))
        g_error("libgraft cannot find its own file");
    g_autofree char *real = realpath(self.dli_fname, NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : self.dli_fname);
    return g_build_filename(folder, "graft-" G_STRINGIFY(GRAFT_ABI_MAJOR), NULL);
}
