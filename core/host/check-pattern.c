/* What can be said against a pattern, or the use of an op, without a model. */
#include "core/base/config.h"
#include "core/base/nearest.h"
#include "core/host/host.h"
#include "core/ir/op/setting.h"
#include "core/rewrite/match/pattern.h"

#include <string.h>

static const struct op_version *versions_of(const graft_host *host, const char *op)
{
    const char *mistake = NULL;
    return op_table_named(loader_ops(host->loader), op, &mistake);
}

uint32_t graft_host_op_traits(const graft_host *host, const char *op)
{
    const struct op_version *versions = versions_of(host, op);
    return versions ? versions->op->flags : 0;
}

static char *describe_unknown(const graft_host *host, const char *op)
{
    struct nearest nearest = {.typed = op};
    g_autofree const char **names = op_table_names(loader_ops(host->loader));
    for (const char **name = names; *name; name++)
        nearest_offer(&nearest, *name);
    return g_strdup_printf("unknown op '%s'%s", op,
                           nearest.best ? nearest_hint(&nearest) : "; an op of your own needs a domain, as in my.Op");
}

static void add_once(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (void *)name);
}

static char *check_has_attribute(const struct op_version *versions, const char *attribute)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const struct op_version *version = signature_newest(versions); version; version = version->older)
        for (int i = 0; i < version->attr_count; i++)
            add_once(names, version->attrs[i].known_as);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = nearest_or_all(attribute, (const char *const *)names->pdata);
    return g_strdup_printf("%s has no attribute '%s'%s", versions->name, attribute, hint);
}

/* Some number from `least` to `most` must suit some version. */
static char *check_input_count(const struct op_version *versions, int least, int most)
{
    int needed = INT_MAX, allowed = 0;
    for (const struct op_version *version = versions; version; version = version->newer) {
        int required = 0;
        for (int i = 0; i < version->input_count; i++) {
            const struct formal *input = &version->inputs[i];
            required += !input->optional && !input->variadic && !input->was_attribute;
            allowed = input->variadic ? INT_MAX : MAX(allowed, i + 1);
        }
        needed = MIN(needed, required);
    }
    if (least > allowed)
        return g_strdup_printf("%s takes at most %d input%s", versions->name, allowed, allowed == 1 ? "" : "s");
    if (most < needed)
        return g_strdup_printf("%s needs at least %d input%s", versions->name, needed, needed == 1 ? "" : "s");
    return NULL;
}

static char *check_use(const graft_host *host, const char *op, const char *attribute, int least, int most)
{
    const struct op_version *versions = versions_of(host, op);
    if (!versions)
        return strchr(op, '.') ? NULL : describe_unknown(host, op);
    if (attribute && !setting_exists(versions, attribute))
        return check_has_attribute(versions, attribute);
    return check_input_count(versions, least, most);
}

static bool accepts(char *problem, const graft_config *place, size_t offset, graft_error **error)
{
    bool accepted = !problem || graft_config_fail(place, offset, error, "%s", problem);
    g_free(problem);
    return accepted;
}

bool graft_host_check_op(const graft_host *host, const char *op, const char *attribute, int inputs,
                         const graft_config *place, size_t offset, graft_error **error)
{
    return accepts(check_use(host, op, attribute, inputs, inputs < 0 ? INT_MAX : inputs), place, offset, error);
}

struct checker {
    const graft_host *host;
    const graft_config *text;
    const struct pattern *pattern;
    void (*named)(const char *name, uint32_t flags, size_t offset, void *data);
    void *data;
    graft_error **error;
};

/* Of "A|B", one op that has the attribute is enough. */
static bool check_attribute(const struct checker *checker, char **ops, const struct attr_term *attr)
{
    char *problem = check_use(checker->host, *ops, attr->name, 0, INT_MAX);
    for (char **op = ops + 1; problem && *op; op++) {
        g_autofree char *other = check_use(checker->host, *op, attr->name, 0, INT_MAX);
        if (!other)
            g_clear_pointer(&problem, g_free);
    }
    return accepts(problem, checker->text, attr->offset, checker->error);
}

static bool check_call(const struct checker *checker, const struct term *call)
{
    int least = 0, most = call->operand_count + call->attr_count; /* an input may be mentioned by its name */
    for (int i = 0; i < call->operand_count; i++) {
        if (call->operands[i]->kind == TERM_REST)
            most = INT_MAX;
        else if (!call->operands[i]->optional)
            least = i + 1;
    }
    const char *text = graft_config_text(checker->text), *at = text + call->offset;
    g_auto(GStrv) ops = g_strsplit(call->ops, "|", 0);
    for (char **op = ops; *op; at += strlen(*op++)) {
        at = strstr(at, *op);
        if (!accepts(check_use(checker->host, *op, NULL, least, most), checker->text, (size_t)(at - text),
                     checker->error))
            return false;
    }
    for (int i = 0; i < call->attr_count; i++)
        if (!check_attribute(checker, ops, &call->attrs[i]))
            return false;
    return true;
}

static uint32_t name_flags(const struct term *term)
{
    uint32_t flags = term->kind == TERM_REST ? GRAFT_NAME_LIST : 0;
    if (term->kind == TERM_CALL)
        flags = GRAFT_NAME_NODE | (term->other_attrs ? GRAFT_NAME_ANY_ATTRS : 0);
    for (int i = 0; term->kind == TERM_CHOICE && i < term->operand_count; i++)
        flags |= name_flags(term->operands[i]);
    return flags;
}

static bool check_term(const struct checker *checker, const struct term *term)
{
    if (term->ops && !check_call(checker, term))
        return false;
    if (term->binds != NO_NAME)
        checker->named(checker->pattern->names[term->binds], name_flags(term), term->offset, checker->data);
    for (int i = 0; i < term->attr_count; i++)
        if (term->attrs[i].binds != NO_NAME)
            checker->named(checker->pattern->names[term->attrs[i].binds], GRAFT_NAME_ATTR, term->attrs[i].offset,
                           checker->data);
    for (int i = 0; i < term->operand_count; i++)
        if (!check_term(checker, term->operands[i]))
            return false;
    return true;
}

static void ignore_name(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED uint32_t flags, G_GNUC_UNUSED size_t offset,
                        G_GNUC_UNUSED void *data)
{
}

bool graft_host_check_pattern(const graft_host *host, const graft_config *pattern,
                              void (*named)(const char *name, uint32_t flags, size_t offset, void *data), void *data,
                              graft_error **error)
{
    const char *text = graft_config_text(pattern);
    if (!text)
        return graft_config_fail(pattern, 0, error, "expected a pattern, such as Relu(x)");
    struct arena arena = {0};
    struct scanner scanner = {.text = text, .at = text, .arena = &arena};
    named = named ? named : ignore_name;
    struct checker checker = {host, pattern, pattern_parse(&scanner), named, data, error};
    if (checker.pattern)
        named("", name_flags(checker.pattern->root), 0, data);
    else
        graft_config_fail(pattern, scanner.failure_offset, error, "%s", scanner.failure);
    bool sound = checker.pattern && check_term(&checker, checker.pattern->root);
    arena_clear(&arena);
    return sound;
}

bool graft_host_check_pattern_text(const graft_host *host, const char *pattern, const char *place,
                                   void (*named)(const char *name, uint32_t flags, size_t offset, void *data),
                                   void *data, graft_error **error)
{
    struct arena arena = {0};
    bool sound = graft_host_check_pattern(host, config_literal(&arena, place, pattern), named, data, error);
    arena_clear(&arena);
    return sound;
}
