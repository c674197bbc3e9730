/* Choosing the command, and setting up the process for it. */
#include "cli/program.h"
#include "cli/cli.h"
#include "tools/common/handles.h"
#include "tools/common/text.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>

enum { REUSED_BYTES = 24 << 20 };

static const struct command *const commands[] = {
    &command_run,  &command_plan,  &command_passes, &command_pipelines, &command_targets,
    &command_info, &command_print, &command_eval,   &command_compare,   &command_diff,
    &command_draw, &command_new,   &command_test,   &command_check,
};

static void print_help(FILE *stream)
{
    fputs("graft rewrites neural-network graphs.\n\nUsage:\n  graft COMMAND [OPTION...]\n\nCommands:\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i]->name, commands[i]->brief);
    fputs("\nExamples:\n"
          "  graft run model.onnx -o small.onnx\n"
          "  graft run models/ --out-dir small/ -p pipeline.yaml -j 4\n"
          "\n`graft COMMAND --help` lists a command's options, and `graft --version` prints the version.\n",
          stream);
}

static int run_command(const struct command *command, char **arguments)
{
    static struct setup setup;
    g_autoptr(graft_error) error = NULL;
    if (setup_parse(&setup, command, arguments, &error))
        command->run(&setup, &error);
    setup_clear(&setup);
    if (!error)
        return (int)setup.status;
    print_error(error);
    return (int)graft_error_status(error);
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
        if (g_str_equal(name, commands[i]->name))
            return run_command(commands[i], arguments);
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        print_line(stderr, "graft: a command comes first, as in: graft run %s -o OUTPUT", name);
    else
        print_line(stderr, "graft: unknown command '%s'; `graft --help` lists them", name);
    return GRAFT_BAD_USAGE;
}

int program_main(int count, char **arguments)
{
    g_set_prgname(count > 0 ? arguments[0] : "graft");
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
