/* graft new: copies the template of a plugin, which is installed beside the bundled ones, under a new name. */
#include "cli/cli.h"

#include <errno.h>
#include <glib/gstdio.h>

enum { MAX_NAME_LENGTH = 64 };

static const char placeholder[] = "my-pass";
static const char *const files[] = {"Makefile", "README.md", "model.onnxtxt", "my-pass.c", "my-pass.case"};

static const struct usage usage = {
    .operands = "NAME",
    .summary = "Makes the folder NAME, with a working plugin in C: one pass, its test cases and a Makefile.",
    .examples = "  graft new my-pass && make -C my-pass check\n",
    .least = 1,
    .most = 1,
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
    return !graft_host_pass(host, name, NULL) ||
           graft_error_set(error, GRAFT_BAD_USAGE, "there is a pass '%s' already; see `graft passes %s`", name, name);
}

/* One word for the shell, in the value of a variable of make. */
static char *quote_for_make(const char *path)
{
    GString *word = g_string_new(NULL);
    g_autofree char *quoted = g_shell_quote(path);
    for (const char *c = quoted; *c; c++)
        g_string_append_printf(word, "%s%c", *c == '$' ? "$" : *c == '#' ? "\\" : "", *c);
    return g_string_free(word, false);
}

static char *path_in_project(const char *name, const char *file)
{
    bool is_renamed = g_str_has_prefix(file, placeholder);
    return g_strconcat(name, "/", is_renamed ? name : "", is_renamed ? file + strlen(placeholder) : file, NULL);
}

static bool copy_file(const char *libdir, const char *name, const char *file, GError **fault)
{
    g_autofree char *source = g_strdup_printf("%s/graft-%d/template/%s", libdir, GRAFT_ABI_MAJOR, file);
    g_autofree char *template = NULL;
    if (!g_file_get_contents(source, &template, NULL, fault))
        return false;
    g_autofree char *pkgconfig = g_build_filename(libdir, "pkgconfig", NULL);
    g_autofree char *fallback = quote_for_make(pkgconfig);
    g_autoptr(GString) text = g_string_new(template);
    g_string_replace(text, placeholder, name, 0);
    g_string_replace(text, "@FALLBACK@", fallback, 0);
    g_autofree char *target = path_in_project(name, file);
    return g_file_set_contents(target, text->str, -1, fault);
}

static void remove_project(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_in_project(name, files[i]);
        g_unlink(path);
    }
    g_rmdir(name);
}

static bool write_project(const char *name, graft_error **error)
{
    if (g_mkdir(name, 0777) != 0)
        return errno == EEXIST
                   ? graft_error_set(error, GRAFT_BAD_USAGE, "%s exists already, and is left as it is", name)
                   : graft_error_set(error, GRAFT_MODEL_FAILED, "cannot make %s: %s", name, g_strerror(errno));
    g_autofree char *libdir = library_folder();
    g_autoptr(GError) fault = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!copy_file(libdir, name, files[i], &fault)) {
            remove_project(name);
            return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", fault->message);
        }
    }
    printf("Wrote %s/. Build and test it with: make -C %s check\n", name, name);
    return true;
}

int command_new(char **arguments)
{
    struct setup setup = {0};
    graft_error *error = NULL;
    if (setup_parse(&setup, &usage, NULL, arguments, &error) && setup_host(&setup, &error) &&
        check_name(setup.host, setup.operands[0], &error))
        write_project(setup.operands[0], &error);
    setup_clear(&setup);
    return finish_with(error);
}
