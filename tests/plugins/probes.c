/* Passes that put the pipeline to the test. Most never rewrite, and differ only in what they declare. */
#include <glib.h>
#include <graft/plugin.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static graft_outcome refuse(graft_match *match, graft_patch *patch)
{
    (void)patch;
    return graft_decline(match, "it is only a probe");
}

/* Replaces the root with the op that the rule's data names. */
static graft_outcome swap(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    return graft_patch_replace_root(patch, graft_patch_unary(patch, graft_match_data(match), x));
}

/* Does to each graph what the graph's name asks for. */
static void *volatile hoard;

static graft_outcome misbehave(graft_match *match, graft_patch *patch)
{
    const char *name = graft_graph_name(graft_match_graph(match));
    if (strcmp(name, "segfault") == 0) {
        signal(SIGSEGV, SIG_DFL); /* a sanitizer would turn it into an exit status */
        raise(SIGSEGV);
    }
    if (strcmp(name, "quit") == 0)
        _exit(0);
    if (strcmp(name, "stubborn") == 0)
        signal(SIGTERM, SIG_IGN);
    while (strcmp(name, "hang") == 0 || strcmp(name, "stubborn") == 0)
        pause();
    if (strcmp(name, "greedy") == 0)
        memset(graft_match_scratch(match, 128, 1 << 20), 1, 1);
    /* The first does as C++ does when `new` throws. The second has memory enough, whatever it says. */
    if (strcmp(name, "throws") == 0 && !(hoard = malloc((size_t)128 << 20)))
        abort();
    if (strcmp(name, "confused") == 0)
        g_error("failed to allocate a register");
    return strcmp(name, "fail") == 0 ? graft_fail(match, "asked to fail") : refuse(match, patch);
}

static graft_outcome rename_output(graft_match *match, graft_patch *patch)
{
    graft_patch_rename(patch, graft_graph_output(graft_match_graph(match), 0), "renamed");
    return graft_patch_commit(patch) ? GRAFT_REWRITTEN : GRAFT_DECLINED;
}

static bool configure_typed(const graft_config *options, graft_promise *promise, graft_error **error)
{
    const graft_config *count = graft_config_get(options, "count");
    if (graft_config_bool(graft_config_get(options, "flag")))
        *promise = GRAFT_PROMISE_CHANGES_MODEL;
    return graft_config_int(count) >= 0 || graft_config_fail(count, 0, error, "count cannot be negative");
}

#define PASS(name_, ...) (&(const graft_pass){.size = sizeof(graft_pass), .name = (name_), __VA_ARGS__})
#define IDLE .summary = "Does nothing", .rules = GRAFT_RULES(GRAFT_RULE("Relu(x)", refuse))
#define SWAPS(from, to)                                                                                                \
    .rules = GRAFT_RULES(&(const graft_rule){                                                                          \
        .size = sizeof(graft_rule), .name = "swap", .pattern = from "(x)", .rewrite = swap, .data = (to)})
#define RENAMES .promise = GRAFT_PROMISE_CHANGES_MODEL, .rules = GRAFT_RULES(GRAFT_RULE(NULL, rename_output))

static const graft_option *const typed_options[] = {
    GRAFT_OPTION(.name = "flag", .type = GRAFT_OPTION_BOOL, .fallback = "false"),
    GRAFT_OPTION(.name = "count", .type = GRAFT_OPTION_INT, .fallback = "3", .summary = "How many"),
    GRAFT_OPTION(.name = "scale", .type = GRAFT_OPTION_FLOAT),
    GRAFT_OPTION(.name = "label", .type = GRAFT_OPTION_STRING),
    GRAFT_OPTION(.name = "mode", .type = GRAFT_OPTION_STRING, .choices = GRAFT_NAMES("fast", "careful")),
    GRAFT_OPTION(.name = "names", .type = GRAFT_OPTION_LIST | GRAFT_OPTION_STRING, .fallback = "[a, b]"),
    GRAFT_OPTION(.name = "shapes", .type = GRAFT_OPTION_MAP | GRAFT_OPTION_LIST | GRAFT_OPTION_INT),
    NULL,
};

static const graft_pass *const passes[] = {
    PASS("first", IDLE, .run_before = GRAFT_NAMES("second", "not-installed")),
    PASS("second", IDLE),
    PASS("third", IDLE, .run_after = GRAFT_NAMES("second")),
    PASS("free", IDLE),
    PASS("needy", IDLE, .required = GRAFT_NAMES("second")),
    PASS("orphan", IDLE, .required = GRAFT_NAMES("not-installed")),
    PASS("typed", IDLE, .options = typed_options, .configure = configure_typed),
    PASS("bad-pattern", .rules = GRAFT_RULES(GRAFT_RULE("Relu(x", refuse))),
    PASS("abs-to-neg", SWAPS("Abs", "Neg")),
    PASS("neg-to-abs", SWAPS("Neg", "Abs")),
    PASS("neg-to-relu", SWAPS("Neg", "Relu")),
    PASS("neg-to-abs-once", SWAPS("Neg", "Abs"), .flags = GRAFT_PASS_ONCE),
    PASS("renames-openly", RENAMES, .flags = GRAFT_PASS_EDITS_INTERFACE),
    PASS("renames-quietly", RENAMES),
    PASS("misbehave", .rules = GRAFT_RULES(GRAFT_RULE(NULL, misbehave))),
    NULL,
};

/* A provider: {pass: NAME, swap: PATTERN, with: OP}, as an entry or as a file. */

struct provided {
    const graft_pass *passes[2];
    const graft_rule *rules[2];
    graft_pass pass;
    graft_rule rule;
};

static const graft_pass *const *provide(const graft_host *host, const graft_config *config, graft_error **error)
{
    (void)host;
    if (!graft_config_check_keys(config, GRAFT_NAMES("pass", "swap", "with", "run_before", "enabled"), error))
        return NULL;
    const graft_config *pattern = graft_config_get(config, "swap");
    const char *text = graft_config_text(pattern);
    if (text && strchr(text, '$')) {
        graft_config_fail(pattern, (size_t)(strchr(text, '$') - text), error, "a stray dollar");
        return NULL;
    }
    struct provided *made = malloc(sizeof *made);
    *made = (struct provided){
        .passes = {&made->pass},
        .rules = {&made->rule},
        .pass = {sizeof(graft_pass), .name = graft_config_text(graft_config_get(config, "pass")), .rules = made->rules},
        .rule = {sizeof(graft_rule), .pattern = text, .rewrite = swap,
                 .data = graft_config_text(graft_config_get(config, "with"))},
    };
    return made->passes;
}

static void release(const graft_pass *const *made)
{
    free((void *)made);
}

static const graft_provider provider = {
    .size = sizeof provider, .key = "swap", .suffix = ".swap", .provide = provide, .release = release};

GRAFT_PLUGIN(.name = "probes", .version = "7.1", .passes = passes,
             .providers = (const graft_provider *const[]){&provider, NULL})
