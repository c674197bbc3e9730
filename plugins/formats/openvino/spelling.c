/* How an IR file spells types, numbers and names. */
#include "ir.h"

static const struct spelling {
    graft_dtype dtype;
    const char *element_type, *precision;
} spellings[] = {
    {GRAFT_FLOAT32, "f32", "FP32"},
    {GRAFT_FLOAT16, "f16", "FP16"},
    {GRAFT_INT64, "i64", "I64"},
    {GRAFT_INT32, "i32", "I32"},
    {GRAFT_BOOL, "boolean", "BOOL"},
    {GRAFT_FLOAT64, "f64", "FP64"},
    {GRAFT_BFLOAT16, "bf16", "BF16"},
    {GRAFT_INT4, "i4", "I4"},
    {GRAFT_INT8, "i8", "I8"},
    {GRAFT_INT16, "i16", "I16"},
    {GRAFT_UINT1, "u1", "BIN"},
    {GRAFT_UINT2, "u2", "U2"},
    {GRAFT_UINT3, "u3", "U3"},
    {GRAFT_UINT4, "u4", "U4"},
    {GRAFT_UINT6, "u6", "U6"},
    {GRAFT_UINT8, "u8", "U8"},
    {GRAFT_UINT16, "u16", "U16"},
    {GRAFT_UINT32, "u32", "U32"},
    {GRAFT_UINT64, "u64", "U64"},
    {GRAFT_NF4, "nf4", "NF4"},
    {GRAFT_FLOAT8E4M3FN, "f8e4m3", "F8E4M3"},
    {GRAFT_FLOAT8E5M2, "f8e5m2", "F8E5M2"},
    {GRAFT_FLOAT8E8M0, "f8e8m0", "F8E8M0"},
    {GRAFT_FLOAT4E2M1, "f4e2m1", "F4E2M1"},
    {GRAFT_STRING, "string", "STRING"},
    {GRAFT_UNTYPED, NULL, NULL},
};

static const struct spelling *spelling_of(graft_dtype dtype)
{
    const struct spelling *spelling = spellings;
    while (spelling->dtype && spelling->dtype != dtype)
        spelling++;
    return spelling;
}

const char *element_type_of(graft_dtype dtype)
{
    return spelling_of(dtype)->element_type;
}

const char *precision_of(graft_dtype dtype)
{
    return spelling_of(dtype)->precision;
}

graft_dtype dtype_named(const char *name)
{
    for (const struct spelling *each = spellings; name && each->dtype; each++)
        if (g_ascii_strcasecmp(name, each->precision) == 0 || g_ascii_strcasecmp(name, each->element_type) == 0)
            return each->dtype;
    return GRAFT_UNTYPED;
}

static const char *skip_spaces(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

int parse_ints(const char *text, int64_t *items, int capacity)
{
    if (!text)
        return -1;
    if (!*skip_spaces(text))
        return 0;
    for (int count = 0; count < capacity; text++) {
        char *end;
        errno = 0;
        items[count++] = g_ascii_strtoll(text, &end, 10);
        if (end == text || errno)
            return -1;
        text = skip_spaces(end);
        if (*text != ',')
            return *text ? -1 : count;
    }
    return -1;
}

bool parse_int(const char *text, int64_t *number)
{
    return parse_ints(text, number, 1) == 1;
}

bool parse_float(const char *text, double *number)
{
    if (!text)
        return false;
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*skip_spaces(end);
}

bool parse_bool(const char *text, bool *flag)
{
    if (!text)
        return false;
    *flag = g_ascii_strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    return *flag || g_ascii_strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0;
}

char **split_shape(const char *text)
{
    g_autofree char *trimmed = g_strstrip(g_strdelimit(g_strdup(text), "[]", ' '));
    return g_strsplit(trimmed, ",", GRAFT_MAX_RANK + 1);
}

void split_names(const char *text, GPtrArray *names)
{
    while (text && *text) {
        GString *name = g_string_new("");
        for (; *text && *text != ','; text++) {
            text += text[0] == '\\' && text[1] == ',';
            g_string_append_c(name, *text);
        }
        text += *text == ',';
        if (name->len)
            g_ptr_array_add(names, g_string_free(name, false));
        else
            g_string_free(name, true);
    }
}

bool join_name(GString *names, const char *name)
{
    /* A backslash escapes a comma and nothing else, so a name that ends with one must stay the last. */
    bool goes_first = names->len && names->str[names->len - 1] == '\\';
    if (goes_first && g_str_has_suffix(name, "\\"))
        return false;
    g_autoptr(GString) item = g_string_new(name);
    g_string_replace(item, ",", "\\,", 0);
    if (names->len)
        g_string_insert_c(item, goes_first ? -1 : 0, ',');
    g_string_insert(names, goes_first ? 0 : -1, item->str);
    return true;
}

char *weights_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    char *suffix = strrchr(name, '.');
    if (suffix)
        *suffix = '\0';
    return g_strconcat(name, ".bin", NULL);
}

void set_suffix_case(char *path, int spelling)
{
    char *letter = path + strlen(path);
    for (int bit = 1; bit < SUFFIX_SPELLINGS && letter > path; bit <<= 1) {
        letter--;
        *letter = spelling & bit ? g_ascii_toupper(*letter) : g_ascii_tolower(*letter);
    }
}
