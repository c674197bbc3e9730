#include "core/host/pipeline/condition.h"
#include "core/host/host.h"
#include "core/ir/graph/graph.h"
#include "core/ir/graph/model.h"

#include <fnmatch.h>
#include <graft/output.h>
#include <graft/plugin.h>
#include <inttypes.h>

enum test_kind { TEST_ALL, TEST_ANY, TEST_NOT, TEST_NAME, TEST_OP, TEST_OPSET, TEST_METADATA, TEST_PARAMETER };

/* A node of the condition's tree. Its kind says which fields hold. */
struct test {
    enum test_kind kind;
    struct test *operands, *last_operand, *next;
    const char *key;            /* of metadata or a parameter; or ops, with "|" between them */
    const graft_config *wanted; /* values or globs, of which one must match */
    struct parameter parameter;
    int64_t least, most;
};

/* Reading */

struct reader {
    const graft_host *host;
    struct parameters *parameters;
    const struct document *document;
    graft_error **error;
};

static struct test *add_test(const struct reader *reader, struct test *parent, enum test_kind kind)
{
    struct test *test = ARENA_NEW(reader->parameters->arena, struct test, 1);
    test->kind = kind;
    *(parent->operands ? &parent->last_operand->next : &parent->operands) = test;
    parent->last_operand = test;
    return test;
}

static bool check_texts(const struct reader *reader, const graft_config *list, const char *what, const char *wanted)
{
    if (!config_list_count(list))
        return graft_config_fail(list, 0, reader->error, "%s is empty; it must be %s", what, wanted);
    for (int i = 0; i < config_list_count(list); i++)
        if (!config_list_item(list, i)->text)
            return config_mismatch(config_list_item(list, i), what, wanted, reader->error);
    return true;
}

/* Catches a glob that was written for a path. */
static bool check_glob(const struct reader *reader, const graft_config *glob)
{
    const char *slash = strchr(glob->text, '/');
    if (slash)
        return graft_config_fail(glob, (size_t)(slash - glob->text), reader->error,
                                 "'name' is matched against the file's name without its folder");
    const graft_format *format = host_find_format(reader->host, NULL, glob->text, NULL);
    const char *dot = strrchr(glob->text, '.');
    if (format && format->read && dot)
        return graft_config_fail(glob, (size_t)(dot - glob->text), reader->error,
                                 "'name' is matched against the file's name without its suffix; leave out '%s'", dot);
    return true;
}

static bool read_name(const struct reader *reader, struct test *parent, const graft_config *globs)
{
    if (!check_texts(reader, globs, "'name'", "a glob such as edge-*, or a list of them"))
        return false;
    for (int i = 0; i < config_list_count(globs); i++)
        if (!check_glob(reader, config_list_item(globs, i)))
            return false;
    add_test(reader, parent, TEST_NAME)->wanted = globs;
    return true;
}

/* In place. A node's op has no prefix for the standard domain, under either of that domain's names. */
static char *drop_standard_domain(char *op)
{
    const char *dot = strrchr(op, '.');
    g_autofree char *domain = dot ? g_strndup(op, (size_t)(dot - op)) : NULL;
    if (domain && !*domain_key(domain))
        memmove(op, dot + 1, strlen(dot + 1) + 1);
    return op;
}

static bool read_ops(const struct reader *reader, struct test *parent, const graft_config *list)
{
    if (!check_texts(reader, list, "'ops'", "an op such as Conv or LSTM|GRU, or a list of them"))
        return false;
    for (int i = 0; i < config_list_count(list); i++) {
        const graft_config *item = config_list_item(list, i);
        g_auto(GStrv) ops = g_strsplit(*item->text ? item->text : " ", "|", -1);
        size_t offset = 0;
        for (char **op = ops; *op; op++) {
            size_t length = strlen(*op);
            if (!graft_host_check_op(reader->host, drop_standard_domain(g_strstrip(*op)), NULL, -1, item, offset,
                                     reader->error))
                return false;
            offset += length + 1;
        }
        g_autofree char *joined = g_strjoinv("|", ops);
        add_test(reader, parent, TEST_OP)->key = arena_text(reader->parameters->arena, joined);
    }
    return true;
}

static bool read_version(const struct reader *reader, const graft_config *config, int64_t *version)
{
    if (!config || (config_to_int(config, version) && *version > 0))
        return true;
    return config_mismatch(config, "'opset'", "a version such as 17, or a range such as {min: 13, max: 17}",
                           reader->error);
}

static bool read_opset(const struct reader *reader, struct test *parent, const graft_config *range)
{
    struct test *test = add_test(reader, parent, TEST_OPSET);
    if (range->kind != GRAFT_CONFIG_MAP || !range->count)
        return read_version(reader, range, &test->least) && read_version(reader, range, &test->most);
    test->least = 1;
    test->most = INT64_MAX;
    if (!graft_config_check_keys(range, GRAFT_NAMES("min", "max"), reader->error))
        return false;
    for (int i = 0; i < range->count; i++)
        if (!read_version(reader, range->items[i],
                          g_str_equal(range->keys[i]->text, "min") ? &test->least : &test->most))
            return false;
    return test->least <= test->most || graft_config_fail(range, 0, reader->error, "'min' is above 'max'");
}

static bool read_parameter(const struct reader *reader, struct test *test, const graft_config *name)
{
    if (!parameter_find(reader->parameters, reader->document, name->text, name, 0, &test->parameter, reader->error))
        return false;
    if (!test->parameter.value->text)
        return graft_config_fail(name, 0, reader->error, "'%s' is a list, which 'when' cannot test", name->text);
    for (int i = 0; i < config_list_count(test->wanted); i++)
        if (!value_check_kind(config_list_item(test->wanted, i), test->parameter.fallback, name->text, reader->error))
            return false;
    return true;
}

static bool read_pairs(const struct reader *reader, struct test *parent, enum test_kind kind, const graft_config *map)
{
    if (map->kind != GRAFT_CONFIG_MAP || !map->count)
        return graft_config_fail(map, 0, reader->error, "'%s' must be a map such as {name: value}",
                                 kind == TEST_METADATA ? "metadata" : "parameter");
    for (int i = 0; i < map->count; i++) {
        struct test *test = add_test(reader, parent, kind);
        test->key = map->keys[i]->text;
        test->wanted = map->items[i];
        g_autofree char *what = g_strdup_printf("'%s'", test->key);
        if (!check_texts(reader, test->wanted, what, "a value, or a list of them"))
            return false;
        if (kind == TEST_PARAMETER && !read_parameter(reader, test, map->keys[i]))
            return false;
    }
    return true;
}

static bool read_test(const struct reader *reader, struct test *parent, const graft_config *when);

static bool read_key(const struct reader *reader, struct test *parent, const char *key, const graft_config *value)
{
    if (g_str_equal(key, "name"))
        return read_name(reader, parent, value);
    if (g_str_equal(key, "ops"))
        return read_ops(reader, parent, value);
    if (g_str_equal(key, "opset"))
        return read_opset(reader, parent, value);
    if (g_str_equal(key, "not"))
        return read_test(reader, add_test(reader, parent, TEST_NOT), value);
    return read_pairs(reader, parent, g_str_equal(key, "metadata") ? TEST_METADATA : TEST_PARAMETER, value);
}

static bool read_test(const struct reader *reader, struct test *parent, const graft_config *when)
{
    if (!when->count)
        return graft_config_fail(when, 0, reader->error,
                                 "a condition is a map such as {name: edge-*}, or a list of them");
    bool is_list = when->kind == GRAFT_CONFIG_LIST;
    if (!is_list && !graft_config_check_keys(when, GRAFT_NAMES("name", "ops", "opset", "metadata", "parameter", "not"),
                                             reader->error))
        return false;
    struct test *test = add_test(reader, parent, is_list ? TEST_ANY : TEST_ALL);
    for (int i = 0; i < when->count; i++) {
        const graft_config *item = when->items[i];
        if (!(is_list ? read_test(reader, test, item) : read_key(reader, test, when->keys[i]->text, item)))
            return false;
    }
    return true;
}

const struct condition *condition_new(const graft_host *host, struct parameters *parameters,
                                      const struct document *document, const graft_config *when,
                                      const struct condition *outer, graft_error **error)
{
    const graft_config *settings = substitute_settings(parameters, document, when, error);
    struct test *whole = ARENA_NEW(parameters->arena, struct test, 1);
    if (!settings || !read_test(&(struct reader){host, parameters, document, error}, whole, settings))
        return NULL;
    struct condition condition = {whole->operands, settings, outer};
    return arena_copy(parameters->arena, &condition, sizeof condition);
}

static void list_parameters(const struct test *test, json_t *values)
{
    if (test->kind == TEST_PARAMETER)
        json_object_set_new(values, test->key, json_string(test->parameter.value->text));
    for (const struct test *operand = test->operands; operand; operand = operand->next)
        list_parameters(operand, values);
}

void condition_list_parameters(const struct condition *condition, json_t *values)
{
    list_parameters(condition->test, values);
}

bool condition_implies(const struct condition *a, const struct condition *b)
{
    while (a && a != b)
        a = a->outer;
    return a == b;
}

bool conditions_nest(const struct condition *a, const struct condition *b)
{
    return condition_implies(a, b) || condition_implies(b, a);
}

/* Deciding. Each function adds the fact that it found to `reason`. */

static enum truth truth_of(bool holds)
{
    return holds ? HOLDS : FAILS;
}

static bool matches(const char *text, const graft_config *wanted, enum value_kind kind)
{
    const graft_config *found = &(graft_config){.text = text};
    if (kind == VALUE_NUMBER)
        return graft_config_float(found) == graft_config_float(wanted);
    if (kind == VALUE_BOOL)
        return graft_config_bool(found) == graft_config_bool(wanted);
    return g_str_equal(wanted->text, text) || fnmatch(wanted->text, text, 0) == 0;
}

static enum truth compare(const struct test *test, const char *text, GString *reason)
{
    enum value_kind kind = value_kind_of(test->parameter.fallback);
    g_string_append_printf(reason, " is '%s'", text);
    for (int i = 0; i < config_list_count(test->wanted); i++) {
        const graft_config *wanted = config_list_item(test->wanted, i);
        if (!matches(text, wanted, kind))
            continue;
        if (kind == VALUE_TEXT && !g_str_equal(wanted->text, text))
            g_string_append_printf(reason, ", which matches '%s'", wanted->text);
        return HOLDS;
    }
    for (int i = 0; i < config_list_count(test->wanted); i++)
        g_string_append_printf(reason, "%s'%s'", i ? " or " : ", not ", config_list_item(test->wanted, i)->text);
    return FAILS;
}

/* The file's name without its folder and its format's suffix, which the caller frees. The label of a model from memory
 * counts as a file's name only if it has such a suffix. */
static char *stem_of(const graft_model *model)
{
    if (!model->label)
        return NULL;
    g_autofree char *name = g_path_get_basename(model->label);
    if (graft_has_suffix(name, GRAFT_REJECTED_SUFFIX))
        name[strlen(name) - strlen(GRAFT_REJECTED_SUFFIX)] = '\0';
    for (const char *const *suffix = model->format->suffixes; *suffix; suffix++)
        if (graft_has_suffix(name, *suffix))
            return g_strndup(name, strlen(name) - strlen(*suffix));
    if (!model->paths_read->len)
        return NULL;
    const char *dot = strrchr(name, '.');
    return g_strndup(name, dot ? (size_t)(dot - name) : strlen(name));
}

static enum truth decide_name(const struct test *test, const graft_model *model, GString *reason)
{
    g_autofree char *stem = stem_of(model);
    g_string_append(reason, stem ? "the name" : "a model from memory has no name unless it is given one");
    return stem ? compare(test, stem, reason) : UNDECIDED;
}

static enum truth decide_op(const struct test *test, const json_t *ops, GString *reason)
{
    g_auto(GStrv) choices = g_strsplit(test->key, "|", -1);
    for (char **op = choices; *op; op++) {
        if (json_object_get(ops, *op)) {
            g_string_append_printf(reason, "the model has %s", *op);
            return HOLDS;
        }
    }
    g_string_append_printf(reason, "the model has no %s", test->key);
    return FAILS;
}

static enum truth decide_opset(const struct test *test, const graft_model *model, GString *reason)
{
    int64_t opset = graft_graph_opset(graft_model_graph(model), "");
    g_string_append_printf(reason, "the opset is %" PRId64, opset);
    if (opset < test->least)
        g_string_append_printf(reason, ", below %" PRId64, test->least);
    if (opset > test->most)
        g_string_append_printf(reason, ", above %" PRId64, test->most);
    return truth_of(opset >= test->least && opset <= test->most);
}

static enum truth decide_metadata(const struct test *test, const graft_model *model, GString *reason)
{
    const char *key, *value;
    g_string_append_printf(reason, "the metadata '%s'", test->key);
    for (int i = 0; graft_model_metadata(model, i, &key, &value); i++)
        if (g_str_equal(key, test->key))
            return compare(test, value, reason);
    g_string_append(reason, " is missing");
    return FAILS;
}

/* The truth of several tests, with the reasons of those that have this truth themselves. */
struct tally {
    bool needs_all;
    enum truth truth;
    GString *reason;
    size_t start; /* of its part of `reason` */
};

static struct tally tally_start(bool needs_all, GString *reason)
{
    return (struct tally){needs_all, truth_of(needs_all), reason, reason->len};
}

static enum truth decide(const struct test *test, const graft_model *model, const json_t *ops, GString *reason);

static void tally_add(struct tally *tally, const struct test *test, const graft_model *model, const json_t *ops)
{
    g_autoptr(GString) own = g_string_new(NULL);
    enum truth truth = decide(test, model, ops, own);
    if (tally->needs_all ? truth < tally->truth : truth > tally->truth) {
        tally->truth = truth;
        g_string_truncate(tally->reason, tally->start);
    }
    if (truth == tally->truth && own->len)
        g_string_append_printf(tally->reason, "%s%s", tally->reason->len > tally->start ? "; " : "", own->str);
}

static enum truth decide(const struct test *test, const graft_model *model, const json_t *ops, GString *reason)
{
    if (test->kind == TEST_NOT)
        return HOLDS - decide(test->operands, model, ops, reason);
    if (test->operands) {
        struct tally tally = tally_start(test->kind == TEST_ALL, reason);
        for (const struct test *operand = test->operands; operand; operand = operand->next)
            tally_add(&tally, operand, model, ops);
        return tally.truth;
    }
    if (test->kind == TEST_PARAMETER) {
        g_string_append_printf(reason, "the parameter '%s'", test->key);
        return compare(test, test->parameter.value->text, reason);
    }
    if (!model)
        return UNDECIDED;
    switch (test->kind) {
    case TEST_NAME:
        return decide_name(test, model, reason);
    case TEST_OP:
        return decide_op(test, ops, reason);
    case TEST_OPSET:
        return decide_opset(test, model, reason);
    default:
        return decide_metadata(test, model, reason);
    }
}

enum truth condition_decide(const struct condition *condition, const graft_model *model, const json_t *ops,
                            char **reason)
{
    struct tally tally = tally_start(true, g_string_new(NULL));
    for (; condition; condition = condition->outer)
        tally_add(&tally, condition->test, model, ops);
    *reason = g_string_free(tally.reason, false);
    return tally.truth;
}
