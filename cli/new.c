/* graft new: copies the template of a plugin, which is installed beside the bundled ones, under a new name. */
#include "cli/cli.h"
#include "tools/common/files.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>

enum { MAX_NAME_LENGTH = 64 };

/* In the templates, this stands for the name. The same with '_' stands for it where an identifier is needed. */
static const char placeholder[] = "my-pass";

/* A kind of plugin that can be started. */
struct kind {
    const char *const *files; /* within the folder of the templates; a copy keeps just the last part of the path */
    bool is_compiled;
};

static const struct kind pass_kind = {
    .files = GRAFT_NAMES("Makefile", "model.onnxtxt", "pass/README.md", "pass/my-pass.c", "pass/my-pass.case"),
    .is_compiled = true,
};

static const struct kind rules_kind = {
    .files = GRAFT_NAMES("model.onnxtxt", "rules/Makefile", "rules/README.md", "rules/my-pass.case",
                         "rules/my-pass.rules.yaml"),
};

static const struct kind op_kind = {
    .files = GRAFT_NAMES("Makefile", "op/README.md", "op/model.onnxtxt", "op/my-pass.c", "op/my-pass.case"),
    .is_compiled = true,
};

static const struct kind pack_kind = {
    .files = GRAFT_NAMES("Makefile", "model.onnxtxt", "pack/README.md", "pack/add-neg.c", "pack/add-neg.case",
                         "pack/div-to-mul.c", "pack/div-to-mul.case", "pack/passes.h", "pack/pipeline.case",
                         "pack/pipeline.yaml", "pack/plugin.c"),
    .is_compiled = true,
};

/* The name ends up in C, in make, in the shell and in YAML, and needs quoting in none. */
static bool check_name(const graft_host *host, const char *name, graft_error **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_");
    if (!g_ascii_islower(name[0]) || name[length] || length > MAX_NAME_LENGTH)
        return graft_error_set(
            error, GRAFT_BAD_USAGE,
            "'%s' cannot name a pass: use up to %d of a-z, 0-9, '-' and '_', and start with a letter", name,
            MAX_NAME_LENGTH);
    if (g_str_equal(name, "null"))
        return graft_error_set(error, GRAFT_BAD_USAGE, "'null' cannot name a pass: in YAML it means no value");
    return !graft_host_pass(host, name, NULL) ||
           graft_error_set(error, GRAFT_BAD_USAGE, "there is a pass '%s' already; see `graft passes %s`", name, name);
}

/* One word for the shell, in the value of a variable of make. */
static char *quote_for_make(const char *path)
{
    g_autofree char *quoted = g_shell_quote(path);
    GString *word = g_string_new(quoted);
    g_string_replace(word, "$", "$$", 0);
    g_string_replace(word, "#", "\\#", 0);
    return g_string_free(word, false);
}

/* The folder in which the new Makefile finds this graft, should the user's environment lead to none. */
static char *fallback_folder(const struct kind *kind)
{
    if (kind->is_compiled) {
        g_autofree char *libdir = library_folder();
        return g_build_filename(libdir, "pkgconfig", NULL);
    }
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    return program ? g_path_get_dirname(program) : g_strdup("/usr/local/bin");
}

static char *path_in_project(const char *name, const char *file)
{
    g_autofree char *base = g_path_get_basename(file);
    if (g_str_has_prefix(base, placeholder))
        return g_strconcat(name, "/", name, base + strlen(placeholder), NULL);
    return g_build_filename(name, base, NULL);
}

static bool copy_file(const char *name, const char *file, const char *fallback, GError **fault)
{
    g_autofree char *libdir = library_folder();
    g_autofree char *source = g_strdup_printf("%s/graft-%d/template/%s", libdir, GRAFT_ABI_MAJOR, file);
    g_autofree char *contents = NULL;
    if (!g_file_get_contents(source, &contents, NULL, fault))
        return false;

    /* The identifier goes first. It has no '-', so the second replacement finds nothing within it. */
    g_autofree char *identifier = g_strdelimit(g_strdup(name), "-", '_');
    g_autofree char *quoted_fallback = quote_for_make(fallback);
    g_autoptr(GString) text = g_string_new(contents);
    g_string_replace(text, "my_pass", identifier, 0);
    g_string_replace(text, placeholder, name, 0);
    g_string_replace(text, "@FALLBACK@", quoted_fallback, 0);

    g_autofree char *target = path_in_project(name, file);
    return g_file_set_contents(target, text->str, -1, fault);
}

static void remove_project(const struct kind *kind, const char *name)
{
    for (const char *const *file = kind->files; *file; file++) {
        g_autofree char *path = path_in_project(name, *file);
        g_unlink(path);
    }
    g_rmdir(name);
}

static bool write_project(const struct kind *kind, const char *name, graft_error **error)
{
    if (g_mkdir(name, 0777) != 0)
        return errno == EEXIST
                   ? graft_error_set(error, GRAFT_BAD_USAGE, "%s exists already, and is left as it is", name)
                   : graft_error_set(error, GRAFT_MODEL_FAILED, "cannot make %s: %s", name, g_strerror(errno));
    g_autofree char *fallback = fallback_folder(kind);
    g_autoptr(GError) fault = NULL;
    for (const char *const *file = kind->files; *file; file++) {
        if (!copy_file(name, *file, fallback, &fault)) {
            remove_project(kind, name);
            return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", fault->message);
        }
    }
    printf("Wrote %s/. %s it with: make -C %s check\n", name, kind->is_compiled ? "Build and test" : "Test", name);
    return true;
}

static gboolean rules, op, pack;

static const GOptionEntry flags[] = {
    {"rules", 0, 0, G_OPTION_ARG_NONE, &rules, "Start a file of rules in YAML, which needs no compiler", NULL},
    {"op", 0, 0, G_OPTION_ARG_NONE, &op, "Start an op in C, with a pass that emits it", NULL},
    {"pack", 0, 0, G_OPTION_ARG_NONE, &pack, "Start several passes in C, with a pipeline", NULL},
    {0},
};

static const struct kind *chosen_kind(graft_error **error)
{
    if (rules + op + pack > 1) {
        graft_error_set(error, GRAFT_BAD_USAGE, "give at most one of --rules, --op and --pack");
        return NULL;
    }
    if (rules)
        return &rules_kind;
    if (op)
        return &op_kind;
    return pack ? &pack_kind : &pass_kind;
}

static void run(struct setup *setup, graft_error **error)
{
    const struct kind *kind = chosen_kind(error);
    if (kind && setup_host(setup, error) && check_name(setup->host, setup->operands[0], error))
        write_project(kind, setup->operands[0], error);
}

const struct command command_new = {
    .name = "new",
    .brief = "Start a plugin of your own",
    .operands = "NAME",
    .summary = "Makes the folder NAME, with a working plugin, its test cases and a Makefile.\n"
               "Without an option, the plugin is one pass in C.",
    .examples = "  graft new my-pass && make -C my-pass check\n"
                "  graft new --rules my-rules\n",
    .least = 1,
    .most = 1,
    .flags = flags,
    .run = run,
};
