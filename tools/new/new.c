#include "tools/new/new.h"
#include "tools/common/files.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>

enum { MAX_NAME_LENGTH = 64 };

/* In the templates, this stands for the name. The same with '_' stands for it where an identifier is needed. */
static const char placeholder[] = "my-pass";

struct template
{
    const char *const *files; /* within the folder of the templates; a copy keeps just the last part of the path */
    bool is_compiled;
};

static const struct template templates[] = {
    [PROJECT_PASS] =
        {
            .files = GRAFT_NAMES("Makefile", "model.onnxtxt", "pass/README.md", "pass/my-pass.c", "pass/my-pass.case"),
            .is_compiled = true,
        },
    [PROJECT_RULES] =
        {
            .files = GRAFT_NAMES("model.onnxtxt", "rules/Makefile", "rules/README.md", "rules/my-pass.case",
                                 "rules/my-pass.rules.yaml"),
        },
    [PROJECT_PYTHON] =
        {
            .files = GRAFT_NAMES("model.onnxtxt", "rules/Makefile", "pass/my-pass.case", "python/README.md",
                                 "python/my-pass.py"),
        },
    [PROJECT_OP] =
        {
            .files = GRAFT_NAMES("Makefile", "op/README.md", "op/model.onnxtxt", "op/my-pass.c", "op/my-pass.case"),
            .is_compiled = true,
        },
    [PROJECT_PACK] =
        {
            .files = GRAFT_NAMES("Makefile", "model.onnxtxt", "pack/README.md", "pack/add-neg.c", "pack/add-neg.case",
                                 "pack/div-to-mul.c", "pack/div-to-mul.case", "pack/passes.h", "pack/pipeline.case",
                                 "pack/pipeline.yaml", "pack/plugin.c"),
            .is_compiled = true,
        },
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
static char *fallback_folder(const struct template *template)
{
    if (template->is_compiled) {
        g_autofree char *libdir = library_folder();
        return g_build_filename(libdir, "pkgconfig", NULL);
    }
    /* By its name, since only the command of the Python package runs passes in Python. */
    g_autofree char *program = g_find_program_in_path(g_get_prgname());
    g_autofree char *absolute = program ? g_canonicalize_filename(program, NULL) : NULL;
    return absolute ? g_path_get_dirname(absolute) : g_strdup("/usr/local/bin");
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

static void remove_project(const struct template *template, const char *name)
{
    for (const char *const *file = template->files; *file; file++) {
        g_autofree char *path = path_in_project(name, *file);
        g_unlink(path);
    }
    g_rmdir(name);
}

static bool write_project(const struct template *template, const char *name, graft_error **error)
{
    if (g_mkdir(name, 0777) != 0)
        return errno == EEXIST
                   ? graft_error_set(error, GRAFT_BAD_USAGE, "%s exists already, and is left as it is", name)
                   : graft_error_set(error, GRAFT_MODEL_FAILED, "cannot make %s: %s", name, g_strerror(errno));
    g_autofree char *fallback = fallback_folder(template);
    g_autoptr(GError) fault = NULL;
    for (const char *const *file = template->files; *file; file++) {
        if (!copy_file(name, *file, fallback, &fault)) {
            remove_project(template, name);
            return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", fault->message);
        }
    }
    printf("Wrote %s/. %s it with: make -C %s check\n", name, template->is_compiled ? "Build and test" : "Test", name);
    return true;
}

bool start_project(const graft_host *host, enum project_kind kind, const char *name, graft_error **error)
{
    return check_name(host, name, error) && write_project(&templates[kind], name, error);
}
