#include "cli/cli.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>

enum { REUSED_BYTES = 24 << 20 };

static const struct command {
    const char *name;
    int (*run)(char **arguments);
    const char *summary;
} commands[] = {
    {"run", command_run, "Rewrite models with a pipeline"},
    {"plan", command_plan, "Show the order of a pipeline's passes, and why"},
    {"passes", command_passes, "List the passes, or describe one"},
    {"pipelines", command_pipelines, "List the shipped pipelines"},
    {"info", command_info, "Show a model's header, inputs, outputs and ops"},
    {"print", command_print, "Show a model as text"},
    {"eval", command_eval, "Run a model on the reference kernels"},
    {"compare", command_compare, "Run two models and compare their results"},
    {"diff", command_diff, "Show how two models differ in nodes and weights"},
    {"draw", command_draw, "Draw a model, or its changes, for Graphviz"},
    {"new", command_new, "Start a plugin of your own"},
    {"test", command_test, "Check passes against files of text cases"},
};

static void print_help(FILE *stream)
{
    fputs("graft rewrites neural-network graphs.\n\nUsage:\n  graft COMMAND [OPTION...]\n\nCommands:\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n"
          "  graft run model.onnx -o small.onnx\n"
          "  graft run models/ --out-dir small/ -p pipeline.yaml -j 4\n"
          "\n`graft COMMAND --help` lists a command's options, and `graft --version` prints the version.\n",
          stream);
}

static int dispatch(char **arguments)
{
    const char *name = arguments[0];
    if (!name) {
        print_help(stderr);
        return GRAFT_BAD_USAGE;
    }
    if (g_str_equal(name, "help") && arguments[1] && !g_str_equal(arguments[1], "help"))
        return dispatch((char *[]){arguments[1], "--help", NULL});
    if (g_strv_contains(GRAFT_NAMES("--help", "-h", "help"), name)) {
        print_help(stdout);
        return GRAFT_OK;
    }
    if (g_str_equal(name, "--version")) {
        printf("graft %s (plugin ABI %d.%d)\n", graft_version(), GRAFT_ABI_MAJOR, GRAFT_ABI_MINOR);
        return GRAFT_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(name, commands[i].name))
            return commands[i].run(arguments);
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        print_line(stderr, "graft: a command comes first, as in: graft run %s -o OUTPUT", name);
    else
        print_line(stderr, "graft: unknown command '%s'; `graft --help` lists them", name);
    return GRAFT_BAD_USAGE;
}

int main(int count, char **arguments)
{
    /* Passing the limit on file size is then a failed write like any other. */
    signal(SIGXFSZ, SIG_IGN);
    /* One weight's buffer then serves the next, where fresh pages would cost more than computing it. */
    mallopt(M_MMAP_THRESHOLD, REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, REUSED_BYTES);
    /* Jansson would leave out of a record what it cannot allocate. */
    json_set_alloc_funcs(g_malloc, g_free);
    int status = dispatch(arguments + (count > 0));
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (status == GRAFT_OK)
        print_line(stderr, "graft: cannot write to standard output: %s", g_strerror(errno));
    return status == GRAFT_OK ? GRAFT_MODEL_FAILED : status;
}
