#include "tools/draw/graphviz.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Several times what the largest drawing should take. No count of vertices and edges foretells every tangle. */
enum { MOST_SECONDS = 20 };

/* The input and the output are files in memory, which have no name and go with their last user. */
struct child {
    int input, output;
    pid_t parent;
};

static void prepare_child(void *data)
{
    const struct child *child = data;
    if (dup2(child->input, STDIN_FILENO) < 0 || dup2(child->output, STDOUT_FILENO) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != child->parent)
        _exit(1);
    alarm(MOST_SECONDS);
}

static bool run_dot(struct child *child, const char *format, const char *model_path, graft_error **error)
{
    char *command[] = {"dot", "-T", (char *)format, NULL};
    g_autofree char *stderr_text = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, prepare_child, child, NULL, &stderr_text, &status,
                      &cause))
        return graft_error_set(error, GRAFT_MODEL_FAILED,
                               "a .%s file needs Graphviz's dot: install graphviz, or write a .dot file (%s)", format,
                               cause->message);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: Graphviz has not finished in %d seconds; " DRAW_LESS,
                               model_path, MOST_SECONDS);
    return status == 0 ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "%s: Graphviz's dot failed: %s", model_path,
                           WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : g_strstrip(stderr_text));
}

static GBytes *read_output(int file, const char *model_path, graft_error **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, false, &cause);
    if (mapped && g_mapped_file_get_length(mapped))
        return g_mapped_file_get_bytes(mapped);
    graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", model_path,
                    cause ? cause->message : "Graphviz's dot wrote nothing");
    return NULL;
}

GBytes *run_graphviz(const GString *source, const char *format, const char *model_path, graft_error **error)
{
    struct child child = {memfd_create("source", MFD_CLOEXEC), memfd_create("drawing", MFD_CLOEXEC), getpid()};
    GBytes *drawing = NULL;
    if (child.input < 0 || child.output < 0 || pwrite(child.input, source->str, source->len, 0) != (ssize_t)source->len)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s: cannot hand the drawing to Graphviz: %s", model_path,
                        g_strerror(errno));
    else if (run_dot(&child, format, model_path, error))
        drawing = read_output(child.output, model_path, error);
    if (child.input >= 0)
        close(child.input);
    if (child.output >= 0)
        close(child.output);
    return drawing;
}
