/* Replacing `${name}`. This works on the parsed tree, so a value cannot add YAML. In a provider's text a value becomes
 * one literal, or part of a string that is already quoted, so it cannot add to that language either. */
#include "core/host/pipeline/parameters.h"

#include <graft/dtype.h>
#include <graft/pass.h>
#include <math.h>

struct substitution {
    struct parameters *parameters;
    const struct document *document;
    bool makes_literals;
    graft_error **error;
};

/* One `${name}` in a scalar. */
struct reference {
    const graft_config *scalar;
    size_t start, end;
    const char *name;
    struct parameter parameter;
};

static bool charge(const struct substitution *work, const graft_config *place, size_t bytes)
{
    work->parameters->weight += bytes;
    return work->parameters->weight <= CONFIG_MAX_WEIGHT ||
           graft_config_fail(place, 0, work->error, "parameters expand to more than %d MB", CONFIG_MAX_WEIGHT >> 20);
}

static bool read_reference(const struct substitution *work, struct reference *reference)
{
    const char *name = reference->scalar->text + reference->start + strlen("${"), *end = strchr(name, '}');
    if (!end) {
        graft_config_fail(reference->scalar, reference->start, work->error,
                          "this '${' has no '}'; for the characters themselves, write '$${'");
        return false;
    }
    reference->end = (size_t)(end + 1 - reference->scalar->text);
    reference->name = g_strstrip(arena_copy(work->parameters->arena, name, (size_t)(end - name)));
    if (!parameter_find(work->parameters, work->document, reference->name, reference->scalar, reference->start,
                        &reference->parameter, work->error))
        return false;
    const graft_config *value = reference->parameter.value;
    size_t size = 0;
    for (int i = 0; i < config_list_count(value); i++)
        size += sizeof(void *) + strlen(config_list_item(value, i)->text);
    return charge(work, reference->scalar, size);
}

static bool refuse(const struct substitution *work, const struct reference *reference, const graft_config *value,
                   const char *cause)
{
    return graft_config_fail(reference->scalar, reference->start, work->error, "'%s' is '%.80s' (from %s), %s",
                             reference->name, value->text, config_place(work->parameters->arena, value), cause);
}

static bool append_unquoted(const struct substitution *work, const struct reference *reference,
                            const graft_config *value, GString *text)
{
    for (const char *at = value->text; work->makes_literals && *at; at++)
        if (strchr("\"'\\", *at) || g_ascii_iscntrl(*at))
            return refuse(work, reference, value,
                          "but text in a rule cannot hold a quote, a backslash or a line break");
    g_string_append(text, value->text);
    return true;
}

/* Whether the text ends with a minus that has no left operand. */
static bool ends_with_sign(const GString *text)
{
    if (!text->len || text->str[text->len - 1] != '-')
        return false;
    size_t end = text->len - 1;
    while (end && g_ascii_isspace(text->str[end - 1]))
        end--;
    return end && strchr("([,=~|", text->str[end - 1]);
}

/* A pattern has numbers and no arithmetic, so two signs must cancel here. */
static void append_number(GString *text, const char *number)
{
    number += strspn(number, " \t\n\v\f\r+");
    if (*number == '-' && ends_with_sign(text)) {
        g_string_truncate(text, text->len - 1);
        number++;
    }
    g_string_append(text, number);
}

static bool append_literal(const struct substitution *work, const struct reference *reference,
                           const graft_config *value, const graft_config *fallback, GString *text)
{
    enum value_kind kind = value_kind_of(fallback);
    if (kind == VALUE_BOOL) {
        g_string_append_c(text, graft_config_bool(value) ? '1' : '0');
        return true;
    }
    if (kind == VALUE_NUMBER) {
        append_number(text, value->text);
        return isfinite(graft_config_float(value)) || refuse(work, reference, value, "but a rule's numbers are finite");
    }
    if (fallback && graft_dtype_from_name(fallback->text)) {
        g_string_append(text, value->text);
        return graft_dtype_from_name(value->text) ||
               refuse(work, reference, value, "but it must be an element type, as its default is");
    }
    g_string_append_c(text, '"');
    bool is_sound = append_unquoted(work, reference, value, text);
    g_string_append_c(text, '"');
    return is_sound;
}

static bool is_part_of_token(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (c & 0x80);
}

/* Whether a literal there would run together with a name or a number. */
static bool touches_token(const struct reference *reference)
{
    const char *text = reference->scalar->text, *after = text + reference->end;
    if (reference->start && (is_part_of_token(text[reference->start - 1]) || text[reference->start - 1] == '.'))
        return true;
    return *after == '$' || is_part_of_token(*after == '.' ? after[1] : *after);
}

static bool append_value(const struct substitution *work, const struct reference *reference, bool is_in_quotes,
                         GString *text)
{
    const graft_config *value = reference->parameter.value, *fallback = reference->parameter.fallback;
    bool is_text = !work->makes_literals || is_in_quotes;
    if (is_text && !value->text)
        return graft_config_fail(reference->scalar, reference->start, work->error,
                                 "'%s' is a list, and cannot be part of a text", reference->name);
    if (is_text)
        return append_unquoted(work, reference, value, text);
    if (touches_token(reference))
        return graft_config_fail(reference->scalar, reference->start, work->error,
                                 "'%s' stands for a whole value, and cannot be part of a name or a number",
                                 reference->name);
    if (value->text)
        return append_literal(work, reference, value, fallback, text);
    g_string_append_c(text, '[');
    for (int i = 0; i < value->count; i++) {
        g_string_append(text, i ? ", " : "");
        if (!append_literal(work, reference, value->items[i], graft_config_item(fallback, 0), text))
            return false;
    }
    g_string_append_c(text, ']');
    return true;
}

/* A list stays a list in an option, and a flag stays a flag under any key. */
static bool is_taken_whole(const struct substitution *work, const struct reference *reference)
{
    if (reference->start > 0 || reference->scalar->text[reference->end])
        return false;
    if (work->makes_literals)
        return value_kind_of(reference->parameter.fallback) == VALUE_BOOL;
    return reference->parameter.value->kind == GRAFT_CONFIG_LIST;
}

/* The quote that is open after the character at `at`. One that never closes, as an apostrophe, opens no string. */
static char quote_after(char open_quote, const char *at)
{
    if (open_quote)
        return *at == open_quote ? '\0' : open_quote;
    return (*at == '"' || *at == '\'') && strchr(at + 1, *at) ? *at : '\0';
}

static const graft_config *substitute_scalar(const struct substitution *work, const graft_config *scalar)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint32_t));
    char quote = '\0';
    const char *backslash = work->makes_literals ? strchr(scalar->text, '\\') : NULL;
    /* Whether it hides a quote depends on the language, and so does where a string ends. */
    if (backslash && strstr(backslash, "${")) {
        graft_config_fail(scalar, (size_t)(backslash - scalar->text), work->error,
                          "in a rule, a backslash cannot come before a parameter");
        return NULL;
    }
    for (size_t at = 0; scalar->text[at];) {
        uint32_t start = (uint32_t)at;
        if (g_str_has_prefix(scalar->text + at, "$${")) {
            g_string_append(text, "${");
            at += strlen("$${");
        } else if (!g_str_has_prefix(scalar->text + at, "${")) {
            quote = quote_after(quote, scalar->text + at);
            g_string_append_c(text, scalar->text[at++]);
        } else {
            struct reference reference = {.scalar = scalar, .start = at};
            if (!read_reference(work, &reference))
                return NULL;
            if (is_taken_whole(work, &reference))
                return reference.parameter.value;
            if (!append_value(work, &reference, quote, text))
                return NULL;
            at = reference.end;
        }
        while (offsets->len < text->len)
            g_array_append_val(offsets, start);
    }
    g_array_append_vals(offsets, &(uint32_t){(uint32_t)strlen(scalar->text)}, 1);

    struct arena *arena = work->parameters->arena;
    graft_config *result = config_new_at(arena, scalar, GRAFT_CONFIG_SCALAR, 0);
    result->text = arena_text(arena, text->str);
    result->written = scalar;
    result->written_offsets = arena_copy(arena, offsets->data, offsets->len * sizeof(uint32_t));
    return result;
}

static const graft_config *substitute(const struct substitution *work, const graft_config *config)
{
    if (config->text && strstr(config->text, "${"))
        return substitute_scalar(work, config);
    if (!config->count)
        return config;
    graft_config *result = config_new_at(work->parameters->arena, config, config->kind, config->count);
    for (int i = 0; i < config->count; i++) {
        const graft_config *key = graft_config_key(config, i);
        const graft_config *new_key = key && !work->makes_literals ? substitute(work, key) : key;
        const graft_config *item = substitute(work, config->items[i]);
        if (!item || (key && !new_key))
            return NULL;
        config_append(result, new_key, item);
    }
    return !result->keys || config_check_map(result, work->error) ? result : NULL;
}

const graft_config *substitute_settings(struct parameters *parameters, const struct document *document,
                                        const graft_config *settings, graft_error **error)
{
    if (!document_has_parameters(document))
        return settings;
    return substitute(&(struct substitution){parameters, document, false, error}, settings);
}

const graft_config *substitute_entry(struct parameters *parameters, const struct document *document,
                                     const graft_config *entry, graft_error **error)
{
    if (!document_has_parameters(document) || entry->kind != GRAFT_CONFIG_MAP)
        return entry;
    graft_config *result = config_new_at(parameters->arena, entry, GRAFT_CONFIG_MAP, entry->count);
    for (int i = 0; i < entry->count; i++) {
        const char *key = entry->keys[i]->text;
        struct substitution work = {parameters, document, !g_strv_contains(entry_keys, key), error};
        bool is_open = work.makes_literals || g_strv_contains(GRAFT_NAMES("options", "enabled"), key);
        const graft_config *item = is_open ? substitute(&work, entry->items[i]) : entry->items[i];
        if (!item)
            return NULL;
        config_append(result, entry->keys[i], item);
    }
    return result;
}
