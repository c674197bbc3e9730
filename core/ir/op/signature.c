#include "core/ir/op/signature.h"

#include <glib.h>
#include <string.h>

static uint64_t dtype_bit(graft_dtype dtype)
{
    enum { FIRST_OWN_BIT = 48 }; /* for the types that ONNX lacks */
    if (dtype >= FIRST_OWN_BIT && dtype < GRAFT_UINT1)
        return 0;
    int bit = dtype >= GRAFT_UINT1 ? dtype - GRAFT_UINT1 + FIRST_OWN_BIT : dtype;
    return bit > 0 && bit < 64 ? UINT64_C(1) << bit : 0;
}

bool type_set_has(const struct type_set *set, enum wrapping wrapping, graft_dtype dtype)
{
    return set->any || (set->dtypes[wrapping] & (dtype ? dtype_bit(dtype) : UINT64_MAX));
}

graft_dtype type_set_only(const struct type_set *set)
{
    bool others = set->any || set->map || set->dtypes[IN_SEQUENCE] || set->dtypes[IN_OPTIONAL] ||
                  set->dtypes[IN_OPTIONAL_SEQUENCE];
    return !others && set->dtypes[PLAIN] == dtype_bit(set->first) ? set->first : GRAFT_UNTYPED;
}

static bool is_type_word(const char *word)
{
    static const char *const words[] = {"seq", "optional", "map", "any", NULL};
    return graft_dtype_from_name(word) || g_strv_contains(words, word);
}

/* Reads the alternatives of which the first word has been read already. */
static void parse_types(struct scanner *scanner, const char *word, enum wrapping wrapping, struct type_set *set)
{
    for (;; word = scan_name(scanner)) {
        bool sequence = same_name(word, "seq") && (wrapping == PLAIN || wrapping == IN_OPTIONAL);
        graft_dtype dtype = graft_dtype_from_name(word);
        if (sequence || (same_name(word, "optional") && wrapping == PLAIN)) {
            enum wrapping inner = IN_OPTIONAL;
            if (sequence)
                inner = wrapping == PLAIN ? IN_SEQUENCE : IN_OPTIONAL_SEQUENCE;
            scan_expect(scanner, "(");
            parse_types(scanner, scan_name(scanner), inner, set);
            scan_expect(scanner, ")");
        } else if (same_name(word, "map")) {
            set->map = true;
        } else if (same_name(word, "any") && wrapping == PLAIN) {
            set->any = true;
        } else if (dtype || same_name(word, "any")) {
            set->dtypes[wrapping] |= dtype ? dtype_bit(dtype) : UINT64_MAX;
            if (wrapping == PLAIN && !set->first)
                set->first = dtype;
        } else {
            scan_fail(scanner, "'%s' is no type", word);
        }
        if (!scan_accept(scanner, "|"))
            return;
    }
}

static struct formal parse_formal(struct scanner *scanner)
{
    struct formal formal = {.name = scan_name(scanner), .variable = -1};
    formal.optional = scan_accept(scanner, "?");
    formal.variadic = scan_accept(scanner, "...");
    scan_expect(scanner, ":");
    bool untied = scan_accept(scanner, "~");
    const char *word = scan_name(scanner);
    if (is_type_word(word)) {
        parse_types(scanner, word, PLAIN, &formal.types);
    } else {
        formal.variable_name = word;
        formal.variable = untied ? -1 : 0;
    }
    if (scan_accept(scanner, "="))
        formal.fallback = attr_scan(scanner);
    return formal;
}

static void *keep_array(struct scanner *scanner, GArray *array, int *count)
{
    *count = (int)array->len;
    return arena_copy(scanner->arena, array->data, (size_t)array->len * g_array_get_element_size(array));
}

static struct formal *parse_formals(struct scanner *scanner, int *count)
{
    g_autoptr(GArray) formals = g_array_new(false, false, sizeof(struct formal));
    scan_expect(scanner, "(");
    for (bool more = scan_peek(scanner) != ')'; more; more = scan_accept(scanner, ",")) {
        struct formal formal = parse_formal(scanner);
        g_array_append_val(formals, formal);
    }
    scan_expect(scanner, ")");
    return keep_array(scanner, formals, count);
}

static graft_attr_kind parse_kind(struct scanner *scanner)
{
    static const char *const names[] = {"",        "float",   "int",    "string", "tensor",  "graph", "floats", "ints",
                                        "strings", "tensors", "graphs", "sparse", "sparses", "type",  "types"};
    const char *word = scan_name(scanner);
    for (size_t kind = 1; kind < G_N_ELEMENTS(names); kind++)
        if (same_name(names[kind], word))
            return (graft_attr_kind)kind;
    scan_fail(scanner, "'%s' is no kind of attribute", word);
    return GRAFT_ATTR_NONE;
}

static struct formal_attr parse_attr(struct scanner *scanner)
{
    struct formal_attr attr = {.name = scan_name(scanner)};
    attr.known_as = scan_accept(scanner, "as ") ? scan_name(scanner) : attr.name;
    bool optional = scan_accept(scanner, "?");
    scan_expect(scanner, ":");
    attr.kind = parse_kind(scanner);
    attr.fixed = scan_accept(scanner, "==");
    if (attr.fixed || scan_accept(scanner, "=")) {
        attr.fallback = attr_coerced(scanner->arena, attr_scan(scanner), attr.known_as, attr.kind);
        if (!attr.fallback)
            scan_fail(scanner, "the default of '%s' is of another kind", attr.name);
    }
    attr.required = !optional && !attr.fallback;
    return attr;
}

static void parse_attrs(struct scanner *scanner, struct op_version *version)
{
    if (!scan_accept(scanner, "<"))
        return;
    g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct formal_attr));
    for (bool more = scan_peek(scanner) != '>'; more; more = scan_accept(scanner, ",")) {
        struct formal_attr attr = parse_attr(scanner);
        g_array_append_val(attrs, attr);
    }
    scan_expect(scanner, ">");
    version->attrs = keep_array(scanner, attrs, &version->attr_count);
}

static struct formal *operand_at(struct op_version *version, int index)
{
    if (index < version->input_count)
        return &version->inputs[index];
    index -= version->input_count;
    return index < version->output_count ? &version->outputs[index] : NULL;
}

static void parse_variables(struct scanner *scanner, struct op_version *version)
{
    struct formal *formal;
    for (int variable = 0; scan_at_name(scanner); variable++, scan_accept(scanner, ",")) {
        const char *name = scan_name(scanner);
        struct type_set types = {0};
        scan_expect(scanner, "=");
        parse_types(scanner, scan_name(scanner), PLAIN, &types);
        if (variable == MOST_TYPE_VARIABLES)
            scan_fail(scanner, "more than %d type variables", MOST_TYPE_VARIABLES);
        for (int i = 0; (formal = operand_at(version, i)); i++)
            if (g_strcmp0(formal->variable_name, name) == 0) {
                formal->types = types;
                formal->variable = formal->variable < 0 ? -1 : variable;
                formal->variable_name = NULL;
            }
    }
    for (int i = 0; (formal = operand_at(version, i)); i++)
        if (formal->variable_name)
            scan_fail(scanner, "the type '%s' is not defined", formal->variable_name);
}

static void mark_former_attributes(struct op_version *oldest)
{
    for (struct op_version *version = oldest; version; version = version->newer)
        for (int i = 0; i < version->input_count; i++)
            for (const struct op_version *other = oldest; other; other = other->newer) {
                const struct formal_attr *attr = signature_attr(other, version->inputs[i].name);
                version->inputs[i].was_attribute |= attr != NULL;
                version->inputs[i].was_list |= attr && attr->kind != attr_item_kind(attr->kind);
            }
}

struct op_version *signature_parse(struct arena *arena, const struct op_version *common, const char **mistake)
{
    const char *text = common->op->signature ? common->op->signature : "";
    struct scanner scanner = {.text = text, .at = text, .arena = arena};
    struct op_version *oldest = NULL, *last = NULL;
    do {
        bool is_integer;
        int64_t since;
        scan_number(&scanner, &is_integer, &since);
        if (!is_integer || since <= (last ? last->since : 0))
            scan_fail(&scanner, "versions must be whole numbers that rise");
        if (last)
            last->until = MIN(last->until, since - 1);
        if (scan_accept(&scanner, "removed"))
            continue;
        struct op_version *version = arena_copy(arena, common, sizeof *common);
        version->since = since;
        version->is_unofficial = scan_accept(&scanner, "unofficial");
        version->inputs = parse_formals(&scanner, &version->input_count);
        parse_attrs(&scanner, version);
        scan_expect(&scanner, "->");
        version->outputs = parse_formals(&scanner, &version->output_count);
        parse_variables(&scanner, version);
        version->older = last;
        *(last ? &last->newer : &oldest) = version;
        last = version;
    } while (scan_peek(&scanner));
    if (scanner.failure) {
        *mistake = arena_printf(arena, "%s, at \"%.24s\"", scanner.failure, text + scanner.failure_offset);
        return NULL;
    }
    mark_former_attributes(oldest);
    return oldest;
}

const struct op_version *signature_newest(const struct op_version *version)
{
    while (version->newer)
        version = version->newer;
    return version;
}

int signature_input_index(const struct op_version *version, const char *name)
{
    for (int i = 0; i < version->input_count; i++)
        if (same_name(version->inputs[i].name, name))
            return i;
    return -1;
}

const struct formal_attr *signature_attr(const struct op_version *version, const char *name)
{
    for (int i = 0; i < version->attr_count; i++)
        if (same_name(version->attrs[i].known_as, name) || same_name(version->attrs[i].name, name))
            return &version->attrs[i];
    return NULL;
}

const struct formal *formal_at(const struct formal *formals, int count, int index)
{
    if (index < count)
        return &formals[index];
    return count && formals[count - 1].variadic ? &formals[count - 1] : NULL;
}

bool signature_has_spelling(const struct op_version *version, const char *name)
{
    const struct formal_attr *attr = signature_attr(version, name);
    return attr && !attr->fixed && same_name(attr->name, name);
}
