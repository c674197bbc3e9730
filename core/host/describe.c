/* Signatures and patterns as JSON. */
#include "core/host/host.h"
#include "core/host/pipeline/plan.h"
#include "core/ir/op/signature.h"
#include "core/rewrite/match/pattern.h"

#include <graft/describe.h>

static char *dump(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

static json_t *describe_operands(const struct formal *formals, int count)
{
    json_t *operands = json_array();
    for (int i = 0; i < count; i++) {
        const struct formal *formal = &formals[i];
        json_t *types = json_array();
        for (graft_dtype dtype = GRAFT_FLOAT32; graft_dtype_name(dtype); dtype++)
            if (type_set_has(&formal->types, PLAIN, dtype))
                json_array_append_new(types, json_integer(dtype));
        json_array_append_new(operands,
                              json_pack("{so so si sb sb sb}", "name", text_to_json(formal->name), "types", types,
                                        "variable", formal->variable, "optional", formal->optional, "variadic",
                                        formal->variadic, "was_attribute", formal->was_attribute));
    }
    return operands;
}

static json_t *describe_version(const struct op_version *version)
{
    json_t *attributes = json_array();
    for (const struct formal_attr *attr = version->attrs; attr && attr < version->attrs + version->attr_count; attr++)
        if (!attr->fixed)
            json_array_append_new(attributes,
                                  json_pack("{so so si sb}", "name", text_to_json(attr->known_as), "spelling",
                                            text_to_json(attr->name), "kind", attr->kind, "required", attr->required));
    return json_pack("{sI sI so so so}", "since", (json_int_t)version->since, "until", (json_int_t)version->until,
                     "inputs", describe_operands(version->inputs, version->input_count), "outputs",
                     describe_operands(version->outputs, version->output_count), "attributes", attributes);
}

static json_t *describe_op(const struct op_version *oldest)
{
    json_t *versions = json_array();
    for (const struct op_version *version = oldest; version; version = version->newer)
        json_array_append_new(versions, describe_version(version));
    json_t *unofficial = json_array();
    for (const char *const *name = oldest->op->unofficial_attributes; name && *name; name++)
        json_array_append_new(unofficial, text_to_json(*name));
    return json_pack("{so so so sI so}", "unofficial_attributes", unofficial, "domain", text_to_json(oldest->domain),
                     "type", text_to_json(oldest->op->type), "traits", (json_int_t)oldest->op->flags, "versions",
                     versions);
}

char *graft_ops_json(const graft_host *host)
{
    json_t *ops = json_object();
    g_autofree const char **names = op_table_names(loader_ops(host->loader));
    for (const char **name = names; *name; name++) {
        const char *mistake = NULL;
        const struct op_version *oldest = op_table_named(loader_ops(host->loader), *name, &mistake);
        if (oldest)
            json_object_set_new(ops, *name, describe_op(oldest));
    }
    return dump(ops);
}

static json_t *describe_literal(const graft_attr *literal)
{
    if (!literal)
        return json_null();
    json_t *items = json_array();
    graft_ints ints = graft_attr_ints(literal);
    graft_floats floats = graft_attr_floats(literal);
    for (int64_t i = 0; i < literal->count; i++) {
        if (ints.count)
            json_array_append_new(items, json_integer(ints.items[i]));
        else if (floats.count)
            json_array_append_new(items, json_real(CLAMP(floats.items[i], -DBL_MAX, DBL_MAX)));
        else
            json_array_append_new(items, text_to_json(graft_attr_string(literal, i).data));
    }
    return items;
}

static json_t *describe_binding(const struct pattern *pattern, int binds)
{
    return text_to_json(binds == NO_NAME ? NULL : pattern->names[binds]);
}

static json_t *describe_term(const struct pattern *pattern, const struct term *term)
{
    static const char *const kinds[] = {[TERM_VALUE] = "value",
                                        [TERM_NUMBER] = "number",
                                        [TERM_REST] = "rest",
                                        [TERM_CALL] = "call",
                                        [TERM_CHOICE] = "choice"};
    json_t *ops = json_array(), *mentions = json_array(), *operands = json_array();
    g_auto(GStrv) names = g_strsplit(term->ops ? term->ops : "", "|", 0);
    for (char **name = names; *name; name++)
        json_array_append_new(ops, text_to_json(*name));
    for (const struct attr_term *attr = term->attrs; attr && attr < term->attrs + term->attr_count; attr++)
        json_array_append_new(mentions, json_pack("{so so so}", "attribute", text_to_json(attr->name), "name",
                                                  describe_binding(pattern, attr->binds), "value",
                                                  describe_literal(attr->literal)));
    for (int i = 0; i < term->operand_count; i++)
        json_array_append_new(operands, describe_term(pattern, term->operands[i]));
    return json_pack("{ss so sb sb sf sb so sb si so sb so}", "kind", kinds[term->kind], "name",
                     describe_binding(pattern, term->binds), "optional", term->optional, "constant", term->constant,
                     "number", CLAMP(term->number, -DBL_MAX, DBL_MAX), "approximate", term->approximate, "ops", ops,
                     "skippable", term->skippable, "output", term->output, "attributes", mentions, "other_attributes",
                     term->other_attrs, "operands", operands);
}

char *graft_pattern_json(const char *text)
{
    struct arena arena = {0};
    struct scanner scanner = {.text = text, .at = text, .arena = &arena};
    const struct pattern *pattern = text ? pattern_parse(&scanner) : NULL;
    char *json = pattern ? dump(describe_term(pattern, pattern->root)) : NULL;
    arena_clear(&arena);
    return json;
}
