#include "core/loader/descriptor.h"

#include <glib.h>

/* Fields are only ever appended, and zero means the old behaviour. These are the sizes in the first release. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))
#define KIND(type, last, noun, finish) (&(const struct kind){sizeof(type), SIZE_THROUGH(type, last), (noun), (finish)})

enum { MAX_DESCRIPTOR_SIZE = 4096 };

struct copier {
    struct arena *arena;
    const char *fault; /* the first */
};

struct kind {
    size_t size, first_size;
    const char *noun;
    void (*finish)(struct copier *copier, void *copy);
};

static void require(struct copier *copier, bool holds, const char *format, ...) GRAFT_PRINTF(3, 4);
static void require(struct copier *copier, bool holds, const char *format, ...)
{
    if (holds || copier->fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    copier->fault = arena_vprintf(copier->arena, format, arguments);
    va_end(arguments);
}

static void *copy_one(struct copier *copier, const void *given, const struct kind *kind)
{
    uint32_t size = *(const uint32_t *)given;
    require(copier, size >= kind->first_size && size <= MAX_DESCRIPTOR_SIZE,
            "the descriptor of %s gives its size as %u, not %zu", kind->noun, size, kind->size);
    for (size_t i = kind->size; i < size && !copier->fault; i++)
        require(copier, ((const char *)given)[i] == 0,
                "needs a newer graft: the descriptor of %s uses fields that ABI %d.%d lacks", kind->noun,
                GRAFT_ABI_MAJOR, GRAFT_ABI_MINOR);
    if (copier->fault)
        return NULL;
    void *copy = memcpy(arena_alloc(copier->arena, kind->size), given, MIN(size, kind->size));
    kind->finish(copier, copy);
    return copy;
}

static void *copy_list(struct copier *copier, const void *list, const struct kind *kind)
{
    const void *const *given = list;
    size_t count = 0;
    while (given && given[count])
        count++;
    void **copies = ARENA_NEW(copier->arena, void *, count + 1);
    for (size_t i = 0; i < count && !copier->fault; i++)
        copies[i] = copy_one(copier, given[i], kind);
    return copies;
}

static void default_to_empty(const char *const **names)
{
    static const char *const none[] = {NULL};
    if (!*names)
        *names = none;
}

/* It must survive `--passes A,B` and `--set PASS.OPTION=VALUE`. */
static bool is_plain_name(const char *name)
{
    return name && *name && !strpbrk(name, ".,= \t\r\n");
}

static void finish_rule(struct copier *copier, void *copy)
{
    graft_rule *rule = copy;
    rule->name = rule->name ? rule->name : "unnamed";
    require(copier, rule->rewrite, "the rule '%s' has no callback", rule->name);
}

static void finish_option(struct copier *copier, void *copy)
{
    const graft_option *option = copy;
    int scalar = option->type & ~(GRAFT_OPTION_LIST | GRAFT_OPTION_MAP);
    require(copier, is_plain_name(option->name), "an option needs a name without spaces, '.', ',' or '='");
    require(copier, scalar >= GRAFT_OPTION_BOOL && scalar <= GRAFT_OPTION_PATH, "the option '%s' has no known type",
            option->name);
}

static void finish_pass(struct copier *copier, void *copy)
{
    graft_pass *pass = copy;
    require(copier, is_plain_name(pass->name), "a pass needs a name without spaces, '.', ',' or '='");
    require(copier, pass->promise <= GRAFT_PROMISE_CHANGES_MODEL, "the pass '%s' has no known promise", pass->name);
    pass->rules = copy_list(copier, pass->rules, KIND(graft_rule, data, "a rule", finish_rule));
    pass->options = copy_list(copier, pass->options, KIND(graft_option, choices, "an option", finish_option));
    require(copier, pass->rules[0], "the pass '%s' has no rules", pass->name);
    default_to_empty(&pass->run_before);
    default_to_empty(&pass->run_after);
    default_to_empty(&pass->required);
}

static void finish_op(struct copier *copier, void *copy)
{
    const graft_op *op = copy;
    require(copier, op->type && op->signature, "an op lacks its type or its signature");
}

static void finish_opset(struct copier *copier, void *copy)
{
    graft_opset *opset = copy;
    opset->domain = opset->domain ? opset->domain : "";
    opset->ops = copy_list(copier, opset->ops, KIND(graft_op, known_as, "an op", finish_op));
}

static void finish_format(struct copier *copier, void *copy)
{
    graft_format *format = copy;
    require(copier, format->name, "a format has no name");
    require(copier, !format->tensor_suffix || (format->read_tensor && format->write_tensor),
            "a format has a tensor_suffix, but no read_tensor or write_tensor");
    default_to_empty(&format->suffixes);
}

static void finish_provider(struct copier *copier, void *copy)
{
    const graft_provider *provider = copy;
    require(copier, provider->provide && (provider->key || provider->suffix),
            "a provider needs a callback, and a key or a suffix");
}

static void finish_runtime(struct copier *copier, void *copy)
{
    const graft_runtime *runtime = copy;
    require(copier, runtime->name && runtime->start && runtime->evaluate, "a runtime lacks its name or a callback");
    require(copier, !runtime->open || (runtime->run && runtime->close),
            "a runtime has `open`, but no `run` or `close`");
}

static void finish_plugin(struct copier *copier, void *copy)
{
    graft_plugin *plugin = copy;
    require(copier, plugin->name, "the plugin has no name");
    plugin->passes = copy_list(copier, plugin->passes, KIND(graft_pass, configure, "a pass", finish_pass));
    plugin->opsets = copy_list(copier, plugin->opsets, KIND(graft_opset, ops, "an operator set", finish_opset));
    plugin->formats = copy_list(copier, plugin->formats, KIND(graft_format, is_portable, "a format", finish_format));
    plugin->providers =
        copy_list(copier, plugin->providers, KIND(graft_provider, release, "a provider", finish_provider));
    plugin->runtimes = copy_list(copier, plugin->runtimes, KIND(graft_runtime, evaluate, "a runtime", finish_runtime));
}

graft_plugin *copy_plugin(struct arena *arena, const graft_plugin *plugin, graft_error **error)
{
    struct copier copier = {.arena = arena};
    require(&copier, plugin->size < SIZE_THROUGH(graft_plugin, abi_minor) || plugin->abi_minor <= GRAFT_ABI_MINOR,
            "needs a newer graft: it is made for ABI %d.%u, and this is %d.%d", GRAFT_ABI_MAJOR, plugin->abi_minor,
            GRAFT_ABI_MAJOR, GRAFT_ABI_MINOR);
    graft_plugin *copy = copy_one(&copier, plugin, KIND(graft_plugin, providers, "the plugin", finish_plugin));
    if (!copier.fault)
        return copy;
    graft_error_set(error, GRAFT_BAD_USAGE, "%s", copier.fault);
    return NULL;
}
